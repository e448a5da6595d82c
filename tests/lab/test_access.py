import re

import pytest
from fastapi.testclient import TestClient

from app import limits
from app.accounts import service as accounts
from app.main import API
from tests.lab.test_every_route import routes

PASSWORD = "a long password"


@pytest.fixture
def stranger(app):
    return TestClient(app, follow_redirects=False)


def link(lab, email=None):
    with lab.sessions.begin() as db:
        if email:
            return accounts.password_link(db, "", accounts.find(db, email))
        return accounts.invitation_link(db, "")


def csrf(client, path="/signin"):
    return re.search(r'name="csrf-token" content="(\w+)"', client.get(path).text)[1]


def submit(client, path, **fields):
    return client.post(path, data={"csrf_token": csrf(client), **fields})


def join(client, path, email="ada@example.org", password=PASSWORD):
    return submit(client, path, name="Ada", email=email, password=password)


def test_no_change_is_made_with_a_cookie_alone(lab, stranger):
    join(stranger, link(lab))
    for method, path in [*routes(routers=API), ("POST", "/signin"), ("POST", "/signout")]:
        if method != "GET":
            response = stranger.request(method, path, headers={"X-CSRF-Token": "guess"})
            assert response.status_code == 403, path
    headers = {"X-CSRF-Token": csrf(stranger, "/")}
    assert stranger.post("/api/invitations", headers=headers).status_code == 201


def test_the_first_link_works_once_and_ends_those_of_earlier_starts(lab, app, stranger):
    earlier, newest = link(lab), link(lab)
    assert join(stranger, newest, password="short").status_code == 422
    assert join(stranger, newest, email="not an address").status_code == 422
    assert "HttpOnly" in join(stranger, newest).headers["set-cookie"]
    assert stranger.get("/").status_code == 200
    for spent in (earlier, newest, "/join/guess"):
        assert join(TestClient(app), spent, "eve@example.org").status_code == 404


def test_an_invitation_cannot_take_over_an_account(lab, app, stranger):
    join(stranger, link(lab))
    response = join(TestClient(app), link(lab), "ADA@example.org", "another password")
    assert "already has an account" in response.text


def test_an_account_made_for_a_token_has_no_password_to_guess(ada, stranger):
    assert submit(stranger, "/signin", email="ada@example.org", password="").status_code == 422


def test_signing_in_leads_only_to_our_own_pages_and_signing_out_ends_the_session(
    lab, app, stranger
):
    join(TestClient(app), link(lab))
    assert submit(stranger, "/signin", email="ada@example.org", password="wrong").status_code == 422
    for wanted, reached in [
        ("//example.org", "/"),
        ("/\\example.org", "/"),
        ("/review", "/review"),
    ]:
        response = submit(
            stranger, "/signin", email=" Ada@Example.org", password=PASSWORD, next=wanted
        )
        assert response.headers["location"] == reached
    cookies = dict(stranger.cookies)
    submit(stranger, "/signout")
    assert TestClient(app, cookies=cookies).get("/api/assays").status_code == 401


def test_guessing_at_a_password_is_stopped_for_a_while(lab, app, stranger):
    join(TestClient(app), link(lab))
    for _ in range(limits.MAX_WRONG_PASSWORDS):
        assert "do not match" in submit(stranger, "/signin", email="ada@example.org").text
    right = submit(stranger, "/signin", email="ADA@example.org", password=PASSWORD)
    assert "Too many wrong passwords" in right.text


def test_a_new_password_signs_out_the_old_browsers(lab, app, stranger):
    join(stranger, link(lab))
    join(TestClient(app), link(lab, "ada@example.org"), password="a new password")
    assert stranger.get("/api/assays").status_code == 401
    assert submit(
        stranger, "/signin", email="ada@example.org", password="a new password"
    ).is_redirect


def test_only_its_owner_can_revoke_a_token(ada, ben):
    ben.call("DELETE", "/tokens/1")
    ada.call("DELETE", "/tokens/1")
    assert ada.refused("GET", "/assays").startswith("401")
    assert ben.call("GET", "/assays") == []


def test_an_oversized_body_is_refused_before_it_is_read(ada):
    ada.assay()
    headers = {"Content-Length": str(2 * limits.MAX_PHOTO_BYTES)}
    refusal = ada.refused("POST", "/plates/1/photos", files={"file": b"x"}, headers=headers)
    assert refusal == "413 This upload is larger than 200 MB"
    assert ada.refused("POST", "/assays", {"name": "x" * 2 * limits.MAX_FORM_BYTES}).startswith(
        "413"
    )


def test_the_api_is_described_for_tools_and_for_people(ada):
    assert "/api/plates/{plate_id}/counts" in ada.call("GET", "/openapi.json")["paths"]
    assert "POST</strong> /api/plates/{plate_id}/photos" in ada.page("/docs")

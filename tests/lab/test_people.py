"""Roles, leavers, password mail and the morning digest."""

import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from fastapi.testclient import TestClient

from app.db import local, now, today
from app.notifications import digests
from tests.lab.test_access import PASSWORD, csrf, join, link, submit


@pytest.fixture
def admin(lab, app, ada):
    """The first person with a password."""
    join(TestClient(app), link(lab, "ada@example.org"))
    return ada


@pytest.fixture
def mailing(lab, mailbox):
    lab.settings.smtp_url = type(lab.settings)(smtp_url=mailbox.url).smtp_url
    return mailbox


def invite(member, app, email, role):
    browser = TestClient(app, follow_redirects=False)
    invitation = member.call("POST", "/invitations", {"role": role})["secret"]
    join(browser, urlsplit(invitation).path, email)
    return browser


def text_of(message):
    return message.get_body(["plain"]).get_content()


def test_an_invitation_gives_its_role_and_only_an_admin_makes_admins(app, admin, ben):
    assert admin.call("GET", "/account")["role"] == "admin"
    reader = invite(ben, app, "cy@example.org", "read-only")
    assert reader.get("/api/account").json()["role"] == "read-only"
    assert ben.refused("POST", "/invitations", {"role": "admin"}).startswith("403")
    assert ben.refused("PATCH", "/people/2", {"role": "admin"}).startswith("403")
    assert ben.refused("POST", "/people/1/password-links").startswith("403")


def test_a_leaver_loses_every_way_in_and_their_data_stays(lab, app, admin, ben):
    browser = TestClient(app, follow_redirects=False)
    join(browser, link(lab, "ben@example.org"), "ben@example.org")
    spare_links = [ben.call("POST", "/invitations")["secret"], link(lab, "ben@example.org")]
    ben.assay()
    ben.count(1, 2, dead=3)
    admin.call("PATCH", "/people/2", {"active": False})
    assert ben.refused("GET", "/assays").startswith("401")
    assert browser.get("/api/assays").status_code == 401
    assert submit(browser, "/signin", email="ben@example.org", password=PASSWORD).status_code == 422
    assert [browser.get(one).status_code for one in spare_links] == [404, 404]
    assert '3 dead <span class="quiet">Ada' in admin.page("/plates/1")
    admin.call("PATCH", "/people/2", {"active": True})
    assert ben.refused("GET", "/assays").startswith("401")
    assert submit(browser, "/signin", email="ben@example.org", password=PASSWORD).is_redirect


def test_the_last_admin_cannot_step_down(admin, ben):
    for change in ({"role": "member"}, {"active": False}):
        assert "needs an admin" in admin.refused("PATCH", "/people/1", change)
    admin.call("PATCH", "/people/2", {"role": "admin"})
    admin.call("PATCH", "/people/1", {"role": "member"})
    changes = [one["text"] for one in ben.call("GET", "/audit")]
    assert changes[0] == 'changed ada@example.org: role from "admin" to "member"'


def test_a_password_is_reset_by_a_mailed_link_that_ignores_the_host_header(app, admin, mailing):
    stranger = TestClient(app, headers={"Host": "elsewhere.example"}, follow_redirects=False)
    emails = ["ada@example.org", "ADA@example.org", "nobody@example.org"]
    assert len({submit(stranger, "/forgot", email=email).text for email in emails}) == 1
    admin.work()
    (mail,) = mailing.messages
    path = re.search(r"http://127.0.0.1:8000(/join/\S+)", text_of(mail))[1]
    assert join(stranger, path, password="a new password").is_redirect
    assert stranger.get(path).status_code == 404


def test_changing_a_password_needs_the_old_one(lab, app):
    browser = TestClient(app)
    join(browser, link(lab))
    headers = {"X-CSRF-Token": csrf(browser, "/")}
    for old, status in (("guess", 422), (PASSWORD, 204), (PASSWORD, 401)):
        body = {"old": old, "new": "a new password"}
        assert (
            browser.put("/api/account/password", json=body, headers=headers).status_code == status
        )


def test_a_digest_goes_once_in_the_labs_morning_to_those_with_plates_due(
    lab, ada, ben, mailing, monkeypatch
):
    def look_at(hour):
        moment = now() + timedelta(hours=hour - local(now()).hour)
        monkeypatch.setattr(digests, "now", lambda: moment)
        with lab.sessions.begin() as db:
            digests.queue_due(db)
        ada.work()
        return len(mailing.messages)

    ada.assay("N2", "daf-2", plates=2, start_date=str(today() - timedelta(days=3)))
    ada.assay(name="Later", start_date=str(today() + timedelta(days=1)))
    for member in (ada, ben):
        member.call("PATCH", "/account", {"takes_digest": True})
    assert [look_at(hour) for hour in (6, 7, 8)] == [0, 1, 1]
    (mail,) = mailing.messages
    assert (mail["To"], mail["Subject"]) == ("ada@example.org", "[Wormcast] 4 plates due today")
    assert "Trial, day 3: 4 plates" in text_of(mail) and "Later" not in text_of(mail)

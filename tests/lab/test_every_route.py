"""Every route, walked as a stranger, a read-only user and a blinded scorer.

Whatever names a condition holds the word SECRET, so that a leak is plain to see.
"""

import re
from collections import defaultdict
from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pytest
from fastapi.testclient import TestClient
from pydantic import AnyUrl
from sqlalchemy import select, update

from app.accounts.models import Role, User
from app.main import API, PAGES, PERSONAL
from app.tables import metadata
from tests.samples import PLATES, WORMS, as_table, encode, until_alive, weibull_counts

COUNTS = until_alive(weibull_counts(20, seed=1), 20)
TELLING = re.compile(r"SECRET|plate_id|condition_id|/plates/\d|/conditions/\d|/captures/\d")
ABOUT_THE_API_ITSELF = ("/docs", "/openapi.json", "/api/openapi.json")
QUERIES = ("", "?assay_id=1", "?q=SECRET", "?archived=true")


@pytest.fixture
def code(lab, ada, ben, mailbox):
    """An assay with something behind every route, blinded by Ada after all of it was made."""
    lab.settings.smtp_url = AnyUrl(mailbox.url)
    plates = [{"label": f"SECRET {n}", "worms": WORMS} for n in range(PLATES)]
    condition = {"name": "SECRET", "strain": "SECRET", "treatment": "SECRET", "plates": plates}
    details = {"name": "Trial", "start_date": "2026-11-02", "day_zero": "adult", "study": "Study"}
    assay = ada.call("POST", "/assays", details | {"conditions": [condition]})
    code = assay["conditions"][0]["plates"][0]["code"]
    ada.call("POST", "/imports", files={"file": ("SECRET.csv", as_table({"SECRET": COUNTS}))})
    ada.enter(COUNTS)
    ada.call("POST", f"/codes/{code}/notes", {"text": "The SECRET plates look dry"})
    ada.call("POST", "/assays/1/reports", {"title": "SECRET"})
    ada.call("POST", "/studies/1/reports", {"title": "SECRET"})
    ada.photo(1, 0, encode(np.full((64, 64), 128, np.uint8)), "SECRET.png")
    ben.call("PUT", "/assays/1/following", {"on": True})
    ada.call("PUT", "/assays/1/blinding", {"key_holder_id": 1})
    ada.work()
    return code


def routes(code="3479CDF", routers=None):
    values = defaultdict(lambda: 1, code=code, size="thumbnail", suffix="svg", name="results.json")
    groups = [("/api", routers)] if routers else [("/api", API), ("", PAGES)]
    return [
        (method, prefix + route.path_format.format_map(values))
        for prefix, group in groups
        for router in group
        for route in router.routes
        for method in route.methods
    ]


def make(lab, role):
    with lab.sessions.begin() as db:
        db.execute(update(User).filter_by(name="ben").values(role=role))


def everything_stored(lab):
    with lab.engine.connect() as db:
        return {table.name: db.execute(select(table)).all() for table in metadata.sorted_tables}


def text_of(answer):
    if answer.content.startswith(b"PK"):
        with ZipFile(BytesIO(answer.content)) as archive:
            return str([archive.read(name) for name in archive.namelist()])
    # A search shows what was typed into it.
    return f"{answer.headers} {answer.text}".replace('value="SECRET"', "").replace("q=SECRET", "")


def test_a_stranger_gets_no_page_image_or_api_answer(app, ada):
    ada.assay()
    stranger = TestClient(app, follow_redirects=False)
    assert len(routes()) > 100
    for method, path in routes():
        for headers in ({}, {"Authorization": "Bearer guess"}):
            answer = stranger.request(method, path, headers=headers)
            if path.startswith("/api/"):
                assert answer.status_code == 401, path
            else:
                assert answer.headers["location"].startswith("/signin"), path
    assert stranger.get("/healthz").status_code == 200


def test_a_read_only_user_reads_what_a_member_does_and_changes_nothing(lab, ada, ben, code):
    ada.call("PUT", "/assays/1/blinding", {"key_holder_id": None})
    reads = [path for method, path in routes(code) if method == "GET"]
    as_member = [ben.http.get(path).status_code for path in reads]
    assert as_member.count(200) > 50
    make(lab, Role.READ_ONLY)
    before = everything_stored(lab)
    assert [ben.http.get(path).status_code for path in reads] == as_member
    for method, path in set(routes(code)) - set(routes(code, PERSONAL)):
        if method != "GET":
            assert "read-only" in ben.refused(method, path.removeprefix("/api"), {}), path
    assert everything_stored(lab) == before
    ben.call("PUT", "/assays/1/following", {"on": False})


def test_a_blinded_scorer_learns_no_condition_from_any_route_or_mail(lab, ada, ben, code, mailbox):
    make(lab, Role.ADMIN)  # who can reach the most
    telling = set()
    for method, path in routes(code):
        for query in QUERIES if method == "GET" and path not in ABOUT_THE_API_ITSELF else ():
            answer = ben.http.get(path + query)
            assert not TELLING.search(text_of(answer)), path + query
        if method == "GET" and TELLING.search(text_of(ada.http.get(path))):
            telling.add(path)
    assert len(telling) > 30  # so the walk does pass where the conditions are

    before = everything_stored(lab)
    for method, path in routes(code):
        if method != "GET" and re.match(r"/api/(assays|conditions|plates|captures)/1", path):
            answer = ben.http.request(method, path, json={})
            assert not TELLING.search(text_of(answer)), path
            is_open = path.endswith(("following", "blinding", "restoration", "photos"))
            assert is_open or answer.status_code == 403, path
    for path in ("/plates/1/photos", "/assays/1/photos"):
        photo = {"data": {"day": 1}, "files": {"file": b"x"}}
        assert ben.refused("POST", path, **photo).startswith("403")
    assert everything_stored(lab) == before

    assert [mail["To"] for mail in mailbox.messages] == ["ada@example.org"]


def test_a_blinded_scorer_can_do_the_bench_work_and_is_refused_by_code(ada, ben, code):
    plates = ben.call("GET", "/bench/1")["plates"]
    assert [one["code"] for one in plates] == sorted(one["code"] for one in plates)
    day = max(COUNTS) + 1
    url = f"/codes/{code}/counts/{day}"
    refusals = [ben.refused("PUT", url, {"replaces": 0, "dead": 99})]
    ben.call("PUT", url, {"replaces": 0, "dead": 0})
    noted = ben.call("POST", f"/codes/{code}/notes", {"text": "Mould at the rim"})
    assert [note["text"] for note in noted["notes"]] == ["Mould at the rim"]
    refusals.append(ben.refused("PUT", url, {"replaces": 0, "dead": 1}))
    refusals.append(ben.refused("POST", f"/bench/1/days/{day}/move", {"to_day": day - 1}))
    photo = {"file": ("a.png", encode(np.full((64, 64), 99, np.uint8)))}
    sent = ben.call("POST", "/bench/1/photos", data={"day": day, "code": code}, files=photo)
    assert sent == {"duplicate": False} and len(ada.call("GET", "/plates/1/captures")) == 2
    ada.work()
    ada.call("POST", "/conditions/1/halt")
    refusals.append(ben.refused("PUT", f"{url}0", {"replaces": 0, "dead": 0}))
    assert all(f"Plate {code[:3]}-" in one and "SECRET" not in one for one in refusals), refusals
    assert "(blind)" in ada.page("/plates/1")

    ada.call("PUT", f"/codes/{code}/loss", {"excluded": True, "reason": "SECRET"})
    assert ben.call("GET", f"/codes/{code}")["closed"] == "Excluded"
    assert ben.refused("DELETE", f"/codes/{code}/loss").startswith("403")
    ada.call("DELETE", f"/codes/{code}/loss")

    assert ben.refused("PUT", "/assays/1/blinding", {"key_holder_id": None}).startswith("403")
    ada.call("PUT", "/assays/1/blinding", {"key_holder_id": None})
    assert ben.call("GET", "/conditions/1")["name"] == "SECRET"
    ada.call("PUT", "/assays/1/blinding", {"key_holder_id": 1})
    ben.call("POST", f"/codes/{code}/counts/{day}/confirmation")
    assert ada.page("/plates/1").count("(blind)") == 1  # he has seen the key since

"""What the first release stored opens whole.

`first_release.zip` is a backup of a data folder that commit 90f8c90 made from simulated counts and
photos, with rows in every table. It is never made again: it also stands for labs' old archives.
"""

from contextlib import ExitStack
from pathlib import Path
from zipfile import ZipFile

import pytest
from alembic import command
from sqlalchemy import select

from app.accounts import service as accounts
from app.backups import records
from app.backups.restore import restore
from app.lab import schema
from app.lab.service import attach, open_lab
from app.main import create_app
from app.settings import Settings
from app.tables import metadata
from tests.lab.conftest import Member

ARCHIVE = Path(__file__).with_name("first_release.zip")
SUMMARIES = {  # as that release gave them
    1: {"n": 120, "dead": 106, "censored": 14, "mean": 19.15, "median": 19},
    2: {"n": 10, "dead": 1, "censored": 9, "mean": 4.25, "median": None},
}


@pytest.fixture
def old_records(tmp_path):
    with ZipFile(ARCHIVE) as archive:
        archive.extractall(tmp_path / "lab")
        path = Path(archive.extract("wormcast.db", tmp_path / "as it was"))
    with ExitStack() as stack:
        yield stack.enter_context(stack.enter_context(records.sqlite_file(path)).connect())


@pytest.fixture(params=["upgraded in place", "restored"])
def lab(request, tmp_path, database, old_records):
    url = request.getfixturevalue("postgres").create() if database == "postgres" else None
    settings = Settings(data_dir=tmp_path / "lab", database_url=url)
    if request.param == "restored":
        settings.data_dir = tmp_path / "new"
        restore(settings, ARCHIVE)
    elif url:
        with schema.altering(attach(settings).engine) as connection:
            records.rebuild(old_records, connection)
            assert schema.revision_of(connection) == "0001"
    lab = open_lab(settings)
    yield lab
    lab.engine.dispose()


def test_every_row_survives_and_the_tables_match_the_models(lab, old_records):
    config = schema.alembic_config()
    with lab.engine.connect() as connection:
        config.attributes["connection"] = connection
        command.check(config)
        tables = records.tables_of(connection)
        for name, old in records.tables_of(old_records).items():
            # Postgres hands JSON back decoded, so the API's answers vouch for those columns.
            kept = [
                column.name
                for column in old.c
                if column.name in metadata.tables[name].c and str(column.type) != "NULL"
            ]
            before = set(old_records.execute(select(old.c[*kept])))
            assert before and before <= set(connection.execute(select(tables[name].c[*kept]))), name


def test_its_numbers_pages_and_people_are_as_they_were(lab):
    ada = Member(lab, create_app(lab), "ada@example.org")
    for _ in ("with the stored forecasts", "after the jobs that were waiting"):
        for condition_id, expected in SUMMARIES.items():
            summary = ada.call("GET", f"/conditions/{condition_id}")["summary"]
            assert {name: summary[name] for name in expected} == pytest.approx(expected)
        for path in [
            "/",
            "/assays/1",
            "/conditions/1",
            "/conditions/2",
            "/captures/3",
            "/backtests/1",
        ]:
            ada.page(path)
        ada.work()
    assert "bagged" in ada.page("/plates/6")
    assert ada.call("GET", "/conditions/1/past-forecasts") and ada.call("GET", "/notices")
    assert ada.http.get("/api/photos/1/thumbnail").headers["content-type"] == "image/jpeg"
    with lab.sessions.begin() as db:
        assert accounts.check_password(db, "ben@example.org", "a long password").is_admin
    # Plate 7 was deleted, and an old label or link must not come to mean a new plate.
    assert ada.assay()["conditions"][0]["plates"][0]["id"] == 8

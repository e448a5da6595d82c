import csv
import hashlib
import json
from io import BytesIO, StringIO
from zipfile import ZipFile

import pytest
from PIL import Image
from sqlalchemy import update

from app.assays import service as assays
from app.assays.models import Condition, Plate
from app.exports.formats import FORMATS
from app.halts.models import Halt
from app.notes.models import Note, Transfer
from app.observations import service as observations
from app.observations import standing
from app.survival.ledger import Count, Method

NEW = {"name": "Again", "start_date": "2026-11-02", "day_zero": "adult"}


@pytest.fixture
def assay(ada, lab):
    """Halted, excluded, photographed and corrected plates, under awkward names."""
    ada.assay("=N2", "../daf-2", plates=2, name='Trial "µ"/1')
    ada.count(1, 3, dead=1)
    ada.count(1, 3, dead=2, censored=1, censor_reason="bagged")
    ada.count(1, 5, dead=0)
    ada.count(2, 5, alive=6)
    ada.count(4, 3, dead=9)
    with lab.sessions.begin() as db:
        days = [(1, 10, 0), (2, 9, 0), (4, 6, 3), (6, 2, 3)]
        photos = [Count(day, alive, dead, 0, Method.PHOTO) for day, alive, dead in days]
        observations.replace_photo_counts(db, assays.load_plate(db, 3), photos)
        db.execute(update(Plate).filter_by(id=4).values(excluded=True, loss_reason="mould"))
        db.add(Transfer(plate_id=1, day=3))
        db.add(Note(assay_id=1, plate_id=1, text="=dry agar", user_id=1, for_scorers=False))
        db.execute(update(Condition).filter_by(id=1).values(halted_after_day=5))
        db.add(Halt(condition_id=1, user_id=1, checked_revision=0))


def download(member, path):
    response = member.http.get(f"/api/assays/1/{path}")
    assert response.status_code == 200, response.text
    assert response.headers["content-disposition"].startswith('attachment; filename="Trial_')
    return response.content


@pytest.mark.parametrize("name", FORMATS)
def test_an_export_imports_again_to_the_same_numbers(ada, assay, name):
    file = download(ada, f"exports/{name}")
    table = ada.call("POST", "/imports", files={"file": (name, file)})["id"]
    again = ada.call("POST", f"/imports/{table}/confirmation", {"new_assay": NEW})
    assert [one["name"] for one in again["conditions"]] == ["=N2", "../daf-2"]
    for number in (1, 2):
        before, after = (
            ada.call("GET", f"/conditions/{n}")["summary"] for n in (number, number + 2)
        )
        for key in ("n", "dead", "censored", "mean", "mean_se", "median"):
            assert after[key] == before[key]
    assert before["n"] == 10


def test_photo_counts_come_back_with_the_intervals_that_statistics_use(ada, lab, assay):
    file = download(ada, "exports/counts.csv")
    table = ada.call("POST", "/imports", files={"file": ("counts.csv", file)})["id"]
    again = ada.call("POST", f"/imports/{table}/confirmation", {"new_assay": NEW})
    with lab.sessions() as db:
        plates = [assays.load_plate(db, n) for n in (3, again["conditions"][1]["plates"][0]["id"])]
        before, after = (
            [(v.day, v.died_after_day, v.method, v.dead, v.censored, v.lost) for v in one.visits]
            for one in standing.ledgers(db, plates).values()
        )
    assert before == after
    assert (2, 0, Method.PHOTO, 0, 0, 0) in after
    assert any(lost for *_, lost in after)


def test_exclusions_and_halts_are_named(ada, assay):
    for text in (download(ada, "exports/oasis.txt").decode(), ada.page("/assays/1/export")):
        assert "=N2 was halted after day 5" in text
        assert "../daf-2, plate 2 is excluded (mould)" in text


def test_the_archive_holds_the_history_and_the_original_photos(ada, assay):
    photo = BytesIO()
    Image.effect_noise((64, 64), 40).save(photo, "PNG")
    ada.photo(3, 8, photo.getvalue(), name="card/IMG 1.PNG")
    with ZipFile(BytesIO(download(ada, "archive"))) as zipped:
        files = {name.removeprefix("Trial_µ_1/"): zipped.read(name) for name in zipped.namelist()}
    assert files["photos/daf-2/plate_1/day_008_photo1.png"] == photo.getvalue()
    sums = dict(line.split("  ")[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}

    def table(name):
        return list(csv.DictReader(StringIO(files[f"records/{name}"].decode())))

    first, second, *_ = table("count-history.csv")
    assert (first["dead"], second["dead"], second["censored_by_reason"]) == ("1", "2", "1 bagged")
    assert table("notes.csv")[0]["text"] == "'=dry agar"
    assert table("transfers.csv") == [{"condition": "'=N2", "plate": "1", "day": "3"}]
    assert any("corrected day 3" in change["text"] for change in table("changes.csv"))
    assert len(table("halts.csv")) == 1
    assert json.loads(files["settings.json"])["conditions"][1]["plates"][1]["excluded"]

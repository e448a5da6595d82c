import json
import random
import shutil
import sqlite3
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import BytesIO
from itertools import count
from threading import Event
from zipfile import ZipFile

import numpy as np
import pytest
from sqlalchemy import select, text

from app.backups.archive import back_up
from app.backups.check import check
from app.backups.restore import restore
from app.errors import InputError
from app.lab import schema
from app.lab.service import attach, open_lab
from app.main import create_app
from app.settings import Settings
from app.tables import metadata
from tests.lab.conftest import Member
from tests.lab.test_upgrades import ARCHIVE
from tests.samples import encode

PHOTO = encode(np.full((40, 40), 90, np.uint8))


def everything(lab):
    tables = [table for name, table in metadata.tables.items() if name != "lab_settings"]
    with lab.engine.connect() as connection:
        rows = {
            table.name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for table in tables
        }
    return rows, {one: lab.store.original(one).read_bytes() for one in lab.store.originals()}


def on_sqlite(folder):
    return Settings(data_dir=folder, database_url=None)


def rewritten(path, manifest=None, leave_out=(), contents=None):
    """A sound ZIP file, with the first release's lab changed in it."""
    with ZipFile(ARCHIVE) as old, ZipFile(path, "w") as new:
        members = {name: old.read(name) for name in old.namelist() if name not in leave_out}
        fields = json.loads(old.read("manifest.json")) | (manifest or {})
        for name, data in (
            members | {"manifest.json": json.dumps(fields)} | (contents or {})
        ).items():
            new.writestr(name, data)
    return path


def test_a_lab_moves_to_this_database_and_back_with_every_value(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("moves")
    restore(on_sqlite(folder / "laptop"), ARCHIVE)
    laptop = open_lab(on_sqlite(folder / "laptop"))
    Member(laptop, create_app(laptop), "ada@example.org").count(6, 5, dead=1)
    back_up(laptop, folder / "first.zip")
    restore(lab.settings, folder / "first.zip")  # a server has started there, but is unused
    assert everything(lab) == everything(laptop)
    back_up(lab, folder / "second.zip")
    restore(on_sqlite(folder / "again"), folder / "second.zip")
    again = open_lab(on_sqlite(folder / "again"))
    assert everything(again) == everything(laptop)
    added = Member(again, create_app(again), "ada@example.org").assay()
    assert (added["id"], added["conditions"][0]["plates"][0]["id"]) == (3, 8)


def test_a_backup_made_while_people_write_is_of_one_moment(lab, ada, tmp_path_factory):
    folder, done = tmp_path_factory.mktemp("moments"), Event()

    def keep_writing():
        for number in count():
            plate = ada.assay(plates=2)["conditions"][0]["plates"][0]
            ada.photo(plate["id"], 1, encode(np.full((40, 40 + number), 90, np.uint8)))
            if done.is_set():
                return

    ada.assay(plates=2)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(keep_writing)
        try:
            manifests = [back_up(lab, folder / f"{n}.zip") for n in range(3)]
        finally:
            done.set()
        writing.result()
    for number, manifest in enumerate(manifests):
        restore(on_sqlite(folder / str(number)), folder / f"{number}.zip")
        restored = open_lab(on_sqlite(folder / str(number)))
        rows, _ = everything(restored)
        assert 2 * len(rows["assays"]) == 2 * len(rows["conditions"]) == len(rows["plates"])
        assert manifest.problems == check(restored).problems == []


def test_a_used_database_is_refused_untouched(lab, ada):
    before = everything(lab)
    with pytest.raises(InputError, match="is not empty"):
        restore(lab.settings, ARCHIVE)
    assert everything(lab) == before


def test_another_programs_database_is_refused_untouched(tmp_path):
    with closing(sqlite3.connect(tmp_path / "wormcast.db")) as database:
        database.execute("CREATE TABLE tokens (theirs)")
    with pytest.raises(InputError, match="is not empty"):
        restore(on_sqlite(tmp_path), ARCHIVE)


def test_a_restore_that_fails_at_its_last_step_leaves_nothing(lab, monkeypatch):
    def keep_one(store, incoming):
        if store.originals():
            raise OSError("the disk went away")
        keep(store, incoming)

    keep, before = type(lab.store).keep, everything(lab)
    monkeypatch.setattr(type(lab.store), "keep", keep_one)
    with pytest.raises(OSError, match="went away"):
        restore(lab.settings, ARCHIVE)
    assert everything(lab) == before and not list(lab.store.root.glob("incoming/*"))


def an_original():
    with ZipFile(ARCHIVE) as archive:
        return archive.namelist()[1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"manifest": {"revision": "9999"}}, "newer Wormcast"),
        ({"manifest": {"format": 2}}, "newer Wormcast"),
        ({"leave_out": [an_original()]}, "holds 5 of its 6 files"),
        ({"leave_out": ["wormcast.db"]}, "damaged or is not"),
        ({"contents": {an_original(): b"another photo"}}, "does not match its checksum"),
        ({"contents": {"wormcast.db": b""}}, "damaged or is not"),
        ({"contents": {"wormcast.db": b"text" * 1000}}, "damaged or is not"),
        ({"contents": {"manifest.json": b"7"}}, "damaged or is not"),
    ],
)
def test_a_newer_or_incomplete_archive_is_refused_and_leaves_nothing(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        restore(on_sqlite(tmp_path / "lab"), rewritten(tmp_path / "a.zip", **change))
    assert not (tmp_path / "lab").exists()


def test_no_name_in_an_archive_is_taken_as_a_path(tmp_path):
    archive = rewritten(tmp_path / "a.zip", contents={"../../../stray": b"", "originals/../x": b""})
    restore(on_sqlite(tmp_path / "lab"), archive)
    assert not [*tmp_path.rglob("stray"), *tmp_path.rglob("x")]


def test_an_archive_changed_or_cut_anywhere_is_refused_or_restores_the_same(tmp_path):
    restore(on_sqlite(tmp_path / "sound"), ARCHIVE)
    data, chance = ARCHIVE.read_bytes(), random.Random(1)
    files = everything(open_lab(on_sqlite(tmp_path / "sound")))[1]
    # The end holds the directory, where a change is least likely to meet a checksum.
    places = chance.sample(range(len(data)), 15) + chance.sample(range(-1000, -1), 25)
    changed = [data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :] for at in places]
    for damaged in [*changed, *(data[:at] for at in places[::8]), b""]:
        (tmp_path / "a.zip").write_bytes(damaged)
        try:
            restore(on_sqlite(tmp_path / "lab"), tmp_path / "a.zip")
        except InputError:
            assert not (tmp_path / "lab").exists()
        else:
            assert everything(open_lab(on_sqlite(tmp_path / "lab")))[1] == files
            shutil.rmtree(tmp_path / "lab")


def test_files_are_streamed(tmp_path):
    lab = open_lab(on_sqlite(tmp_path / "lab"))
    with lab.store.receive(BytesIO(bytes(60 * 2**20))) as incoming:
        lab.store.keep(incoming)
    tracemalloc.start()
    try:
        back_up(lab, tmp_path / "a.zip")
        restore(on_sqlite(tmp_path / "new"), tmp_path / "a.zip")
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak_bytes < 20 * 2**20
    assert attach(on_sqlite(tmp_path / "new")).store.originals() == [incoming.sha256]


def test_damage_is_named_by_check_and_backup_and_mended_by_uploading_again(
    lab, ada, wormcast, tmp_path_factory
):
    archive, here = tmp_path_factory.mktemp("out") / "a.zip", ("--data-dir", lab.store.root)
    ada.assay()
    photos = {"first.png": PHOTO, "second.png": encode(np.full((40, 40), 91, np.uint8))}
    for name, data in photos.items():
        ada.photo(1, 1, data, name)
    damaged, missing = map(lab.store.original, lab.store.originals())
    damaged.write_bytes(damaged.read_bytes()[:-1])
    missing.unlink()
    for command in (["check"], ["backup", archive]):
        result = wormcast(*command, *here, "--json")
        problems = json.loads(result.stdout)["problems"]
        assert result.returncode == 1 and result.stderr.count("\n") == 1
        assert [problem["fault"] for problem in problems] == ["damaged", "missing"]
        assert {problem["name"] for problem in problems} == {f"{n} of assay 1" for n in photos}
    assert len(restore(on_sqlite(archive.with_name("new")), archive).problems) == 2
    for name, data in photos.items():
        ada.photo(1, 1, data, name)
    assert wormcast("check", *here).stdout == "Checked 2 files. All is sound.\n"


def test_the_commands_neither_invent_a_lab_nor_replace_a_backup(tmp_path, wormcast):
    typo = wormcast("backup", tmp_path / "a.zip", "--data-dir", tmp_path / "typo")
    assert "There is no Wormcast database" in typo.stderr and not list(tmp_path.iterdir())
    assert wormcast("restore", ARCHIVE, "--data-dir", tmp_path / "lab").returncode == 0
    (tmp_path / "a.zip").write_text("last night's")
    backup = "backup", tmp_path / "a.zip", "--data-dir", tmp_path / "lab"
    assert "pass --replace" in wormcast(*backup).stderr
    assert "every record and 6 files" in wormcast(*backup, "--replace").stdout
    assert (tmp_path / "a.zip").stat().st_mode & 0o077 == 0


def test_a_database_from_a_newer_release_is_refused_untouched(lab, ada, wormcast):
    with lab.engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    before = everything(lab)
    for command in (["serve", "--port", 0], ["worker"], ["backup", lab.store.root / "a.zip"]):
        result = wormcast(*command, "--data-dir", lab.store.root)
        assert result.returncode == 1 and "newer Wormcast (revision 9999)" in result.stderr
    with lab.engine.connect() as connection:
        assert schema.revision_of(connection) == "9999" and everything(lab) == before

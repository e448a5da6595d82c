"""A lab in one ZIP file: a manifest, its records as a SQLite file, and its originals.

Unpacked, an archive is a data folder. Every later release must go on reading this layout.
"""

from contextlib import suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from app.backups import records
from app.backups.check import Fault, Findings, Problem, Progress, fault_of
from app.db import now
from app.errors import InputError
from app.lab import schema
from app.lab.models import LabSetting
from app.lab.service import Lab
from app.store import FileStore, move_for_good

FORMAT = 1
MANIFEST = "manifest.json"
RECORDS = "wormcast.db"
LAST_BACKUP = "last_backup"


class Manifest(Findings):
    """A problem is a file that the lab had already lost. A damaged one is kept as it was."""

    format: int
    release: str
    revision: str
    made_at: datetime  # in UTC


def member_name(sha256: str) -> str:
    return FileStore(Path()).original(sha256).as_posix()


def back_up(lab: Lab, path: Path, progress: Progress = iter) -> Manifest:
    """The file appears only once it is whole.

    An original is stored before a record names it and is never removed, so the files that are
    there after the snapshot include all that it names.
    """
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent} to put the archive in")
    with TemporaryDirectory(prefix=f"{path.name}.partial-", dir=path.parent) as scratch:
        database, partial, made_at = Path(scratch, RECORDS), Path(scratch, "archive"), now()
        records.snapshot(lab.engine, database)
        with records.sqlite_file(database) as file, file.connect() as connection:
            revision, names = schema.revision_of(connection), records.stored_files(connection)
        with ZipFile(partial, "w", strict_timestamps=False) as archive:
            archive.write(database, RECORDS, ZIP_DEFLATED, compresslevel=1)
            database.unlink()
            problems = []
            for sha256 in progress(sorted({*names, *lab.store.originals()})):
                if fault := fault_of(lab.store, sha256):
                    name = names.get(sha256, "a file that no record names")
                    problems.append(Problem(sha256=sha256, name=name, fault=fault))
                if fault is not Fault.MISSING:
                    archive.write(lab.store.original(sha256), member_name(sha256))
            manifest = Manifest(
                format=FORMAT,
                release=version("wormcast"),
                revision=revision or "",
                made_at=made_at,
                files=len(archive.namelist()) - 1,
                problems=problems,
            )
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
        partial.chmod(0o600)  # it holds everyone's data, and the hashes of their passwords
        move_for_good(partial, path)
    # A lab whose disk is full must still be able to make a backup.
    with suppress(SQLAlchemyError), lab.sessions.begin() as db:
        db.merge(LabSetting(name=LAST_BACKUP, value=made_at.isoformat()))
    return manifest


def last_backup(db: Session) -> datetime | None:
    noted = db.get(LabSetting, LAST_BACKUP)
    return datetime.fromisoformat(noted.value) if noted else None

"""Bringing an archive back, into an unused database of either kind. All of it, or nothing."""

import json
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from sqlalchemy import Connection, select
from sqlalchemy.exc import DatabaseError

from app import outages
from app.backups import records
from app.backups.archive import FORMAT, MANIFEST, RECORDS, Manifest, member_name
from app.backups.check import Fault, Progress, check_database, fault_of
from app.errors import InputError
from app.lab import schema
from app.lab.service import Lab, attach
from app.settings import Settings
from app.store import FileStore, Incoming, write_with_checksum
from app.tables import metadata

ORIGINAL = re.compile(r"originals/../([0-9a-f]{64})")
MOST_MANIFEST_BYTES = 64 * 2**20
# What reading raises, as one byte or another of the file is changed.
DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(KeyError, TypeError, ValueError, DatabaseError),
)
# What a server writes by merely starting.
SELF_FILLING_TABLES = {"lab_settings", "tokens", "workers"}


def restore(settings: Settings, path: Path, progress: Progress = iter) -> Manifest:
    """The records are rebuilt at the archive's own revision, and then upgraded."""
    with _naming_damage(path):
        archive = ZipFile(path)
    with archive, ExitStack() as undo:
        with _naming_damage(path):
            manifest = _read_manifest(archive)
        lab = attach(settings)
        _make_folder(lab, undo)
        with lab.engine.connect() as connection:
            _refuse_if_used(connection, settings)
        with lab.store.scratch() as scratch:
            unpacked = FileStore(scratch)
            with _naming_damage(path):
                _unpack(archive, manifest, unpacked, progress)
                _check_records(unpacked.root / RECORDS, manifest)
            with (
                records.sqlite_file(unpacked.root / RECORDS) as file,
                file.connect() as source,
                schema.altering(lab.engine) as target,
            ):
                _refuse_if_used(target, settings)
                _drop_tables(target)
                records.rebuild(source, target)
                schema.upgrade(target)
                _move_in(unpacked, lab.store, undo)
        undo.pop_all()
    return manifest


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        if outages.is_disk_full(error) or isinstance(error, PermissionError):
            raise
        raise InputError(
            f"{path.name} is damaged or is not a Wormcast backup, so nothing was restored "
            f"({outages.describe(error)})"
        ) from error


def _read_manifest(archive: ZipFile) -> Manifest:
    with archive.open(MANIFEST) as file:
        fields = dict(json.loads(file.read(MOST_MANIFEST_BYTES)))
    if fields["format"] != FORMAT:
        raise InputError("The archive was made by a newer Wormcast. Upgrade Wormcast to restore it")
    schema.refuse_newer(fields["revision"], "The archive")
    return Manifest.model_validate(fields)


def _make_folder(lab: Lab, undo: ExitStack) -> None:
    folder, url = lab.settings.data_dir, lab.settings.database
    if not folder.exists():
        folder.mkdir(mode=0o700, parents=True)
        undo.callback(shutil.rmtree, folder, ignore_errors=True)
    if url.get_backend_name() == "sqlite" and not (file := Path(url.database or "")).exists():
        undo.callback(file.unlink, missing_ok=True)
    undo.callback(lab.engine.dispose)


def _refuse_if_used(connection: Connection, settings: Settings) -> None:
    revision = schema.revision_of(connection)
    schema.refuse_newer(revision, "The database")
    for name, table in records.tables_of(connection).items():
        is_ours = revision is not None and name in metadata.tables
        has_rows = connection.scalar(select(1).select_from(table).limit(1)) is not None
        if not is_ours or (has_rows and name not in SELF_FILLING_TABLES):
            raise InputError(
                f"The database at {settings.database_place} is not empty, so nothing was restored. "
                "Restore into a new data folder or database"
            )


def _drop_tables(connection: Connection) -> None:
    cascade = "" if connection.dialect.name == "sqlite" else " CASCADE"
    for name in [*records.tables_of(connection), schema.VERSION_TABLE]:
        connection.exec_driver_sql(f'DROP TABLE IF EXISTS "{name}"{cascade}')


def _unpack(archive: ZipFile, manifest: Manifest, into: FileStore, progress: Progress) -> None:
    """No name from the archive is used as a path. Reading a member to its end checks its CRC."""
    hashes = [found[1] for name in archive.namelist() if (found := ORIGINAL.fullmatch(name))]
    if len(hashes) != manifest.files:
        raise BadZipFile(f"it holds {len(hashes)} of its {manifest.files} files")
    into.root.mkdir()
    # The records are on the disk twice for a while.
    needed = sum(one.file_size for one in archive.infolist()) + archive.getinfo(RECORDS).file_size
    if needed > (free := shutil.disk_usage(into.root).free):
        raise InputError(
            f"Restoring needs {needed / 1e6:,.0f} MB, and the disk has {free / 1e6:,.0f} MB free"
        )
    _extract(archive, RECORDS, into.root / RECORDS)
    known_to_be_damaged = {problem.sha256 for problem in manifest.problems}
    for sha256 in progress(hashes):
        actual = _extract(archive, member_name(sha256), into.original(sha256))
        if actual != sha256 and sha256 not in known_to_be_damaged:
            raise BadZipFile(f"{member_name(sha256)} does not match its checksum")


def _extract(archive: ZipFile, name: str, path: Path) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(name) as member:
        return write_with_checksum(member, path).sha256


def _check_records(path: Path, manifest: Manifest) -> None:
    with records.sqlite_file(path) as file, file.connect() as connection:
        check_database(connection)
        if schema.revision_of(connection) != manifest.revision:
            raise BadZipFile("its records are not those of its manifest")


def _move_in(unpacked: FileStore, store: FileStore, undo: ExitStack) -> None:
    """A sound file that is there already stays: the folder may be the one that was backed up."""
    for sha256 in unpacked.originals():
        fault = fault_of(store, sha256)
        if fault is Fault.MISSING:
            undo.callback(store.original(sha256).unlink, missing_ok=True)
        if fault:
            store.keep(Incoming(unpacked.original(sha256), sha256))

"""One zip of a whole assay, sent as it is made, so that its photos are never held in memory."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath
from tempfile import TemporaryFile
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.assays.models import Assay
from app.captures.models import Photo
from app.db import local, now
from app.exports import records
from app.exports.formats import FORMATS, Row, write_csv
from app.exports.raw import raw_data
from app.imports.headings import guarded
from app.store import FileStore

CHUNK_BYTES = 1 << 20
MOST_NAME_LETTERS = 50
CONTENTS = """\
data/          The observed data that results are made from. counts.csv imports into Wormcast.
records/       Every count ever entered: the last of a plate, day and method stands, unless it is
               retracted. Also notes, transfers, halts, work on photos, and all other changes.
settings.json  The assay, its conditions and its plates.
photos/        The files as they were uploaded. photos.csv says what each is of.
SHA256SUMS     Checks every file here: sha256sum -c SHA256SUMS
"""


@dataclass(frozen=True)
class StoredPhoto:
    name: str  # in the archive
    path: Path
    sha256: str


def safe_name(text: str) -> str:
    """Part of a file name that any system takes."""
    name = re.sub(r"[^\w()+-]+", "_", text)[:MOST_NAME_LETTERS].strip("_-") or "unnamed"
    return f"{name}_" if re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", name.lower()) else name


def on_disk(write: Callable[[IO[bytes]], object]) -> IO[bytes]:
    """What `write` writes, in a file that is gone once it is closed."""
    file = TemporaryFile()  # noqa: SIM115 (it outlives the request, and `chunks` closes it)
    write(file)
    file.seek(0)
    return file


def chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


def archive(db: Session, store: FileStore, assay: Assay) -> Iterator[bytes]:
    """Reads the database at once, and the photos only as the result is consumed."""
    data = raw_data(db, assay)
    photos, listing = _photos(db, store, assay)
    caveats = data.caveats + [f"{one.name} is missing." for one in photos if not one.path.exists()]
    readme = "\n".join(
        [assay.name, f"{assay.day_axis}, {assay.start_date}.", *caveats, "", CONTENTS]
    )
    settings = json.dumps(records.settings(db, assay), indent=2, ensure_ascii=False)
    files: dict[str, IO[bytes]] = {
        "README.txt": BytesIO(readme.encode()),
        "settings.json": BytesIO(settings.encode()),
        "photos.csv": on_disk(partial(write_csv, listing)),
    }
    for name, kind in FORMATS.items():
        files[f"data/{name}"] = on_disk(partial(kind.write, data))
    for name, rows in records.tables(db, assay).items():
        files[f"records/{name}"] = on_disk(partial(write_csv, rows))
    return _zipped(safe_name(assay.name), files, photos)


def _photos(db: Session, store: FileStore, assay: Assay) -> tuple[list[StoredPhoto], list[Row]]:
    plates = {plate.id: plate for plate in assay.plates}
    listing: list[Row] = [
        ("file", "condition", "plate", "day", "taken_on", "uploaded_as", "sha256")
    ]
    photos = []
    for photo in db.scalars(select(Photo).filter_by(assay_id=assay.id).order_by(Photo.id)):
        uploaded = PurePosixPath(photo.name)
        plate = plates.get(photo.plate_id or 0) if photo.filed and not photo.discarded else None
        if plate:
            place: Row = (guarded(plate.condition.name), guarded(plate.label), photo.day)
            folder = f"{safe_name(plate.condition.name)}/plate_{safe_name(plate.label)}"
            stem = f"{folder}/day_{photo.day:03}"
        else:
            place = (None, None, None)
            stem = f"{'_discarded' if photo.discarded else '_unfiled'}/{safe_name(uploaded.stem)}"
        suffix = uploaded.suffix.lower() if re.fullmatch(r"\.\w{1,5}", uploaded.suffix) else ""
        name = f"photos/{stem}_photo{photo.id}{suffix}"
        photos.append(StoredPhoto(name, store.original(photo.sha256), photo.sha256))
        listing.append((name, *place, photo.taken_on, guarded(photo.name), photo.sha256))
    return photos, listing


class _Pipe:
    """Where the zip is written. With no `seek`, ZipFile never goes back over it."""

    def __init__(self) -> None:
        self.held = bytearray()

    def write(self, data: bytes) -> int:
        self.held += data
        return len(data)

    def flush(self) -> None:
        pass

    def close(self) -> None:
        pass

    def drain(self) -> bytes:
        data, self.held = bytes(self.held), bytearray()
        return data


def _zipped(
    folder: str, files: dict[str, IO[bytes]], photos: Sequence[StoredPhoto]
) -> Iterator[bytes]:
    pipe, sums = _Pipe(), []
    with ZipFile(pipe, "w") as zipped:

        def add(name: str, file: IO[bytes], compression: int) -> Iterator[bytes]:
            entry = ZipInfo(f"{folder}/{name}", local(now()).timetuple()[:6])
            entry.compress_type, entry.external_attr = compression, 0o644 << 16
            entry.file_size = file.seek(0, 2)
            file.seek(0)
            with zipped.open(entry, "w") as member:
                for chunk in chunks(file):
                    member.write(chunk)
                    yield pipe.drain()

        for name, file in files.items():
            digest = hashlib.sha256()
            for chunk in iter(partial(file.read, CHUNK_BYTES), b""):
                digest.update(chunk)
            sums.append(f"{digest.hexdigest()}  {name}\n")
            yield from add(name, file, ZIP_DEFLATED)
        for photo in photos:
            # As at upload, so that a photo since lost or damaged fails the check.
            sums.append(f"{photo.sha256}  {photo.name}\n")
            if photo.path.exists():
                yield from add(photo.name, photo.path.open("rb"), ZIP_STORED)
        yield from add("SHA256SUMS", BytesIO("".join(sums).encode()), ZIP_DEFLATED)
    yield pipe.drain()

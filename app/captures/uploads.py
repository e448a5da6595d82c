"""Taking in a photo: check it, keep the original, and guess where it belongs."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from threading import BoundedSemaphore
from typing import BinaryIO, Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from app import names
from app.accounts.models import User
from app.assays.models import Assay
from app.captures.models import Photo
from app.captures.naming import ConditionNames, read_filing
from app.images import previews
from app.images.frames import open_capture
from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.store import FileStore

LONGEST_PATH = 500

PreviewSize = Literal["thumbnail", "full"]

# A large photo takes hundreds of megabytes to decode, and a browser sends six at once.
_decoding = BoundedSemaphore(2)


@dataclass(frozen=True)
class Received:
    sha256: str
    name: str
    width: int
    height: int
    taken_on: date | None


def receive(store: FileStore, source: BinaryIO, name: str) -> Received:
    """The slow part, which needs no database and so holds no lock."""
    name = names.tidy(name)[-LONGEST_PATH:] or "unnamed"
    with store.receive(source) as incoming, _decoding:
        first = open_capture(incoming.path, name, previews.THUMBNAIL_PX)[0]
        thumbnail = previews.to_jpeg(first.picture, previews.THUMBNAIL_PX)
        store.save_preview(incoming.sha256, "thumbnail", thumbnail)
        store.keep(incoming)
    return Received(incoming.sha256, name, *first.size, first.taken_on)


def stage(db: Session, assay: Assay, received: Received, user: User | None) -> tuple[Photo, bool]:
    """Return the photo, and whether the assay had it already. It counts only once filed."""
    same = select(Photo).where(Photo.assay_id == assay.id, Photo.sha256 == received.sha256)
    photo = db.scalar(same)
    is_repeat = photo is not None and not photo.discarded
    conditions = [
        ConditionNames(one.id, one.name, {plate.id: plate.label for plate in one.plates})
        for one in assay.conditions
    ]
    filing = read_filing(received.name, received.taken_on, assay.start_date, conditions)
    # A waiting photo that comes again under a name that says it all is filed by that name.
    if photo and is_repeat and (photo.filed or None in (filing.plate_id, filing.day)):
        return photo, True
    photo = photo or Photo(assay_id=assay.id)
    for field, value in (vars(received) | vars(filing)).items():
        setattr(photo, field, value)
    photo.discarded, photo.uploaded_by = False, user.id if user else None
    db.add(photo)
    db.flush()
    # Finding worms needs no plate or day, so it can run while the rest are still uploading.
    jobs.enqueue(db, JobKind.LOOK, photo.id, assay.id)
    return photo, is_repeat


def preview(store: FileStore, photo: Photo, size: PreviewSize) -> Path:
    path = store.preview(photo.sha256, size)
    if not path.exists():
        with _decoding:
            picture = open_capture(store.original(photo.sha256), photo.name)[0].picture
            longest_px = previews.THUMBNAIL_PX if size == "thumbnail" else None
            store.save_preview(photo.sha256, size, previews.to_jpeg(picture, longest_px))
    return path

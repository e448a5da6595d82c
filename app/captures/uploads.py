"""Taking in a photo: check it, keep the original, and guess where it belongs."""

import re
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import BinaryIO, Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from app import names
from app.accounts.models import User
from app.assays.models import Assay
from app.captures.models import Photo
from app.captures.naming import ConditionNames, Filing, read_filing
from app.errors import InputError
from app.images import previews, rendering
from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.store import FileStore

LONGEST_PATH = 500
LEAVES_ITS_FOLDER = re.compile(r"^[/\\]|^[A-Za-z]:[/\\]|(^|[/\\])\.\.([/\\]|$)")

PreviewSize = Literal["thumbnail", "full"]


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
    if LEAVES_ITS_FOLDER.search(name):
        raise InputError(f'{name}: a name may hold folders, but not ".." or a path from the root')
    with store.receive(source) as incoming:
        thumbnail = rendering.render(incoming.path, name, previews.THUMBNAIL_PX)
        store.save_preview(incoming.sha256, "thumbnail", thumbnail.jpeg)
        store.keep(incoming)
    return Received(incoming.sha256, name, *thumbnail.photo_size, thumbnail.taken_on)


def stage(
    db: Session, assay: Assay, received: Received, user: User | None, day: int | None = None
) -> tuple[Photo, bool]:
    """Return the photo, and whether the assay had it already. It counts only once filed.

    Given a day, nothing is read from its name.
    """
    same = select(Photo).where(Photo.assay_id == assay.id, Photo.sha256 == received.sha256)
    photo = db.scalar(same)
    is_repeat = photo is not None and not photo.discarded
    conditions = [
        ConditionNames(one.id, one.name, {plate.id: plate.label for plate in one.plates})
        for one in assay.conditions
    ]
    filing = read_filing(received.name, received.taken_on, assay.start_date, conditions)
    if day is not None:
        filing = Filing(None, None, day, "sender")
    # A waiting photo that comes again with more said about it is filed by that.
    says_more = day is not None or None not in (filing.plate_id, filing.day)
    if photo and is_repeat and (photo.filed or not says_more):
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
        longest_px = previews.THUMBNAIL_PX if size == "thumbnail" else None
        rendered = rendering.render(store.original(photo.sha256), photo.name, longest_px)
        store.save_preview(photo.sha256, size, rendered.jpeg)
    return path

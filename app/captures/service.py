"""Filing photos under a plate and day. Writers hold the assay's lock."""

from collections.abc import Collection, Iterable
from contextlib import suppress

from sqlalchemy import func, select
from sqlalchemy.orm import Session, undefer

from app.assays import service as assays
from app.assays.models import Assay, Condition, Plate
from app.audit import service as audit
from app.captures.models import AWAITS_REVIEW, HAS_PHOTO, Capture, Photo
from app.captures.schemas import FilingsIn
from app.errors import ConflictError, InputError
from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.observations import service as observations
from app.wording import list_some

PlateDay = tuple[int, int]


def unfiled(db: Session, assay: Assay) -> list[Photo]:
    waiting = select(Photo).where(Photo.assay_id == assay.id, ~Photo.filed, ~Photo.discarded)
    return sorted(db.scalars(waiting), key=lambda photo: (photo.day or 0, photo.name))


def filed_photos(db: Session, plate_id: int, day: int | None = None) -> list[Photo]:
    """In order of upload, so that a capture's first frame stays first."""
    query = select(Photo).where(Photo.plate_id == plate_id, Photo.filed).order_by(Photo.id)
    return list(db.scalars(query if day is None else query.where(Photo.day == day)))


def of_plate(db: Session, plate_id: int) -> list[Capture]:
    query = select(Capture).where(Capture.plate_id == plate_id, HAS_PHOTO).order_by(Capture.day)
    return list(db.scalars(query.options(undefer(Capture.call))))


def held(db: Session, plates: Iterable[Plate]) -> list[Capture]:
    by_id = {plate.id: plate for plate in plates}
    waiting = select(Capture).where(Capture.plate_id.in_(by_id), AWAITS_REVIEW)
    found = db.scalars(waiting.order_by(Capture.day))
    return [capture for capture in found if by_id[capture.plate_id].counts_on(capture.day)]


def file_photos(db: Session, assay: Assay, wanted: FilingsIn) -> None:
    """File photos, move filed ones or set them aside: all of them or none."""
    photos = {one.id: one for one in db.scalars(select(Photo).where(Photo.assay_id == assay.id))}
    plates = {plate.id: plate for plate in assay.plates}
    taken_out = {*wanted.unfile, *wanted.discard}
    if unknown := (taken_out | {filing.photo_id for filing in wanted.photos}) - photos.keys():
        raise InputError(f"This assay has no photo number {min(unknown)}")
    touched: set[PlateDay] = set()
    for photo_id in taken_out:
        _unfile(photos[photo_id], touched)
        photos[photo_id].discarded = photo_id in wanted.discard
    for filing in wanted.photos:
        if filing.plate_id not in plates:
            raise InputError(f"This assay has no plate number {filing.plate_id}")
        _file(photos[filing.photo_id], plates[filing.plate_id], filing.day, touched)
    _renew_captures(db, assay, touched)
    filed = [filing.photo_id for filing in wanted.photos]
    for verb, ids in (("filed", filed), ("unfiled", wanted.unfile), ("set aside", wanted.discard)):
        if ids:
            audit.record(db, f"{verb} {list_some([photos[one].name for one in ids])}", assay)


def file_upload(db: Session, plate: Plate, photo: Photo, day: int) -> None:
    """File a photo whose sender gave its plate and day. Sending it again changes nothing."""
    if photo.filed and (photo.plate_id, photo.day) != (plate.id, day):
        place = db.get_one(Plate, photo.plate_id).bench_title
        raise ConflictError(f"{photo.name}: this photo already counts as {place}, day {photo.day}")
    touched: set[PlateDay] = set()
    _file(photo, plate, day, touched)
    _renew_captures(db, plate.condition.assay, touched)
    if touched:
        audit.record(db, f"filed {photo.name} as {plate.title}, day {day}", plate.condition.assay)


def file_by_label(db: Session, assay: Assay, photo: Photo) -> None:
    """A label outranks the file's name. Without a day, or past the plate's end, the photo waits."""
    if photo.filed or photo.discarded or assay.finished:
        return
    plate = next((one for one in assay.plates if one.code == photo.label_code), None)
    photo.condition_id, photo.plate_id = (plate.condition_id, plate.id) if plate else (None, None)
    if plate and photo.day is not None:
        db.info[audit.ACTOR] = photo.uploaded_by
        with suppress(ConflictError):
            file_upload(db, plate, photo, photo.day)


def _file(photo: Photo, plate: Plate, day: int, touched: set[PlateDay]) -> None:
    if photo.filed and (photo.plate_id, photo.day) == (plate.id, day):
        return
    observations.refuse_past_the_end(plate, day)
    _unfile(photo, touched)
    photo.condition_id, photo.plate_id, photo.day = plate.condition_id, plate.id, day
    photo.filed, photo.discarded = True, False
    touched.add((plate.id, day))


def _unfile(photo: Photo, touched: set[PlateDay]) -> None:
    if photo.filed and photo.plate_id is not None and photo.day is not None:
        touched.add((photo.plate_id, photo.day))
    photo.filed = False


def _renew_captures(db: Session, assay: Assay, touched: set[PlateDay]) -> None:
    """A person's approval was of the old photos, so it lapses when they change."""
    for plate_id, day in sorted(touched):
        capture = db.scalar(select(Capture).filter_by(plate_id=plate_id, day=day))
        capture = capture or Capture(plate_id=plate_id, day=day)
        first = db.scalar(
            select(func.min(Photo.id)).filter_by(plate_id=plate_id, day=day, filed=True)
        )
        if first != capture.photo_id:
            capture.photo_id = first
            capture.forget_call()
        capture.accepted, capture.reviewed_by = False, None
        db.add(capture)
    recount(db, assay, {plate_id for plate_id, _ in touched})


def recount(db: Session, assay: Assay, plate_ids: Collection[int]) -> None:
    for plate_id in sorted(plate_ids):
        jobs.enqueue(db, JobKind.COUNT, plate_id, assay.id)
    if plate_ids:
        assays.changed(db, assay)


def recount_all(db: Session, assay: Assay) -> None:
    photographed = (
        select(Capture.plate_id).join(Plate).join(Condition).where(Condition.assay_id == assay.id)
    )
    recount(db, assay, set(db.scalars(photographed)))

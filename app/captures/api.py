from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Depends, Form, UploadFile
from fastapi.responses import FileResponse
from sqlalchemy import select

from app import limits
from app.accounts.models import User
from app.assays import permissions
from app.assays import service as assays
from app.assays.models import Assay, Plate
from app.audit import service as audit
from app.captures import review, uploads
from app.captures import service as captures
from app.captures.models import Photo
from app.captures.schemas import (
    CaptureBrief,
    CaptureOut,
    CorrectionIn,
    FilingsIn,
    PhotoOut,
    ReviewIn,
    UploadOut,
)
from app.db import require
from app.web.access import (
    AssayFilter,
    CurrentLab,
    CurrentUser,
    Db,
    PathId,
    TheAssay,
    TheCapture,
    ThePlate,
)

api = APIRouter(tags=["Photos"])

CACHED = {"Cache-Control": "private, max-age=3600"}


def _check_open(db: Db, assay_id: int, user: User) -> None:
    permissions.check_open(require(db, Assay, assay_id), user)


def _photo(db: Db, user: CurrentUser, photo_id: PathId) -> Photo:
    photo = require(db, Photo, photo_id)
    _check_open(db, photo.assay_id, user)
    return photo


ThePhoto = Annotated[Photo, Depends(_photo)]


def _uploaded(photo: Photo, duplicate: bool) -> UploadOut:
    return UploadOut(**PhotoOut.model_validate(photo).model_dump(), duplicate=duplicate)


@api.post("/plates/{plate_id}/photos", status_code=202)
def add_photo(
    plate_id: PathId,
    day: Annotated[int, Form(ge=0, le=limits.MAX_DAY)],
    file: UploadFile,
    lab: CurrentLab,
    db: Db,
    user: CurrentUser,
) -> UploadOut:
    """Count a photo or short video as this plate on this day. The same file twice counts once."""
    assay_id = assays.assay_id_of_plate(db, plate_id)
    _check_open(db, assay_id, user)
    received = uploads.receive(lab.store, file.file, file.filename or "")
    assay = permissions.load_for(db, user, assay_id, for_writing=True)
    plate = assay.plate(plate_id)
    photo, _ = uploads.stage(db, assay, received, user)
    duplicate = photo.filed
    captures.file_upload(db, plate, photo, day)
    return _uploaded(photo, duplicate)


@api.post("/assays/{assay_id}/photos", status_code=201)
def stage_photo(
    assay_id: PathId,
    file: UploadFile,
    lab: CurrentLab,
    db: Db,
    user: CurrentUser,
    count: Annotated[
        bool, Form(description="File it at once if its plate and day can be read.")
    ] = False,
) -> UploadOut:
    """Read plate and day from the file's name, folders or EXIF date. It counts once filed.

    A photo that shows a plate's label, and whose day is known, is then filed by itself.
    """
    _check_open(db, assay_id, user)
    received = uploads.receive(lab.store, file.file, file.filename or "")
    assay = permissions.load_for(db, user, assay_id, for_writing=True)
    photo, is_repeat = uploads.stage(db, assay, received, user)
    if not is_repeat:
        audit.record(db, f"uploaded {photo.name}", assay)
    if count and not photo.filed and photo.plate_id is not None and photo.day is not None:
        captures.file_upload(db, db.get_one(Plate, photo.plate_id), photo, photo.day)
    return _uploaded(photo, is_repeat)


@api.get("/assays/{assay_id}/photo-checksums")
def list_photo_checksums(assay: TheAssay, db: Db) -> list[str]:
    """The SHA-256 of every file uploaded, those set aside included, so that none is sent again."""
    return list(db.scalars(select(Photo.sha256).filter_by(assay_id=assay.id)))


@api.get("/assays/{assay_id}/photos")
def list_unfiled_photos(assay: TheAssay, db: Db) -> list[PhotoOut]:
    return [PhotoOut.model_validate(photo) for photo in captures.unfiled(db, assay)]


@api.post("/assays/{assay_id}/filings", status_code=202)
def file_photos(assay: TheAssay, filings: FilingsIn, db: Db) -> None:
    """File photos under a plate and day, move them, or set them aside. All or none."""
    captures.file_photos(db, assay, filings)


@api.get("/photos/{photo_id}/original", response_class=FileResponse)
def download_original(photo: ThePhoto, lab: CurrentLab) -> FileResponse:
    """The file exactly as it was uploaded."""
    name = PurePosixPath(photo.name.replace("\\", "/")).name or "photo"
    path = lab.store.original(photo.sha256)
    return FileResponse(path, media_type="application/octet-stream", filename=name)


@api.get("/photos/{photo_id}/{size}", response_class=FileResponse)
def view_photo(photo: ThePhoto, size: uploads.PreviewSize, lab: CurrentLab) -> FileResponse:
    """An upright JPEG, brightened if it is dim."""
    return FileResponse(uploads.preview(lab.store, photo, size), 200, CACHED)


@api.get("/plates/{plate_id}/captures")
def list_captures(plate: ThePlate, db: Db) -> list[CaptureBrief]:
    """A capture is all the photos of a plate on one day."""
    return [CaptureBrief.model_validate(capture) for capture in captures.of_plate(db, plate.id)]


@api.get("/review")
def list_review_queue(
    db: Db, user: CurrentUser, assay_id: AssayFilter = None
) -> list[CaptureBrief]:
    """Held captures first, then unchecked ones, most doubtful first."""
    return [CaptureBrief.model_validate(capture) for capture, _ in review.queue(db, user, assay_id)]


@api.get("/captures/{capture_id}")
def read_capture(found: TheCapture, db: Db) -> CaptureOut:
    """Each worm, marked alive or dead, in pixels of the upright photo."""
    return review.describe(db, found[1])


@api.patch("/captures/{capture_id}", status_code=204)
def review_capture(found: TheCapture, decision: ReviewIn, db: Db, user: CurrentUser) -> None:
    review.decide(db, *found, decision, user)


@api.post("/captures/{capture_id}/corrections", status_code=202)
def correct_worm(found: TheCapture, correction: CorrectionIn, db: Db, user: CurrentUser) -> None:
    """Set the state of the worm at a point, adding one if none is there. It outranks the model."""
    review.correct(db, *found, correction, user)


@api.delete("/captures/{capture_id}/corrections/last", status_code=202)
def undo_correction(found: TheCapture, db: Db) -> None:
    review.undo(db, *found)

"""A person checking the counter's work. Writers hold the assay's lock."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays import permissions
from app.assays.models import Assay, Condition, Plate
from app.audit import service as audit
from app.captures import service as captures
from app.captures.models import AWAITS_REVIEW, HAS_PHOTO, Capture, Photo, StoredCorrection
from app.captures.schemas import CaptureBrief, CaptureOut, CorrectionIn, ReviewIn
from app.db import Json
from app.errors import ConflictError, InputError
from app.jobs import service as jobs
from app.jobs.models import JobKind, JobState
from app.survival.calls import Correction, DayCall
from app.survival.estimates import Floats

QUEUE_LENGTH = 200
REACHES_RESULTS = ~Plate.excluded & or_(
    Plate.censored_from_day.is_(None), Capture.day < Plate.censored_from_day
)


def queue(db: Session, user: User, assay_id: int | None = None) -> list[tuple[Capture, Plate]]:
    """Held photos first, then the unchecked ones, most doubtful first."""
    unchecked = Capture.reviewed_by.is_(None) & ~Capture.overruled & Capture.recipe.is_not(None)
    query = (
        select(Capture, Plate)
        .join(Plate, Plate.id == Capture.plate_id)
        .join(Condition)
        .join(Assay)
        .where(HAS_PHOTO, or_(AWAITS_REVIEW, unchecked), REACHES_RESULTS)
        .where(permissions.open_to(user), Assay.finished_at.is_(None))
        .where(~Assay.archived if assay_id is None else Assay.id == assay_id)
        .order_by(Capture.held.is_(None), Capture.doubt.desc(), Capture.id)
        .limit(QUEUE_LENGTH)
    )
    return [(capture, plate) for capture, plate in db.execute(query)]


def describe(db: Session, capture: Capture) -> CaptureOut:
    # Asked before the call is read, so that "not pending" never comes with an older call.
    job = jobs.by_subject(db, JobKind.COUNT, [capture.plate_id]).get(capture.plate_id)
    db.refresh(capture, [*CaptureBrief.model_fields, "call"])
    return CaptureOut.model_validate(
        {
            **CaptureBrief.model_validate(capture).model_dump(),
            "pending": job is not None and job.state is not JobState.FAILED,
            "corrections": len(_standing(db, [capture.photo_id])),
            "call": capture.call,
        }
    )


def neighbours(days: Sequence[Capture], capture: Capture) -> dict[str, Json]:
    """The counted days before and after, each with the map from this photo's pixels to theirs."""
    counted = [other for other in days if other.call and (not other.held or other is capture)]
    if capture not in counted:
        return {}
    at, found = counted.index(capture), {}
    if at and (to_earlier := _to_previous(capture)) is not None:
        found["earlier"] = _neighbour(counted[at - 1], to_earlier)
    later = counted[at + 1 : at + 2]
    if later and not capture.held and (from_later := _to_previous(later[0])) is not None:
        found["later"] = _neighbour(later[0], np.linalg.inv(from_later))
    return found


def _to_previous(capture: Capture) -> Floats | None:
    affine = DayCall.model_validate(capture.call).to_previous
    return None if affine is None else np.array([*affine, (0, 0, 1)])


def _neighbour(capture: Capture, onto_it: Floats) -> Json:
    return {"day": capture.day, "photo_id": capture.photo_id, "map": onto_it[:2].tolist()}


def decide(db: Session, plate: Plate, capture: Capture, review: ReviewIn, user: User) -> None:
    assay, title = plate.condition.assay, _title(plate, capture)
    if review.reviewed is not None:
        capture.reviewed_by = user.id if review.reviewed else None
        audit.record(
            db, f"marked {title} as {'checked' if review.reviewed else 'unchecked'}", assay
        )
    changes = review.model_dump(exclude={"reviewed"}, exclude_none=True)
    audit.assign(db, capture, title, changes.items(), assay)
    if changes:
        captures.recount(db, assay, [plate.id])


def _title(plate: Plate, capture: Capture) -> str:
    return f"the photo of {plate.title}, day {capture.day}"


def correct(
    db: Session, plate: Plate, capture: Capture, correction: CorrectionIn, user: User
) -> None:
    if capture.photo_id is None:
        raise ConflictError("This day's photo has been moved or removed")
    photo = db.get_one(Photo, capture.photo_id)
    if correction.x > photo.width or correction.y > photo.height:
        raise InputError(f"That point is outside the {photo.width} × {photo.height} photo")
    db.add(StoredCorrection(photo_id=photo.id, user_id=user.id, **correction.model_dump()))
    call = f"called a worm {correction.state}" if correction.state else "struck out a worm"
    audit.record(db, f"{call} in {_title(plate, capture)}", plate.condition.assay)
    captures.recount(db, plate.condition.assay, [plate.id])


def undo(db: Session, plate: Plate, capture: Capture) -> None:
    made = _standing(db, [capture.photo_id])
    if not made:
        raise ConflictError("This photo has no correction to undo")
    made[-1].undone = True
    audit.record(db, f"undid a correction in {_title(plate, capture)}", plate.condition.assay)
    captures.recount(db, plate.condition.assay, [plate.id])


def corrections(db: Session, photo_ids: Collection[int | None]) -> dict[int, list[Correction]]:
    by_photo: dict[int, list[Correction]] = defaultdict(list)
    for made in _standing(db, photo_ids):
        by_photo[made.photo_id].append(Correction(x=made.x, y=made.y, state=made.state))
    return by_photo


def _standing(db: Session, photo_ids: Collection[int | None]) -> list[StoredCorrection]:
    theirs = select(StoredCorrection).where(StoredCorrection.photo_id.in_(photo_ids))
    return list(db.scalars(theirs.where(~StoredCorrection.undone).order_by(StoredCorrection.id)))

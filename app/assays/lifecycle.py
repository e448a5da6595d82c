"""An assay as a whole: starting, repeating, blinding, finishing, archiving and deleting it."""

from sqlalchemy.orm import Session

from app.accounts.models import Role, User
from app.assays import editing, permissions, studies
from app.assays import service as assays
from app.assays.models import Assay
from app.assays.schemas import AssayDetails, AssayIn, ConditionIn, DuplicateIn, PlateIn, Protocol
from app.audit import service as audit
from app.captures import service as captures
from app.db import now, require
from app.errors import ConflictError, ForbiddenError, InputError
from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.wording import plural


def start(db: Session, wanted: AssayIn, user: User) -> Assay:
    assay = assays.create(db, wanted, wanted.conditions, user)
    studies.assign(db, assay, wanted.study)
    if wanted.blind:
        set_key_holder(db, assay, user.id, user)
    return assay


def duplicate(db: Session, original: Assay, wanted: DuplicateIn, user: User) -> Assay:
    """The same conditions, plates and rules, with new codes and no counts."""
    settings = {field: getattr(original, field) for field in AssayDetails.model_fields}
    details = AssayDetails(**settings | {"name": wanted.name, "start_date": wanted.start_date})
    conditions = [
        ConditionIn.model_construct(
            name=one.name,
            strain=one.strain,
            treatment=one.treatment,
            is_control=one.is_control,
            plates=[PlateIn.model_construct(label=p.label, worms=p.worms) for p in one.plates],
        )
        for one in original.conditions
    ]
    assay = assays.create(db, details, conditions, user)
    rules = Protocol(**{field: getattr(original, field) for field in Protocol.model_fields})
    editing.set_protocol(db, assay, rules)
    if original.blind:
        set_key_holder(db, assay, user.id, user)
    if wanted.study:
        for trial in (original, assay):
            studies.assign(db, trial, wanted.study)
    return assay


def set_key_holder(db: Session, assay: Assay, holder_id: int | None, user: User) -> None:
    """An admin may step in, since a key holder can leave. The trail then shows it."""
    if permissions.is_blinded(assay, user) and not user.is_admin:
        raise ForbiddenError("Only the key holder or an admin can change the blinding")
    if holder_id == assay.key_holder_id:
        return
    holder = require(db, User, holder_id) if holder_id else None
    if holder and (not holder.active or holder.role is Role.READ_ONLY):
        raise InputError(f"{holder.name} cannot edit assays, and so could never end the blinding")
    if holder is None:
        change, assay.was_unblinded = "ended the blinding", True
    else:
        change = f"{'gave' if assay.blind else 'made it blind, and gave'} the key to {holder.name}"
        assays.set_following(db, assay, holder, True)  # nobody else can be told to halt
    assay.key_holder_id = holder_id
    audit.record(db, change, assay)


def set_finished(db: Session, assay: Assay, finished: bool) -> None:
    if finished == assay.finished:
        return
    if finished and (cause := _unfinished(db, assay)):
        raise ConflictError(f"{assay.name} is not finished: {cause}")
    assay.finished_at = now() if finished else None
    audit.record(db, "finished and locked the assay" if finished else "unlocked the assay", assay)


def _unfinished(db: Session, assay: Assay) -> str | None:
    for plate in assay.plates:
        if plate.alive and not plate.condition.halted:
            alive = plural(plate.alive, "live worm")
            return f"{plate.title} has {alive}. Count it to the end, or halt its condition"
        if plate.doubts:
            return f"{plate.title} has a doubtful count"
    if captures.held(db, assay.plates):
        return "a held photo is waiting for review"
    if jobs.pending(db, assay.id, [JobKind.DEMO, JobKind.LOOK, JobKind.COUNT]):
        return "its photos are still being counted"
    return None


def set_archived(db: Session, assay: Assay, archived: bool) -> None:
    audit.assign(db, assay, "the assay", [("archived", archived)], assay)
    assays.changed(db, assay)  # for the notices that were held back


def delete(db: Session, assay: Assay) -> None:
    """Nothing is erased, so that it can be restored."""
    assay.deleted_at = now()
    audit.record(db, "deleted the assay", assay)


def restore(db: Session, assay: Assay) -> None:
    if assay.deleted_at:
        assay.deleted_at = None
        audit.record(db, "restored the assay", assay)
        assays.changed(db, assay)

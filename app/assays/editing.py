"""Edits to an assay that its ledgers and photo counts must follow."""

from sqlalchemy import delete, exists, select, update
from sqlalchemy.orm import Session

from app.assays import service as assays
from app.assays.models import Assay, Condition, Plate
from app.assays.schemas import AssayDetails, PlateIn, Protocol
from app.audit import service as audit
from app.captures import service as captures
from app.captures.models import Capture, Photo
from app.errors import ConflictError
from app.halts.models import Halt
from app.notes.models import Note, Transfer
from app.observations import service as observations
from app.observations.models import Observation


def edit_assay(db: Session, assay: Assay, details: AssayDetails) -> None:
    recount = details.lost_as_dead != assay.lost_as_dead
    set_worm_length(db, assay, details.worm_length_px)
    audit.assign(db, assay, "the settings", details, assay)
    observations.refresh(db, assay.plates, counts_changed=recount)


def set_protocol(db: Session, assay: Assay, protocol: Protocol) -> None:
    recount = protocol.dead_reasons != set(assay.dead_reasons)
    chosen = [(field, sorted(values)) for field, values in protocol]
    audit.assign(db, assay, "the scoring rules", chosen, assay)
    observations.refresh(db, assay.plates, counts_changed=recount)


def set_worm_length(db: Session, assay: Assay, worm_length_px: float | None) -> None:
    if worm_length_px != assay.worm_length_px:
        audit.assign(db, assay, "the rig", [("worm_length_px", worm_length_px)], assay)
        captures.recount_all(db, assay)


def edit_plate(db: Session, plate: Plate, details: PlateIn) -> None:
    recount = details.worms != plate.worms
    audit.assign(db, plate, plate.title, details, plate.condition.assay)
    assays.check_plates(plate.condition)
    if recount:
        observations.refresh(db, [plate])
    else:
        assays.changed(db, plate.condition.assay)


def remove_plate(db: Session, plate: Plate) -> None:
    condition, assay = plate.condition, plate.condition.assay
    records = (Observation, Capture, Note, Transfer)
    if any(db.scalar(select(exists().where(one.plate_id == plate.id))) for one in records):
        raise ConflictError(
            f"{plate.title} has been counted or noted. Censor or exclude it instead"
        )
    if len(assay.plates) == 1:
        raise ConflictError("An assay needs one plate. Delete the assay instead")
    if condition.halted:
        raise ConflictError(f"{condition.name} is halted. Undo the halt first")
    audit.record(db, f"removed {plate.title}, of {plate.worms} worms and never counted", assay)
    db.execute(update(Photo).filter_by(plate_id=plate.id).values(plate_id=None))
    db.execute(delete(Plate).filter_by(id=plate.id))
    if len(condition.plates) == 1:
        db.execute(update(Photo).filter_by(condition_id=condition.id).values(condition_id=None))
        db.execute(delete(Halt).filter_by(condition_id=condition.id))
        db.execute(delete(Condition).filter_by(id=condition.id))
    assays.changed(db, assay)

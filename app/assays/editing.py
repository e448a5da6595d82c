"""Edits to an assay that its ledgers and photo counts must follow."""

from sqlalchemy.orm import Session

from app.assays import service as assays
from app.assays.models import Assay, Plate
from app.assays.schemas import AssayDetails, PlateIn
from app.captures import service as captures
from app.observations import service as observations


def edit_assay(db: Session, assay: Assay, details: AssayDetails) -> None:
    recount = details.lost_as_dead != assay.lost_as_dead
    set_worm_length(db, assay, details.worm_length_px)
    for field, value in details:
        setattr(assay, field, value)
    observations.refresh(db, assay.plates, counts_changed=recount)


def set_worm_length(db: Session, assay: Assay, worm_length_px: float | None) -> None:
    if worm_length_px != assay.worm_length_px:
        assay.worm_length_px = worm_length_px
        captures.recount_all(db, assay)


def edit_plate(db: Session, plate: Plate, details: PlateIn) -> None:
    recount = details.worms != plate.worms
    plate.label, plate.worms = details.label, details.worms
    assays.check_plates(plate.condition)
    if recount:
        observations.refresh(db, [plate])
    else:
        assays.changed(db, plate.condition.assay)

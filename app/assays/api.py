from fastapi import APIRouter
from sqlalchemy import select

from app.assays import editing
from app.assays import service as assays
from app.assays.demo import create_demo
from app.assays.models import Assay
from app.assays.schemas import (
    AssayBrief,
    AssayDetails,
    AssayIn,
    AssayOut,
    ConditionDetails,
    ConditionIn,
    ConditionOut,
    PlateIn,
    PlateOut,
    RigIn,
    Switch,
)
from app.web.access import CurrentUser, Db, TheAssay, TheCondition, ThePlate

api = APIRouter(tags=["Assays"])


@api.get("/assays")
def list_assays(db: Db) -> list[AssayBrief]:
    return [AssayBrief.model_validate(one) for one in db.scalars(select(Assay).order_by(Assay.id))]


@api.post("/assays", status_code=201)
def create_assay(wanted: AssayIn, db: Db, user: CurrentUser) -> AssayOut:
    """Whoever creates an assay follows it."""
    return AssayOut.model_validate(assays.create(db, wanted, wanted.conditions, user))


@api.post("/demo", status_code=202)
def load_demo(db: Db) -> AssayOut:
    """Add a simulated assay with photos."""
    return AssayOut.model_validate(create_demo(db))


@api.get("/assays/{assay_id}")
def read_assay(assay: TheAssay) -> AssayOut:
    return AssayOut.model_validate(assay)


@api.put("/assays/{assay_id}")
def edit_assay(assay: TheAssay, details: AssayDetails, db: Db) -> AssayOut:
    """Fields left out return to their defaults."""
    editing.edit_assay(db, assay, details)
    return AssayOut.model_validate(assay)


@api.put("/assays/{assay_id}/following", status_code=204)
def follow_assay(assay: TheAssay, switch: Switch, db: Db, user: CurrentUser) -> None:
    """Followers are mailed when the advice on a condition changes."""
    assays.set_following(db, assay, user, switch.on)


@api.put("/assays/{assay_id}/archived", status_code=204)
def archive_assay(assay: TheAssay, switch: Switch, db: Db) -> None:
    """An archived assay keeps everything, leaves the home page and sends no mail."""
    editing.archive(db, assay, switch.on)


@api.put("/assays/{assay_id}/rig", status_code=204)
def set_worm_length(assay: TheAssay, rig: RigIn, db: Db) -> None:
    """Count this assay's photos at a measured worm length, and keep it for new assays."""
    assays.save_rig(db, rig)
    editing.set_worm_length(db, assay, rig.worm_length_px)


@api.post("/assays/{assay_id}/conditions", status_code=201)
def add_condition(assay: TheAssay, wanted: ConditionIn, db: Db) -> ConditionOut:
    return ConditionOut.model_validate(assays.add_conditions(db, assay, [wanted])[0])


@api.put("/conditions/{condition_id}")
def edit_condition(condition: TheCondition, details: ConditionDetails, db: Db) -> ConditionOut:
    assays.edit_condition(db, condition, details)
    return ConditionOut.model_validate(condition)


@api.post("/conditions/{condition_id}/plates", status_code=201)
def add_plate(condition: TheCondition, wanted: PlateIn, db: Db) -> PlateOut:
    assays.add_plates(db, condition, [wanted])
    return PlateOut.model_validate(condition.plates[-1])


@api.put("/plates/{plate_id}")
def edit_plate(plate: ThePlate, details: PlateIn, db: Db) -> PlateOut:
    editing.edit_plate(db, plate, details)
    return PlateOut.model_validate(plate)


@api.delete("/plates/{plate_id}", status_code=204)
def remove_plate(plate: ThePlate, db: Db) -> None:
    """Only a plate that never had a count or a photo. A condition goes with its last plate."""
    editing.remove_plate(db, plate)

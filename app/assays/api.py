from fastapi import APIRouter
from sqlalchemy import select

from app.assays import editing, lifecycle, permissions, studies
from app.assays import service as assays
from app.assays.demo import create_demo
from app.assays.models import Assay
from app.assays.pasted import Pasted, read_conditions
from app.assays.schemas import (
    AssayBrief,
    AssayDetails,
    AssayIn,
    AssayOut,
    BlindingIn,
    ConditionDetails,
    ConditionIn,
    ConditionOut,
    DuplicateIn,
    PastedIn,
    PlateIn,
    PlateOut,
    Protocol,
    RigIn,
    StudyIn,
    Switch,
)
from app.web.access import (
    CodedAssay,
    CurrentUser,
    Db,
    PathId,
    TheAssay,
    TheAssayEvenIfFinished,
    TheCondition,
    ThePlate,
)

api = APIRouter(tags=["Assays"])
personal = APIRouter(tags=["Assays"])


@api.get("/assays")
def list_assays(db: Db) -> list[AssayBrief]:
    listed = db.scalars(select(Assay).where(permissions.NOT_DELETED).order_by(Assay.id))
    return [AssayBrief.model_validate(one) for one in listed]


@api.post("/assays", status_code=201)
def create_assay(wanted: AssayIn, db: Db, user: CurrentUser) -> AssayOut:
    """Whoever creates an assay follows it."""
    return AssayOut.model_validate(lifecycle.start(db, wanted, user))


@api.post("/pasted-conditions")
def read_pasted_conditions(pasted: PastedIn) -> Pasted:
    """Read a table of conditions for a new assay. Nothing is stored."""
    return read_conditions(pasted.text)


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


@api.put("/assays/{assay_id}/protocol", status_code=204)
def set_scoring_rules(assay: TheAssay, protocol: Protocol, db: Db) -> None:
    """When plates are due, and which reasons for censoring count as deaths."""
    editing.set_protocol(db, assay, protocol)


@api.put("/assays/{assay_id}/study", status_code=204)
def join_study(assay: TheAssayEvenIfFinished, study: StudyIn, db: Db) -> None:
    studies.assign(db, assay, study.name)


@api.post("/assays/{assay_id}/duplicates", status_code=201)
def duplicate_assay(
    assay: TheAssayEvenIfFinished, wanted: DuplicateIn, db: Db, user: CurrentUser
) -> AssayOut:
    """The same conditions, plates and rules, with no counts."""
    return AssayOut.model_validate(lifecycle.duplicate(db, assay, wanted, user))


@api.put("/assays/{assay_id}/blinding", status_code=204)
def set_blinding(assay: CodedAssay, blinding: BlindingIn, db: Db, user: CurrentUser) -> None:
    """While an assay has a key holder, everyone else sees only its plates' codes."""
    lifecycle.set_key_holder(db, assay, blinding.key_holder_id, user)


@api.put("/assays/{assay_id}/finished", status_code=204)
def finish_assay(assay: TheAssayEvenIfFinished, switch: Switch, db: Db) -> None:
    """A finished assay takes no change until it is unlocked."""
    lifecycle.set_finished(db, assay, switch.on)


@api.delete("/assays/{assay_id}", status_code=204)
def delete_assay(assay: TheAssay, db: Db) -> None:
    """It can be restored."""
    lifecycle.delete(db, assay)


@api.post("/assays/{assay_id}/restoration", status_code=204)
def restore_assay(assay_id: PathId, db: Db) -> None:
    lifecycle.restore(db, assays.load(db, assay_id, for_writing=True))


@personal.put("/assays/{assay_id}/following", status_code=204)
def follow_assay(assay: CodedAssay, switch: Switch, db: Db, user: CurrentUser) -> None:
    """Followers are mailed when the advice on a condition changes."""
    assays.set_following(db, assay, user, switch.on)


@api.put("/assays/{assay_id}/archived", status_code=204)
def archive_assay(assay: TheAssayEvenIfFinished, switch: Switch, db: Db) -> None:
    """An archived assay keeps everything, leaves the home page and sends no mail."""
    lifecycle.set_archived(db, assay, switch.on)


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

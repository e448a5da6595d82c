"""Assays, their conditions and their plates."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Select, delete, select, update
from sqlalchemy.orm import Session, selectinload

from app import limits, names
from app.accounts.models import User
from app.assays import codes
from app.assays.models import Assay, Condition, Follow, Plate, Rig
from app.assays.schemas import AssayDetails, ConditionDetails, ConditionIn, PlateIn, RigIn
from app.audit import service as audit
from app.errors import InputError, NotFoundError, TooLargeError
from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.wording import list_some


def lock(db: Session, assay_id: int) -> None:
    """Make other writers to this assay wait until the commit. Call it before reading."""
    db.execute(
        update(Assay).where(Assay.id == assay_id).values(revision=Assay.revision),
        execution_options={"synchronize_session": False},
    )


def with_plates() -> Select[Assay]:
    return select(Assay).options(selectinload(Assay.conditions).selectinload(Condition.plates))


def load(db: Session, assay_id: int, *, for_writing: bool = False) -> Assay:
    """The assay with its conditions and plates."""
    if for_writing:
        lock(db, assay_id)
        db.expire_all()
    assay = db.scalar(with_plates().where(Assay.id == assay_id))
    if assay is None:
        raise NotFoundError(f"There is no assay number {assay_id}")
    return assay


def assay_id_of_plate(db: Session, plate_id: int) -> int:
    assay_id = db.scalar(select(Condition.assay_id).join(Plate).where(Plate.id == plate_id))
    if assay_id is None:
        raise NotFoundError(f"There is no plate number {plate_id}")
    return assay_id


def ids_of_code(db: Session, code: str) -> tuple[int, int]:
    """Those of the plate and of its assay. The code is taken as a person types it."""
    coded = select(Plate.id, Condition.assay_id).join(Condition)
    found = db.execute(coded.where(Plate.code == codes.as_stored(code))).first()
    if found is None:
        raise NotFoundError("No plate has that code")
    return found[0], found[1]


def load_plate(db: Session, plate_id: int, *, for_writing: bool = False) -> Plate:
    """The plate, with the rest of its assay loaded around it."""
    assay = load(db, assay_id_of_plate(db, plate_id), for_writing=for_writing)
    return assay.plate(plate_id)


def create(
    db: Session, details: AssayDetails, conditions: Sequence[ConditionIn], user: User | None
) -> Assay:
    fields = details.model_dump(include=set(AssayDetails.model_fields))
    assay = Assay(**fields, created_by=user.id if user else None, conditions=[])
    db.add(assay)
    audit.record(db, "created the assay", assay)
    add_conditions(db, assay, conditions)
    if user:
        set_following(db, assay, user, True)
    return assay


def add_conditions(db: Session, assay: Assay, wanted: Sequence[ConditionIn]) -> list[Condition]:
    if len(assay.conditions) + len(wanted) > limits.MAX_CONDITIONS_PER_ASSAY:
        raise TooLargeError(f"An assay holds at most {limits.MAX_CONDITIONS_PER_ASSAY} conditions")
    plates = sum(len(one.plates) for one in wanted)
    _check_room(assay, plates)
    unused_codes = _unused_codes(db, plates)
    added = [Condition(**one.model_dump(exclude={"plates"}), plates=[]) for one in wanted]
    assay.conditions.extend(added)
    check_conditions(assay)
    for condition, one in zip(added, wanted, strict=True):
        _append_plates(condition, one.plates, unused_codes)
    changed(db, assay)
    if added:
        audit.record(db, f"added {list_some([one.name for one in added])}", assay)
    return added


def edit_condition(db: Session, condition: Condition, details: ConditionDetails) -> None:
    if details.is_control:
        for other in condition.assay.conditions:
            other.is_control = other.is_control and other is condition
    audit.assign(db, condition, condition.name, details, condition.assay)
    check_conditions(condition.assay)
    changed(db, condition.assay)


def add_plates(db: Session, condition: Condition, wanted: Sequence[PlateIn]) -> None:
    if condition.halted:
        raise InputError(f"{condition.name} is halted. Undo the halt to add plates")
    _check_room(condition.assay, len(wanted))
    _append_plates(condition, wanted, _unused_codes(db, len(wanted)))
    labels = list_some([one.label for one in wanted])
    audit.record(db, f"added plate {labels} to {condition.name}", condition.assay)
    changed(db, condition.assay)


def _check_room(assay: Assay, more_plates: int) -> None:
    if len(assay.plates) + more_plates > limits.MAX_PLATES_PER_ASSAY:
        raise TooLargeError(f"An assay holds at most {limits.MAX_PLATES_PER_ASSAY:,} plates")


def _unused_codes(db: Session, wanted: int) -> set[str]:
    unused: set[str] = set()
    while len(unused) < wanted:
        drawn = {codes.new_code() for _ in range(wanted - len(unused))}
        unused |= drawn - set(db.scalars(select(Plate.code).where(Plate.code.in_(drawn))))
    return unused


def _append_plates(condition: Condition, wanted: Sequence[PlateIn], unused_codes: set[str]) -> None:
    if len(condition.plates) + len(wanted) > limits.MAX_PLATES_PER_CONDITION:
        raise TooLargeError(f"A condition holds at most {limits.MAX_PLATES_PER_CONDITION} plates")
    condition.plates.extend(
        Plate(label=one.label, code=unused_codes.pop(), worms=one.worms, alive=one.worms)
        for one in wanted
    )
    check_plates(condition)


def check_conditions(assay: Assay) -> None:
    _refuse_repeats((condition.name for condition in assay.conditions), "Two conditions")
    if sum(condition.is_control for condition in assay.conditions) > 1:
        raise InputError("Only one condition can be the control")


def check_plates(condition: Condition) -> None:
    _refuse_repeats((plate.label for plate in condition.plates), f"Two plates of {condition.name}")


def _refuse_repeats(given: Iterable[str], which: str) -> None:
    seen = set()
    for name in given:
        if names.key(name) in seen:
            raise InputError(f'{which} are called "{name}"')
        seen.add(names.key(name))


def changed(db: Session, assay: Assay) -> None:
    """Something that the forecasts rest on has changed. The assay must be locked, or new."""
    db.flush()
    assay.revision += 1
    jobs.enqueue(db, JobKind.FORECAST, assay.id, assay.id)


def any_archived(db: Session) -> bool:
    return (
        db.scalar(select(Assay.id).where(Assay.archived, Assay.deleted_at.is_(None)).limit(1))
        is not None
    )


def is_following(db: Session, assay: Assay, user: User) -> bool:
    return db.get(Follow, (assay.id, user.id)) is not None


def set_following(db: Session, assay: Assay, user: User, following: bool) -> None:
    if following:
        db.merge(Follow(assay_id=assay.id, user_id=user.id))
    else:
        db.execute(delete(Follow).where(Follow.assay_id == assay.id, Follow.user_id == user.id))


def rigs(db: Session) -> list[Rig]:
    return list(db.scalars(select(Rig).order_by(Rig.name)))


def save_rig(db: Session, measured: RigIn) -> None:
    rig = db.scalar(select(Rig).where(Rig.name == measured.name)) or Rig(name=measured.name)
    rig.worm_length_px = measured.worm_length_px
    db.add(rig)

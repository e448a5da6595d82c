"""Halting a condition. It adds no observation, so undoing it restores everything."""

from collections.abc import Iterable

from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays import service as assays
from app.assays.models import Condition
from app.audit import service as audit
from app.captures import service as captures
from app.db import now
from app.errors import ConflictError, InputError
from app.forecasts import service as forecasts
from app.halts.models import Halt
from app.jobs import service as jobs
from app.observations import service as observations
from app.observations.schemas import PlateTally
from app.schemas import Day, Input


class HaltIn(Input):
    day: Day | None = Field(None, description="The day of the final count, if there is one.")
    counts: list[PlateTally] = Field([], description="The final count.")
    revision: int | None = Field(
        None, description="The condition's revision as you saw it. Refused if it has moved on."
    )


def standing(db: Session, conditions: Iterable[Condition]) -> dict[int, Halt]:
    halted = Halt.condition_id.in_([condition.id for condition in conditions if condition.halted])
    found = db.scalars(select(Halt).where(halted, Halt.undone_at.is_(None)))
    return {halt.condition_id: halt for halt in found}


def halt(db: Session, condition: Condition, wanted: HaltIn, user: User) -> None:
    assay = condition.assay
    if condition.halted:
        raise ConflictError(f"{condition.name} is halted already")
    if wanted.revision not in (None, condition.revision):
        raise ConflictError("Counts have changed since you saw the forecast. Look at it again")
    if jobs.pending(db, assay.id, jobs.CHANGES_RESULTS):
        raise ConflictError("The forecast is being brought up to date. Try again in a moment")
    forecast = forecasts.rows(db, [condition]).get(condition.id)
    if wanted.counts:
        if wanted.day is None:
            raise InputError("Give the day of the final count")
        observations.record_visit(db, condition.plates, wanted.day, wanted.counts, user)
    for plate in condition.plates:
        if plate.doubts:
            raise ConflictError(f"{plate.title} has a doubtful count. Settle it first")
    days = [plate.last_day or 0 for plate in condition.included_plates]
    condition.halted_after_day = max(
        days + [one.day for one in captures.held(db, condition.plates)], default=0
    )
    db.add(
        Halt(
            condition_id=condition.id,
            user_id=user.id,
            forecast=forecast.result if forecast else None,
            inputs=forecast.inputs if forecast else None,
            checked_revision=condition.revision,
        )
    )
    audit.record(db, f"halted {condition.name} after day {condition.halted_after_day:g}", assay)
    assays.changed(db, assay)


def undo(db: Session, condition: Condition, user: User) -> None:
    if not condition.halted:
        raise ConflictError(f"{condition.name} is not halted")
    record = standing(db, [condition])[condition.id]
    record.undone_at, record.undone_by = now(), user.id
    condition.halted_after_day = None
    audit.record(db, f"undid the halt of {condition.name}", condition.assay)
    assays.changed(db, condition.assay)

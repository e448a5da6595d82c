"""The whole lab at a glance, in a number of queries that does not grow with it."""

from collections import Counter
from dataclasses import dataclass, field

from sqlalchemy import case, func, or_, select
from sqlalchemy.orm import Session

from app.assays.models import Assay, Condition, Plate
from app.captures.models import AWAITS_REVIEW, Capture, Photo
from app.db import today
from app.forecasts.models import CurrentForecast
from app.forecasts.result import Verdict
from app.jobs.models import Job, JobState


@dataclass(frozen=True)
class ConditionLine:
    id: int
    name: str
    state: str
    alive: int
    plates_due: int


@dataclass
class AssayLine:
    assay: Assay
    conditions: list[ConditionLine] = field(default_factory=list)
    to_look_at: int = 0

    @property
    def running(self) -> bool:
        return any(condition.alive for condition in self.conditions)

    @property
    def plates_due(self) -> int:
        return sum(condition.plates_due for condition in self.conditions)

    @property
    def ready(self) -> list[ConditionLine]:
        return [condition for condition in self.conditions if condition.state == Verdict.HALT]


def condition_state(halted: bool, verdict: Verdict | None, has_counts: bool) -> str:
    """The key of the badge that a condition wears on every page."""
    if halted:
        return "halted"
    if verdict:
        return verdict.value
    return "updating" if has_counts else "empty"


def overview(db: Session, *, archived: bool) -> list[AssayLine]:
    """Newest first."""
    shown = Assay.archived == archived
    assays = db.scalars(select(Assay).where(shown).order_by(Assay.id.desc()))
    lines = {assay.id: AssayLine(assay) for assay in assays}
    is_due = (Plate.alive > 0) & (func.coalesce(Plate.due_on, Assay.start_date) <= today())
    rows = db.execute(
        select(
            Condition.assay_id,
            Condition.id,
            Condition.name,
            Condition.halted_after_day.is_not(None),
            CurrentForecast.verdict,
            func.sum(Plate.alive),
            func.sum(case((is_due, 1), else_=0)),
            func.sum(Plate.doubts),
            func.count(Plate.last_day),
        )
        .join(Assay, Assay.id == Condition.assay_id)
        .join(Plate, Plate.condition_id == Condition.id)
        .outerjoin(CurrentForecast, CurrentForecast.condition_id == Condition.id)
        .where(Assay.id <= max(lines, default=0), shown)
        .group_by(Condition.id, CurrentForecast.verdict)
        .order_by(Condition.id)
    )
    for assay_id, condition_id, name, halted, verdict, alive, due, doubts, counted in rows:
        line = lines[assay_id]
        is_current = line.assay.revision == line.assay.forecast_revision
        state = condition_state(halted, verdict if is_current else None, counted > 0)
        alive, due = (0, 0) if halted else (alive, due)
        line.conditions.append(ConditionLine(condition_id, name, state, alive, due))
        line.to_look_at += doubts
    for assay_id, waiting in _waiting_on_a_person(db).items():
        if assay_id in lines:
            lines[assay_id].to_look_at += waiting
    return list(lines.values())


def _waiting_on_a_person(db: Session) -> Counter[int]:
    held = select(Condition.assay_id).join(Plate).join(Capture).where(AWAITS_REVIEW)
    unfiled = select(Photo.assay_id).where(~or_(Photo.filed, Photo.discarded))
    failed = select(Job.assay_id).where(Job.state == JobState.FAILED)
    return Counter(db.scalars(held.union_all(unfiled, failed)))

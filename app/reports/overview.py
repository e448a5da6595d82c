"""The whole lab at a glance, in a number of queries that does not grow with it."""

from collections import Counter
from dataclasses import dataclass, field

from sqlalchemy import case, func, or_, select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays import permissions
from app.assays.models import Assay, Condition, Plate
from app.assays.schedule import IS_RUNNING, is_due
from app.captures.models import AWAITS_REVIEW, Capture, Photo
from app.captures.review import REACHES_RESULTS
from app.forecasts.models import CurrentForecast
from app.forecasts.result import Verdict
from app.jobs.models import Job, JobState

ASSAYS_PER_PAGE = 40
IS_CURRENT = Assay.revision == Assay.forecast_revision


@dataclass(frozen=True)
class ConditionLine:
    id: int
    name: str
    state: str
    alive: int


@dataclass(frozen=True)
class AssayLine:
    assay: Assay
    running: bool
    conditions: list[ConditionLine] = field(default_factory=list)  # none for a blinded scorer


@dataclass(frozen=True)
class Overview:
    """Newest first. The lists of work cover the whole lab, and `lines` one page of it."""

    due: list[tuple[int, str, int]]  # an assay's id and name, and how many
    to_look_at: list[tuple[int, str, int]]
    ready: list[tuple[int, str, str]]  # a condition's id and name, and its assay's name
    lines: list[AssayLine]
    has_more: bool


def condition_state(halted: bool, verdict: Verdict | None, has_counts: bool) -> str:
    """The key of the badge that a condition wears on every page."""
    if halted:
        return "halted"
    if verdict:
        return verdict.value
    return "updating" if has_counts else "empty"


def overview(db: Session, user: User, *, archived: bool, page: int) -> Overview:
    shown = (Assay.archived == archived) & permissions.NOT_DELETED
    listed = db.execute(
        select(Assay.id, Assay.name, permissions.not_blinded(user))
        .where(shown)
        .order_by(Assay.id.desc())
    ).all()
    running = select(Assay.id, func.sum(case((is_due(), 1), else_=0)))
    running = running.select_from(Assay).join(Condition).join(Plate)
    due = dict(db.execute(running.where(shown, IS_RUNNING).group_by(Assay.id)).all())
    waiting = _waiting_on_a_person(db)
    ready = db.execute(
        select(Condition.id, Condition.name, Assay.name)
        .select_from(Assay)
        .join(Condition)
        .join(CurrentForecast)
        .where(shown, permissions.not_blinded(user), IS_CURRENT)
        .where(CurrentForecast.verdict == Verdict.HALT, Condition.halted_after_day.is_(None))
        .order_by(Condition.id.desc())
    )
    running_first = sorted((id_ for id_, _, _ in listed), key=lambda id_: id_ not in due)
    ids = running_first[(page - 1) * ASSAYS_PER_PAGE :][:ASSAYS_PER_PAGE]
    return Overview(
        due=[(id_, name, due[id_]) for id_, name, _ in listed if due.get(id_)],
        to_look_at=[
            (id_, name, waiting[id_]) for id_, name, sees in listed if sees and waiting[id_]
        ],
        ready=[(id_, name, assay_name) for id_, name, assay_name in ready],
        lines=_lines(db, user, {id_: id_ in due for id_ in ids}),
        has_more=len(listed) > page * ASSAYS_PER_PAGE,
    )


def _lines(db: Session, user: User, running: dict[int, bool]) -> list[AssayLine]:
    assays = db.scalars(select(Assay).where(Assay.id.in_(running)).order_by(Assay.id.desc()))
    lines = {assay.id: AssayLine(assay, running[assay.id]) for assay in assays}
    rows = db.execute(
        select(
            Condition.assay_id,
            Condition.id,
            Condition.name,
            Condition.halted_after_day.is_not(None),
            CurrentForecast.verdict,
            func.sum(Plate.alive),
            func.count(case((~Plate.excluded, Plate.last_day))),
        )
        .join(Assay, Assay.id == Condition.assay_id)
        .join(Plate, Plate.condition_id == Condition.id)
        .outerjoin(CurrentForecast, (CurrentForecast.condition_id == Condition.id) & IS_CURRENT)
        .where(Assay.id.in_(lines), permissions.not_blinded(user))
        .group_by(Condition.id, CurrentForecast.verdict)
        .order_by(Condition.id)
    )
    for assay_id, condition_id, name, halted, verdict, alive, counted in rows:
        state = condition_state(halted, verdict, counted > 0)
        line = ConditionLine(condition_id, name, state, 0 if halted else alive)
        lines[assay_id].conditions.append(line)
    return list(lines.values())


def _waiting_on_a_person(db: Session) -> Counter[int]:
    plates = select(Condition.assay_id).select_from(Condition).join(Plate)
    held = plates.join(Capture).where(AWAITS_REVIEW, REACHES_RESULTS)
    unfiled = select(Photo.assay_id).where(~or_(Photo.filed, Photo.discarded))
    failed = select(Job.assay_id).where(Job.state == JobState.FAILED)
    waiting = Counter(db.scalars(held.union_all(unfiled, failed)))
    for assay_id, doubts in db.execute(plates.add_columns(Plate.doubts).where(Plate.doubts > 0)):
        waiting[assay_id] += doubts
    return waiting

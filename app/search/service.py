"""Finding assays across the lab."""

from collections import defaultdict
from datetime import date
from typing import Annotated

from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, and_, false, or_, select, true, union
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.accounts.models import User
from app.assays import permissions
from app.assays.models import Assay, Condition, Plate, Study
from app.captures.models import Photo
from app.observations.models import Observation
from app.schemas import Blankable, Id, Input, Output, Text

PAGE_LENGTH = 50
MOST_WORDS = 10


class Search(Input):
    q: Text = Field("", description="Words in the name of the assay, its study or a condition.")
    strain: Text = ""
    compound: Text = Field("", description="Found in a condition's treatment or name.")
    person: Annotated[Id | None, Blankable] = Field(
        None, description="The id of someone who created, counted or photographed it."
    )
    since: Annotated[date | None, Blankable] = Field(None, description="The earliest day 0.")
    until: Annotated[date | None, Blankable] = Field(None, description="The latest day 0.")
    page: int = Field(1, ge=1, le=10_000)


class FoundCondition(Output):
    id: int
    name: str
    strain: str
    treatment: str


class FoundAssay(BaseModel):
    id: int
    name: str
    start_date: date
    archived: bool
    simulated: bool
    conditions: list[FoundCondition] = Field(description="Those that match; none if blind to you.")


def find(db: Session, search: Search, user: User) -> list[FoundAssay]:
    """Newest first. A blind assay is never found by what its conditions hold."""
    words = search.q.split()[:MOST_WORDS]
    in_assay = [or_(_has(Assay.name, word), _has(Study.name, word)) for word in words]
    described = (Condition.name, Condition.strain, Condition.treatment)
    wanted = [
        or_(named, *(_has(column, word) for column in described))
        for word, named in zip(words, in_assay, strict=True)
    ]
    # An imported table often has everything in the condition's name.
    if search.strain:
        wanted.append(
            or_(_has(Condition.strain, search.strain), _has(Condition.name, search.strain))
        )
    if search.compound:
        treated = (Condition.treatment, Condition.name)
        wanted.append(or_(*(_has(column, search.compound) for column in treated)))
    matches = and_(permissions.open_to(user), *wanted)
    by_name_alone = and_(false() if search.strain or search.compound else true(), *in_assay)
    query = (
        select(Assay.id)
        .join(Condition)
        .outerjoin(Study)
        .where(permissions.NOT_DELETED, or_(matches, by_name_alone), *_limits(search))
        .group_by(Assay.id)
        .order_by(Assay.start_date.desc(), Assay.id.desc())
    )
    ids = db.scalars(query.limit(PAGE_LENGTH).offset((search.page - 1) * PAGE_LENGTH)).all()
    conditions = defaultdict(list)
    for row in db.execute(
        select(Condition.assay_id, Condition.id, *described)
        .join(Assay)
        .outerjoin(Study)
        .where(Assay.id.in_(ids), matches)
        .order_by(Condition.id)
    ):
        conditions[row.assay_id].append(FoundCondition.model_validate(row))
    found = {assay.id: assay for assay in db.scalars(select(Assay).where(Assay.id.in_(ids)))}
    return [
        FoundAssay(
            id=assay.id,
            name=assay.name,
            start_date=assay.start_date,
            archived=assay.archived,
            simulated=assay.simulated,
            conditions=conditions[assay.id],
        )
        for assay in map(found.__getitem__, ids)
    ]


def _has(column: InstrumentedAttribute[str], text: str) -> ColumnElement[bool]:
    return column.icontains(text, autoescape=True)


def _limits(search: Search) -> list[ColumnElement[bool]]:
    limits = []
    if search.since:
        limits.append(Assay.start_date >= search.since)
    if search.until:
        limits.append(Assay.start_date <= search.until)
    if search.person:
        counted = Plate.id.in_(select(Observation.plate_id).filter_by(user_id=search.person))
        worked_on = union(
            select(Condition.assay_id).join(Plate).where(counted).correlate(None),
            select(Photo.assay_id).filter_by(uploaded_by=search.person),
        )
        limits.append(or_(Assay.created_by == search.person, Assay.id.in_(worked_on)))
    return limits

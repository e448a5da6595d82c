"""Plates as a scorer sees them: by code, and in a blind assay with nothing else."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.accounts import people
from app.accounts.models import User
from app.assays.models import Assay, Plate
from app.assays.permissions import is_blinded
from app.assays.schedule import is_scoring_day
from app.notes import service as notes
from app.observations import standing
from app.observations.schemas import DoubtOut
from app.schemas import Output, ShownDay
from app.survival.ledger import Method

PLATES_PER_PAGE = 100


class EntryOut(BaseModel):
    id: int = Field(description="Send it as `replaces` to change this count.")
    day: ShownDay
    alive: int | None
    dead: int | None
    censored: int | None
    censored_by_reason: dict[str, int]
    by: str


class BookedVisit(Output):
    day: ShownDay
    dead: int
    censored: int
    alive: int
    method: Method


class NoteOut(BaseModel):
    id: int
    day: ShownDay | None
    text: str
    by: str


class BenchPlate(BaseModel):
    code: str
    title: str
    start: int
    closed: str | None = Field(description="Why it takes no count after `last_open_day`.")
    last_open_day: float | None
    entries: list[EntryOut] = Field(description="The typed counts that stand.")
    visits: list[BookedVisit] = Field(description="What was booked from them and from photos.")
    doubts: list[DoubtOut]
    transfers: list[int]
    notes: list[NoteOut]


class Bench(BaseModel):
    id: int
    name: str
    start_date: date
    today: int
    blind: bool
    scoring_days: list[int] = Field(description="Those planned, up to today.")
    page: int
    pages: int
    plates: list[BenchPlate]


def in_bench_order(assay: Assay) -> list[Plate]:
    return sorted(assay.plates, key=lambda plate: plate.code) if assay.blind else assay.plates


def page_of(plate: Plate) -> int:
    return in_bench_order(plate.condition.assay).index(plate) // PLATES_PER_PAGE + 1


def bench(db: Session, assay: Assay, user: User, page: int) -> Bench:
    plates = in_bench_order(assay)
    pages = math.ceil(len(plates) / PLATES_PER_PAGE)
    page = min(page, pages)
    return Bench(
        id=assay.id,
        name=assay.name,
        start_date=assay.start_date,
        today=assay.day_to_count,
        blind=assay.blind,
        scoring_days=[day for day in range(assay.day_to_count + 1) if is_scoring_day(assay, day)],
        page=page,
        pages=pages,
        plates=describe(db, plates[(page - 1) * PLATES_PER_PAGE :][:PLATES_PER_PAGE], user),
    )


def describe(db: Session, plates: Sequence[Plate], user: User) -> list[BenchPlate]:
    """The plates must be of one assay."""
    assay = plates[0].condition.assay
    ledgers, names = standing.ledgers(db, plates), people.names(db)
    transfers = notes.transfer_days(db, list(ledgers))
    noted = notes.readable(db, assay, user)
    entries = defaultdict(list)
    for (plate_id, day), row in sorted(standing.typed(db, plates).items()):
        entries[plate_id].append(
            EntryOut(
                id=row.id,
                day=day,
                alive=row.alive,
                dead=row.dead,
                censored=row.censored,
                censored_by_reason=row.censored_by_reason or {},
                by=names.get(row.user_id, "the demo"),
            )
        )
    described = []
    for plate in plates:
        ledger = ledgers[plate.id]
        closed, last_open_day = _closing(plate, is_blinded(assay, user))
        described.append(
            BenchPlate(
                code=plate.code,
                title=plate.bench_title,
                start=ledger.start,
                closed=closed,
                last_open_day=last_open_day,
                entries=entries[plate.id],
                visits=list(map(BookedVisit.model_validate, ledger.visits)),
                doubts=list(map(DoubtOut.model_validate, ledger.doubts)),
                transfers=transfers[plate.id],
                notes=[
                    NoteOut(id=note.id, day=note.day, text=note.text, by=author)
                    for note, author in noted[plate.id]
                ],
            )
        )
    return described


def _closing(plate: Plate, blinded: bool) -> tuple[str | None, float | None]:
    """The reason for a loss is free text, which could name the condition."""
    why = "" if blinded else f": {plate.loss_reason}"
    endings = []
    if plate.excluded:
        endings.append((-1.0, f"Excluded{why}"))
    if (day := plate.censored_from_day) is not None:
        endings.append((math.nextafter(day, -1), f"Censored from day {day:g}{why}"))
    if (day := plate.condition.halted_after_day) is not None:
        endings.append((day, f"Halted after day {day:g}"))
    last_open_day, closed = min(endings) if endings else (None, None)
    return closed, last_open_day

"""Reading counts: those that stand for each plate, and the ledgers that follow from them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays.models import Plate
from app.observations.models import Observation
from app.survival.ledger import CensorReason, Count, Method, PlateCounts, PlateLedger


def counts(db: Session, plates: Sequence[Plate]) -> dict[int, PlateCounts]:
    """By plate id."""
    db.flush()
    rows = db.connection().execute(
        select(
            Observation.plate_id,
            Observation.retracted,
            Observation.censored_by_reason,
            Observation.day,
            Observation.alive,
            Observation.dead,
            Observation.censored,
            Observation.method,
            Observation.confirmed,
            Observation.missing,
            Observation.after_transfer,
            Observation.by_camera,
            Observation.vanished,
        )
        .where(Observation.plate_id.in_([plate.id for plate in plates]))
        .order_by(Observation.id)
    )
    latest: dict[int, dict[tuple[float, Method], Count | None]] = defaultdict(dict)
    fields: list[Any]
    for plate_id, retracted, by_reason, *fields in rows.all():
        if by_reason:
            fields.append(tuple(sorted((CensorReason(r), n) for r, n in by_reason.items() if n)))
        count = Count(*fields)
        latest[plate_id][count.day, count.method] = None if retracted else count
    return {
        plate.id: PlateCounts(
            plate.label,
            plate.worms,
            [count for count in latest[plate.id].values() if count],
            plate.condition.assay.lost_as_dead,
            tuple(map(CensorReason, plate.condition.assay.dead_reasons)),
            plate.censored_from_day,
        )
        for plate in plates
    }


def ledgers(db: Session, plates: Sequence[Plate]) -> dict[int, PlateLedger]:
    """By plate id, as if no condition were halted."""
    return {plate_id: plate.ledger() for plate_id, plate in counts(db, plates).items()}


def reported(plate: Plate, plate_counts: PlateCounts) -> PlateLedger:
    """The ledger as results use it: a halt censors the survivors."""
    ledger = plate_counts.ledger()
    return ledger.halted() if plate.condition.halted else ledger


def typed(
    db: Session, plates: Sequence[Plate], day: float | None = None
) -> dict[tuple[int, float], Observation]:
    """By plate id and day, the typed rows that stand."""
    query = select(Observation).filter_by(method=Method.HAND).order_by(Observation.id)
    query = query.where(Observation.plate_id.in_([plate.id for plate in plates]))
    rows = db.scalars(query if day is None else query.filter_by(day=day))
    latest = {(row.plate_id, row.day): row for row in rows}
    return {place: row for place, row in latest.items() if not row.retracted}


@dataclass(frozen=True)
class SheetLine:
    before: PlateLedger
    typed: Observation | None  # what already stands for the day
    photographed: bool


def sheet(db: Session, plates: Sequence[Plate], day: float) -> dict[int, SheetLine]:
    """What a person needs beside each plate to count it on a day."""
    that_day = typed(db, plates, day)
    return {
        plate_id: SheetLine(
            plate.ledger(math.nextafter(day, -1)),
            that_day.get((plate_id, day)),
            any(count.method is Method.PHOTO for count in plate.counts),
        )
        for plate_id, plate in counts(db, plates).items()
    }


def history(db: Session, plate: Plate) -> list[tuple[Observation, str | None]]:
    """Everything that people entered for a plate, newest first, each with their name."""
    rows = db.execute(
        select(Observation, User.name)
        .outerjoin(User)
        .where(Observation.plate_id == plate.id, Observation.method == Method.HAND)
        .order_by(Observation.id.desc())
    )
    return [(observation, name) for observation, name in rows]

"""Recording counts, and the ledgers that follow from them. Writers hold the assay's lock."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from statistics import median_low
from typing import Any

from sqlalchemy import exists, insert, select, update
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays import service as assays
from app.assays.models import Plate
from app.captures.models import Capture
from app.errors import ConflictError, InputError, NotFoundError
from app.observations.models import Observation
from app.observations.schemas import PlateTally, Tally
from app.survival.ledger import Count, Method, PlateCounts, PlateLedger

VISITS_THAT_SET_THE_PACE = 6
TYPED_FIELDS = ("day", "alive", "dead", "censored", "confirmed")


def standing(db: Session, plates: Sequence[Plate]) -> dict[int, PlateCounts]:
    """The counts that stand for each plate, by its id."""
    rows = db.execute(
        select(
            Observation.plate_id,
            Observation.retracted,
            Observation.day,
            Observation.alive,
            Observation.dead,
            Observation.censored,
            Observation.method,
            Observation.confirmed,
            Observation.missing,
            Observation.after_transfer,
        )
        .where(Observation.plate_id.in_([plate.id for plate in plates]))
        .order_by(Observation.id)
    )
    latest: dict[int, dict[tuple[float, Method], Count | None]] = defaultdict(dict)
    fields: list[Any]
    for plate_id, retracted, *fields in rows:
        count = Count(*fields)
        latest[plate_id][count.day, count.method] = None if retracted else count
    return {
        plate.id: PlateCounts(
            plate.label,
            plate.worms,
            [count for count in latest[plate.id].values() if count],
            plate.condition.assay.lost_as_dead,
        )
        for plate in plates
    }


def ledgers(db: Session, plates: Sequence[Plate]) -> dict[int, PlateLedger]:
    return {plate_id: counts.ledger() for plate_id, counts in standing(db, plates).items()}


@dataclass(frozen=True)
class SheetLine:
    before: PlateLedger
    typed: Observation | None  # what already stands for the day
    photographed: bool


def sheet(db: Session, plates: Sequence[Plate], day: float) -> dict[int, SheetLine]:
    """What a person needs beside each plate to count it on a day."""
    counts = standing(db, plates)
    typed = _typed_on(db, list(counts), day)
    return {
        plate_id: SheetLine(
            plate.ledger(math.nextafter(day, -1)),
            typed.get(plate_id),
            any(count.method is Method.PHOTO for count in plate.counts),
        )
        for plate_id, plate in counts.items()
    }


def _typed_on(db: Session, plate_ids: Sequence[int], day: float) -> dict[int, Observation | None]:
    that_day = select(Observation).filter_by(day=day, method=Method.HAND).order_by(Observation.id)
    rows = db.scalars(that_day.where(Observation.plate_id.in_(plate_ids)))
    return {row.plate_id: None if row.retracted else row for row in rows}


def history(db: Session, plate: Plate) -> list[tuple[Observation, str | None]]:
    """Everything that people entered for a plate, newest first, each with their name."""
    rows = db.execute(
        select(Observation, User.name)
        .outerjoin(User)
        .where(Observation.plate_id == plate.id, Observation.method == Method.HAND)
        .order_by(Observation.id.desc())
    )
    return [(observation, name) for observation, name in rows]


def record(
    db: Session, day: float, tallies: Mapping[Plate, Tally], scored_by: User
) -> dict[int, PlateLedger]:
    """Store one day's counts by hand, all or none. A second count of a day replaces the first."""
    rows = [
        {
            **tally.model_dump(include=set(Tally.model_fields)),
            "plate_id": plate.id,
            "day": day,
            "method": Method.HAND,
            "user_id": scored_by.id,
        }
        for plate, tally in tallies.items()
    ]
    return _store_hand_counts(db, list(tallies), rows)


def record_visit(
    db: Session, among: Sequence[Plate], day: float, tallies: Sequence[PlateTally], scored_by: User
) -> dict[int, PlateLedger]:
    plates = {plate.id: plate for plate in among}
    by_plate: dict[Plate, PlateTally] = {}
    for tally in tallies:
        if tally.plate_id not in plates:
            raise InputError(f"Plate number {tally.plate_id} does not belong here")
        if by_plate.setdefault(plates[tally.plate_id], tally) is not tally:
            raise InputError(f"{plates[tally.plate_id].title} is given twice")
    for plate_id, stands in _typed_on(db, [tally.plate_id for tally in tallies], day).items():
        if stands and by_plate[plates[plate_id]].replaces not in (None, stands.id):
            raise ConflictError(
                f"{plates[plate_id].title} already has a count for day {day:g} that this form "
                f"does not show ({stands.numbers}). Open that day again to change it"
            )
    return record(db, day, by_plate, scored_by)


def record_many(
    db: Session,
    counts: Mapping[Plate, Iterable[Count]],
    user_id: int | None,
    import_id: int | None = None,
) -> None:
    rows = [
        {field: getattr(count, field) for field in TYPED_FIELDS}
        | {"plate_id": plate.id, "method": Method.HAND, "user_id": user_id, "import_id": import_id}
        for plate, plate_counts in counts.items()
        for count in plate_counts
    ]
    _store_hand_counts(db, list(counts), rows)


def _store_hand_counts(
    db: Session, plates: Sequence[Plate], rows: list[dict[str, Any]]
) -> dict[int, PlateLedger]:
    if not rows:
        return {}
    by_id = {plate.id: plate for plate in plates}
    stood = {(id_, count) for id_, plate in standing(db, plates).items() for count in plate.counts}
    for row in rows:
        refuse_after_halt(by_id[row["plate_id"]], row["day"])
    changed = any(
        (row["plate_id"], Count(**{field: row[field] for field in TYPED_FIELDS})) not in stood
        for row in rows
    )
    db.execute(insert(Observation), rows, execution_options={"render_nulls": True})
    settled = refresh(db, plates, counts_changed=changed)
    entered = {(row["plate_id"], row["day"]) for row in rows if row["alive"] is None}
    for plate_id, ledger in settled.items():
        for doubt in ledger.doubts:
            if (plate_id, doubt.day) in entered:
                raise InputError(f"{by_id[plate_id].title}, day {doubt.day:g}: {doubt.reason}")
    return settled


def refuse_after_halt(plate: Plate, day: float) -> None:
    """Earlier days stay open to correction."""
    last_day = plate.condition.halted_after_day
    if last_day is not None and day > last_day:
        raise ConflictError(f"{plate.condition.name} is halted. Undo the halt to add day {day:g}")


def confirm(db: Session, plate: Plate, day: float, user: User) -> None:
    record_many(db, {plate: [replace(_hand_count(db, plate, day), confirmed=True)]}, user.id)


def retract(db: Session, plate: Plate, day: float, user: User) -> None:
    _hand_count(db, plate, day)
    db.add(
        Observation(plate_id=plate.id, day=day, method=Method.HAND, retracted=True, user_id=user.id)
    )
    refresh(db, [plate])


def _hand_count(db: Session, plate: Plate, day: float) -> Count:
    for count in standing(db, [plate])[plate.id].counts:
        if (count.day, count.method) == (day, Method.HAND):
            return count
    raise NotFoundError(f"{plate.title} has no typed count on day {day:g}")


def replace_photo_counts(db: Session, plate: Plate, counts: Sequence[Count]) -> None:
    """Append only what differs from the photo counts that stand."""
    stood = standing(db, [plate])[plate.id].counts
    old = {count.day: count for count in stood if count.method is Method.PHOTO}
    news = [count for count in counts if old.pop(count.day, None) != count]
    db.add_all(Observation(plate_id=plate.id, **asdict(count)) for count in news)
    db.add_all(
        Observation(plate_id=plate.id, day=day, method=Method.PHOTO, retracted=True) for day in old
    )
    refresh(db, [plate], counts_changed=bool(news or old))


def refresh(
    db: Session, plates: Sequence[Plate], *, counts_changed: bool = True
) -> dict[int, PlateLedger]:
    """Bring everything derived from the counts of these plates, all of one assay, up to date."""
    db.flush()
    counted = standing(db, plates)
    settled = {plate_id: counts.ledger() for plate_id, counts in counted.items()}
    for plate in plates:
        ledger = settled[plate.id]
        plate.alive, plate.doubts = ledger.alive, len(ledger.doubts)
        plate.last_day = ledger.last_day if ledger.visits else None
        days = [count.day for count in counted[plate.id].counts]
        plate.due_on = plate.condition.assay.date_of(_next_visit_day(days)) if days else None
    _mark_overruled_captures(db, counted)
    if counts_changed:
        for condition in {plate.condition for plate in plates}:
            condition.revision += 1
    if plates:
        assays.changed(db, plates[0].condition.assay)
    return settled


def _next_visit_day(days: Iterable[float]) -> float:
    """The last visit plus the plate's usual gap."""
    recent = sorted(set(map(int, days)))[-VISITS_THAT_SET_THE_PACE:]
    gaps = [later - earlier for earlier, later in pairwise(recent)]
    return recent[-1] + median_low(gaps or [1])


def _mark_overruled_captures(db: Session, counted: Mapping[int, PlateCounts]) -> None:
    photographed = db.scalars(
        select(Plate.id).where(Plate.id.in_(counted), exists().where(Capture.plate_id == Plate.id))
    )
    for plate_id in photographed.all():
        typed = [
            count.day
            for count in counted[plate_id].counts
            if count.method is Method.HAND and (count.alive, count.dead) != (None, None)
        ]
        db.execute(
            update(Capture)
            .where(Capture.plate_id == plate_id)
            .values(overruled=Capture.day.in_([int(day) for day in typed if day == int(day)])),
            execution_options={"synchronize_session": "fetch"},
        )

"""Recording counts. Writers hold the assay's lock."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import islice

from sqlalchemy import exists, insert, select, update
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays import service as assays
from app.assays.models import Plate
from app.assays.permissions import scores_blind
from app.assays.schedule import next_visit_day
from app.audit import service as audit
from app.captures.models import Capture
from app.db import now
from app.errors import ConflictError, InputError, NotFoundError
from app.observations import standing
from app.observations.models import Observation
from app.observations.schemas import PlateTally, Tally
from app.survival.ledger import Count, Method, PlateCounts, PlateLedger
from app.wording import list_some

ROWS_AT_ONCE = 5000


def record(
    db: Session, day: float, tallies: Mapping[Plate, Tally], scored_by: User
) -> dict[int, PlateLedger]:
    """Store one day's counts by hand, all or none. A second count of a day replaces the first."""
    if not tallies:
        return {}
    stood = standing.typed(db, list(tallies), day)
    for plate, tally in tallies.items():
        _refuse_unseen(db, plate, stood.get((plate.id, day)), tally.replaces)
    assay = next(iter(tallies)).condition.assay
    counts = {plate: [tally.count(day)] for plate, tally in tallies.items()}
    ledgers = record_many(db, counts, scored_by.id, blind=scores_blind(assay, scored_by))
    verb = "corrected" if stood else "counted"
    audit.record(db, f"{verb} day {day:g} of {list_some([one.title for one in tallies])}", assay)
    return ledgers


def _refuse_unseen(db: Session, plate: Plate, stands: Observation | None, seen: int | None) -> None:
    if stands and seen not in (None, stands.id):
        by = f" by {db.get_one(User, stands.user_id).name}" if stands.user_id else ""
        raise ConflictError(
            f"{plate.bench_title} already has a count for day {stands.day:g}{by} that this form "
            f"does not show ({stands.numbers}). Open that day again to change it"
        )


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
    return record(db, day, by_plate, scored_by)


def record_many(
    db: Session,
    counts: Mapping[Plate, Iterable[Count]],
    user_id: int | None,
    import_id: int | None = None,
    *,
    blind: bool = False,
) -> dict[int, PlateLedger]:
    """Store typed counts of any days, all or none."""
    entries = [(plate, count) for plate, plate_counts in counts.items() for count in plate_counts]
    if not entries:
        return {}
    for plate, count in entries:
        refuse_past_the_end(plate, count.day)
    before = standing.counts(db, list(counts))
    stood = {(plate_id, count) for plate_id, plate in before.items() for count in plate.counts}
    changed = any((plate.id, count) not in stood for plate, count in entries)
    origin = {"method": Method.HAND, "user_id": user_id, "import_id": import_id, "blind": blind}
    rows = (
        {
            "plate_id": plate.id,
            "day": count.day,
            "alive": count.alive,
            "dead": count.dead,
            "censored": count.censored,
            "censored_by_reason": dict(count.reasons) or None,
            "confirmed": count.confirmed,
            "by_camera": count.by_camera,
            "vanished": count.vanished,
        }
        for plate, count in entries
    )
    adding = insert(Observation).values(created_at=now(), **origin)
    while batch := list(islice(rows, ROWS_AT_ONCE)):
        db.connection().execute(adding, batch)
    settled = refresh(db, list(counts), counts_changed=changed)
    losses_only = {(plate.id, count.day) for plate, count in entries if count.alive is None}
    for plate in counts:
        for doubt in settled[plate.id].doubts:
            if (plate.id, doubt.day) in losses_only:
                raise InputError(f"{plate.bench_title}, day {doubt.day:g}: {doubt.reason}")
    return settled


def refuse_past_the_end(plate: Plate, day: float) -> None:
    """After a halt or the loss of the plate, earlier days stay open to correction."""
    condition = plate.condition
    if condition.halted_after_day is not None and day > condition.halted_after_day:
        halted = plate.bench_title if condition.assay.blind else condition.name
        raise ConflictError(f"{halted} is halted. Undo the halt to add day {day:g}")
    if not plate.counts_on(day):
        state = "excluded" if plate.excluded else f"censored from day {plate.censored_from_day:g}"
        raise ConflictError(f"{plate.bench_title} is {state}. Undo that to add day {day:g}")


def confirm(db: Session, plate: Plate, day: float, user: User) -> None:
    assay, count = plate.condition.assay, replace(_hand_count(db, plate, day), confirmed=True)
    record_many(db, {plate: [count]}, user.id, blind=scores_blind(assay, user))
    audit.record(db, f"confirmed day {day:g} of {plate.title}", assay)


def retract(db: Session, plate: Plate, day: float, user: User, seen: int | None = None) -> None:
    _hand_count(db, plate, day)
    _refuse_unseen(db, plate, standing.typed(db, [plate], day)[plate.id, day], seen)
    db.add(_retraction(plate, day, user))
    refresh(db, [plate])
    audit.record(db, f"removed day {day:g} of {plate.title}", plate.condition.assay)


def move_visit(
    db: Session, plates: Sequence[Plate], day: float, to_day: float, user: User
) -> list[Plate]:
    """Give a day's typed counts, each still by whoever made it, to another. Returns the plates."""
    moved = standing.typed(db, plates, day)
    plates = [plate for plate in plates if (plate.id, day) in moved]
    if not plates:
        raise NotFoundError(f"No plate has a typed count on day {day:g}")
    taken = standing.typed(db, plates, to_day)
    by_origin: dict[tuple[int | None, int | None, bool], dict[Plate, list[Count]]] = {}
    for plate in plates:
        if (plate.id, to_day) in taken:
            raise ConflictError(f"{plate.bench_title} already has a count for day {to_day:g}")
        row, count = moved[plate.id, day], replace(_hand_count(db, plate, day), day=to_day)
        by_origin.setdefault((row.user_id, row.import_id, row.blind), {})[plate] = [count]
    db.add_all(_retraction(plate, day, user) for plate in plates)
    for (user_id, import_id, blind), counts in by_origin.items():
        record_many(db, counts, user_id, import_id, blind=blind)
    audit.record(db, f"moved the counts of day {day:g} to {to_day:g}", plates[0].condition.assay)
    return plates


def _retraction(plate: Plate, day: float, user: User) -> Observation:
    return Observation(
        plate_id=plate.id, day=day, method=Method.HAND, retracted=True, user_id=user.id
    )


def _hand_count(db: Session, plate: Plate, day: float) -> Count:
    for count in standing.counts(db, [plate])[plate.id].counts:
        if (count.day, count.method) == (day, Method.HAND):
            return count
    raise NotFoundError(f"{plate.bench_title} has no typed count on day {day:g}")


def replace_photo_counts(db: Session, plate: Plate, counts: Sequence[Count]) -> None:
    """Append only what differs from the photo counts that stand."""
    stood = standing.counts(db, [plate])[plate.id].counts
    old = {count.day: count for count in stood if count.method is Method.PHOTO}
    news = [count for count in counts if old.pop(count.day, None) != count]
    for fields in map(asdict, news):
        del fields["reasons"]  # a photo gives none
        db.add(Observation(plate_id=plate.id, **fields))
    db.add_all(
        Observation(plate_id=plate.id, day=day, method=Method.PHOTO, retracted=True) for day in old
    )
    refresh(db, [plate], counts_changed=bool(news or old))


def refresh(
    db: Session, plates: Sequence[Plate], *, counts_changed: bool = True
) -> dict[int, PlateLedger]:
    """Bring everything derived from the counts of these plates, all of one assay, up to date."""
    db.flush()
    counted = standing.counts(db, plates)
    settled = {plate_id: counts.ledger() for plate_id, counts in counted.items()}
    for plate in plates:
        ledger, assay = settled[plate.id], plate.condition.assay
        plate.alive, plate.doubts = (0, 0) if plate.excluded else (ledger.alive, len(ledger.doubts))
        days = [count.day for count in counted[plate.id].counts]
        plate.last_day = ledger.last_day if ledger.visits and days else None
        plate.due_on = assay.date_of(next_visit_day(assay, days))
    _mark_overruled_captures(db, counted)
    if counts_changed:
        for condition in {plate.condition for plate in plates}:
            condition.revision += 1
    if plates:
        assays.changed(db, plates[0].condition.assay)
    return settled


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

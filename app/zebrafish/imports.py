"""Importing a table: upload, see how it is read, then confirm all or nothing."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from threading import Lock
from typing import BinaryIO

from sqlalchemy import update
from sqlalchemy.orm import Session

from app import limits, names
from app.accounts.models import User
from app.audit import service as audit
from app.db import now
from app.dose_response import columns
from app.dose_response.columns import Use
from app.dose_response.reading import read_table
from app.dose_response.records import Experiment, Tally, WellRecord, defects_in, group_label
from app.dose_response.sheet import Choices, Seen
from app.errors import ConflictError, InputError, NotFoundError, TooLargeError
from app.learning.vocabulary import spelling
from app.store import FileStore
from app.wording import plural
from app.zebrafish import naming, scores, service
from app.zebrafish.models import FishAssay, FishImport, Well
from app.zebrafish.schemas import PAPER_DEFECTS, ConfirmationIn, Details
from app.zebrafish.scores import Entry

_one_at_a_time = Lock()  # so that memory holds one large table, however many people upload


@dataclass
class Attempt:
    seen: Seen = field(default_factory=Seen)
    experiments: list[Experiment] = field(default_factory=list)
    problem: str | None = None

    @property
    def needs_hours(self) -> bool:
        return any(None in one.scored_hours for one in self.experiments)


def upload(db: Session, store: FileStore, source: BinaryIO, name: str, user: User) -> FishImport:
    """Refuses only what no choice could mend."""
    name = names.tidy(name)[-limits.MAX_NAME_LENGTH :] or "table"
    with store.receive(source) as incoming:
        tried = _attempt(incoming.path.read_bytes(), name, Choices())
        if tried.problem and not (tried.seen.uses or tried.seen.sheets):
            raise InputError(tried.problem)
        store.keep(incoming)
    db.add(record := FishImport(sha256=incoming.sha256, name=name, user_id=user.id))
    db.flush()
    return record


def load_own(db: Session, user: User, import_id: int) -> FishImport:
    record = db.get(FishImport, import_id)
    if record is None or record.user_id != user.id:
        raise NotFoundError(f"You have uploaded no table number {import_id}")
    return record


def choices_of(record: FishImport) -> Choices:
    return Choices.model_validate(record.choices or {})


def choose(record: FishImport, choices: Choices) -> None:
    if record.confirmed_at:
        raise ConflictError(f"{record.name} has been imported already")
    record.choices = choices.model_dump()


def attempt(store: FileStore, record: FishImport) -> Attempt:
    return _attempt(store.original(record.sha256).read_bytes(), record.name, choices_of(record))


def _attempt(data: bytes, name: str, choices: Choices) -> Attempt:
    tried = Attempt()
    try:
        with _one_at_a_time:
            tried.experiments = read_table(data, name, choices, tried.seen)
    except InputError as error:
        tried.problem = str(error)
    return tried


def confirm(
    db: Session, store: FileStore, record: FishImport, wanted: ConfirmationIn, user: User
) -> list[FishAssay]:
    tried = attempt(store, record)
    if tried.problem:
        raise InputError(tried.problem)
    if tried.needs_hours and wanted.hours is None:
        raise InputError("The table gives no time. Say at how many hours it was scored")
    claim = update(FishImport).filter_by(id=record.id, confirmed_at=None).values(confirmed_at=now())
    if not db.scalar(claim.returning(FishImport.id)):
        raise ConflictError(f"{record.name} has been imported already")
    if wanted.assay_id:
        filled = [_fill(db, tried, wanted)]
    else:  # backwards, since the list shows the newest first
        filled = [_start(db, one, wanted) for one in reversed(tried.experiments)]
    for assay, entries in filled:
        scores.store(db, entries, user, record.id)
        audit.record(
            db, f"imported {plural(len(entries), 'score')} from {record.name}", assay.place
        )
    return [assay for assay, _ in reversed(filled)]


def entries_for(assay: FishAssay, tried: Attempt, hours: float | None) -> list[Entry]:
    """The table's scores under the assay's own wells, times and defects."""
    uses, experiments = set(tried.seen.uses.values()), tried.experiments
    named = [one for one in experiments if names.key(one.compound) == names.key(assay.compound)]
    if not named and Use.COMPOUND in uses:
        raise InputError(f"The table has no rows for {assay.compound}")
    table = (named or experiments)[0]
    spelt = {spelling(name): name for name in assay.defects}
    entries: list[Entry] = []
    wells = list(_matches(assay, table, by_position=Use.WELL in uses))
    for well, when, tally in _entries(wells, table.wells, hours):
        defects = {spelt.setdefault(spelling(name), name): n for name, n in tally.defects.items()}
        entries.append((well, scores.check_time(assay, when), replace(tally, defects=defects)))
    return entries


def _start(db: Session, table: Experiment, wanted: ConfirmationIn) -> tuple[FishAssay, list[Entry]]:
    times = {wanted.hours if when is None else when for when in table.scored_hours}
    details = Details.model_construct(
        compound=table.compound[: limits.MAX_NAME_LENGTH],
        unit=table.unit or wanted.unit,
        hours=sorted(when for when in times if when is not None) or [wanted.hours or 96.0],
        defects=table.defects or PAPER_DEFECTS,
        protocol=table.protocol,
    )
    wells = [
        Well(**{name: value for name, value in vars(one).items() if name != "tallies"})
        for one in table.wells
    ]
    return service.create(db, details, wells), list(_entries(wells, table.wells, wanted.hours))


def _fill(db: Session, tried: Attempt, wanted: ConfirmationIn) -> tuple[FishAssay, list[Entry]]:
    assay = service.unlocked(service.load(db, wanted.assay_id or 0, for_writing=True))
    stands = scores.standing(db, assay)
    if last_score_id(stands) != wanted.last_score_id:
        raise ConflictError(f"{assay.name} was scored since this preview. Reload it")
    entries = scores.changes(assay, stands, entries_for(assay, tried, wanted.hours))
    seen = defects_in(tally for _, _, tally in entries if tally)
    defects = list(dict.fromkeys([*assay.defects, *seen]))
    if len(defects) > limits.MAX_DEFECTS:
        raise TooLargeError(f"{assay.name} would have more than {limits.MAX_DEFECTS} defects")
    assay.defects, assay.revision = defects, assay.revision + 1
    return assay, entries


def last_score_id(stands: scores.Standing) -> int:
    return max((score.id for score in stands.values()), default=0)


def _entries(
    wells: Sequence[Well], records: Sequence[WellRecord], hours: float | None
) -> Iterator[tuple[Well, float, Tally]]:
    for well, record in zip(wells, records, strict=True):
        for when, tally in record.tallies.items():
            yield well, (hours or 0) if when is None else when, tally


def _matches(assay: FishAssay, table: Experiment, by_position: bool) -> Iterator[Well]:
    """Within its group, a row goes to the well that it names, or else to the next in order."""
    convert = _conversion(table.unit, assay.unit)
    free = defaultdict(list)
    for well in assay.wells:
        free[assay.group_of(well)].append(well)
    for record in table.wells:
        group = group_label(record.role, convert(record.concentration), assay.unit)
        fitting = (
            well
            for well in free[group]
            if names.key(record.plate) in ("", names.key(well.plate))
            and (not by_position or _same_position(record.position, well.position))
        )
        if (found := next(fitting, None)) is None:
            place = f"plate {record.plate}, " * bool(record.plate) + f"well {record.position}"
            raise InputError(f"{assay.name} has no {place} in {group}")
        free[group].remove(found)
        yield found


def _same_position(one: str, other: str) -> bool:
    """A01 is A1."""
    return (naming.positions(one) or names.key(one)) == (
        naming.positions(other) or names.key(other)
    )


def _conversion(unit: str, wanted: str) -> Callable[[float], float]:
    (kind, size), (wanted_kind, wanted_size) = map(
        columns.scale_of, (unit or wanted, wanted or unit)
    )
    if kind != wanted_kind:
        raise InputError(f"The table is in {unit}, and the assay in {wanted}")
    return lambda concentration: concentration * size / wanted_size

"""Importing a table: upload, choose how it is read, then confirm all or nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import BinaryIO

from pydantic import TypeAdapter
from sqlalchemy.orm import Session

from app import limits, names
from app.accounts.models import User
from app.assays import service as assays
from app.assays import studies
from app.assays.models import Assay, Condition, DayZero, Plate
from app.assays.schemas import AssayDetails, ConditionIn, PlateIn
from app.audit import service as audit
from app.db import now
from app.errors import ConflictError, InputError, NotFoundError, TooLargeError
from app.imports.models import Import
from app.imports.reader import collector_paused, read_table
from app.imports.reading import Findings, Question, Reading, Remark
from app.observations import service as observations
from app.store import FileStore
from app.survival.ledger import ConditionCounts, PlateCounts
from app.wording import list_some

READINGS = TypeAdapter(Reading)

_one_at_a_time = Lock()  # so that memory holds one large table, however many people upload


@dataclass(frozen=True)
class Attempt:
    """A reading of a table, which may have stopped at a question or a problem."""

    findings: Findings
    question: Remark | None = None
    problem: str | None = None

    def settled(self) -> Findings:
        if self.question:
            raise InputError(f"{self.question.text} Answer that in the table's preview")
        if self.problem:
            raise InputError(self.problem)
        return self.findings


def upload(db: Session, store: FileStore, source: BinaryIO, name: str, user: User) -> Import:
    """Refuses only what no choice could mend."""
    name = names.tidy(name)[-limits.MAX_NAME_LENGTH :] or "table"
    with store.receive(source) as incoming:
        tried = _attempt(_Stored(incoming.sha256, incoming.path), name, Reading())
        is_open = tried.findings.columns or (tried.question and tried.question.choices)
        if not (tried.findings.conditions or is_open):
            raise InputError(tried.question.text if tried.question else tried.problem)
        store.keep(incoming)
    record = Import(sha256=incoming.sha256, name=name, user_id=user.id)
    db.add(record)
    db.flush()
    return record


def load_own(db: Session, user: User, import_id: int) -> Import:
    """Nobody else sees an upload: its names and counts could unblind a scorer."""
    record = db.get(Import, import_id)
    if record is None or record.user_id != user.id:
        raise NotFoundError(f"You have uploaded no table number {import_id}")
    return record


def reading_of(record: Import) -> Reading:
    return READINGS.validate_python(record.reading or {})


def choose_reading(record: Import, reading: Reading) -> None:
    if record.confirmed_at:
        raise ConflictError(f"{record.name} is imported. Upload it again to read it another way")
    record.reading = READINGS.dump_python(reading, mode="json", exclude_defaults=True)


def attempt(store: FileStore, record: Import) -> Attempt:
    stored = _Stored(record.sha256, store.original(record.sha256))
    return _attempt(stored, record.name, reading_of(record))


@dataclass(frozen=True)
class _Stored:
    sha256: str
    path: Path = field(compare=False)


def _attempt(stored: _Stored, name: str, reading: Reading) -> Attempt:
    with _one_at_a_time:
        return _last_attempt(stored, name, READINGS.dump_json(reading))


@lru_cache(maxsize=1)  # an upload, its preview and its confirmation come in a row
def _last_attempt(stored: _Stored, name: str, reading: bytes) -> Attempt:
    _last_attempt.cache_clear()
    findings = Findings()
    try:
        read_table(stored.path.read_bytes(), name, READINGS.validate_json(reading), findings)
        if (
            sum(len(p.counts) for one in findings.conditions for p in one.plates)
            > limits.MAX_COUNTS_PER_IMPORT
        ):
            raise TooLargeError(
                f"{name} has more than {limits.MAX_COUNTS_PER_IMPORT:,} counts. Split it"
            )
    except Question as question:
        return Attempt(findings, question=question.remark)
    except TooLargeError:
        raise
    except InputError as error:
        return Attempt(findings, problem=str(error))
    return Attempt(findings)


def read_all(store: FileStore, record: Import) -> list[ConditionCounts]:
    conditions = attempt(store, record).settled().conditions
    _last_attempt.cache_clear()
    return conditions


def assays_in(findings: Findings) -> list[str]:
    return list(dict.fromkeys(condition.assay for condition in findings.conditions))


def day_zero_of(findings: Findings, table_assay: str) -> DayZero | None:
    meaning = findings.day_zeros.get(table_assay)
    return DayZero(meaning) if meaning else None


def of_assay(findings: Findings, table_assay: str | None) -> list[ConditionCounts]:
    """Several assays are never merged into one."""
    held = assays_in(findings)
    chosen = held[0] if table_assay is None and len(held) == 1 else table_assay
    if chosen not in held:
        raise InputError(
            f"Set table_assay to one of the table's assays: {list_some(held) or 'it names none'}"
        )
    return [one for one in findings.conditions if one.assay == chosen]


def fitted(
    conditions: Sequence[ConditionCounts], existing: dict[str, Condition]
) -> Iterator[ConditionCounts]:
    """The table's conditions, refusing any that fit the stored plates only by a guess."""
    for incoming in conditions:
        condition = existing.get(names.key(incoming.name))
        if condition is None:
            yield incoming
            continue
        if not incoming.plates_named:
            if len(condition.plates) > 1:
                raise InputError(f"{condition.name} has several plates, but the table names none")
            only = replace(incoming.plates[0], label=condition.plates[0].label)
            incoming = replace(incoming, plates=[only])
        known = plates_by_label(condition)
        for plate in incoming.plates:
            if names.key(plate.label) not in known and plate.losses_only:
                raise InputError(
                    f"{condition.name} has no plate {plate.label}, and the table does not say how "
                    "many worms it began with. Add the plate in the assay's settings first"
                )
        yield incoming


@collector_paused()
def confirm(
    db: Session,
    record: Import,
    findings: Findings,
    table_assay: str | None,
    assay: Assay,
    control: str | None,
) -> None:
    """Conditions and plates that the assay lacks are added. `control` names a new condition."""
    conditions = of_assay(findings, table_assay)
    existing = conditions_by_name(assay)
    new = [one for one in conditions if names.key(one.name) not in existing]
    if control is not None and names.key(control) not in [names.key(one.name) for one in new]:
        raise InputError(f'The table has no new condition "{control}" to be the control')
    wanted = []
    for one in new:
        strain, treatment = findings.details.get((one.assay, one.name), ("", ""))
        is_control = control is not None and names.key(one.name) == names.key(control)
        wanted.append(
            ConditionIn.model_construct(
                name=one.name,
                strain=strain,
                treatment=treatment,
                is_control=is_control,
                plates=_plates_in(one.plates),
            )
        )
    assays.add_conditions(db, assay, wanted)
    stored, counts = conditions_by_name(assay), {}
    for incoming in fitted(conditions, existing):
        condition = stored[names.key(incoming.name)]
        known = plates_by_label(condition)
        if lacking := [one for one in incoming.plates if names.key(one.label) not in known]:
            assays.add_plates(db, condition, _plates_in(lacking))
            known = plates_by_label(condition)
        for plate in incoming.plates:
            counts[known[names.key(plate.label)]] = plate.counts
    observations.record_many(db, counts, record.user_id, record.id)
    audit.record(db, f"imported {record.name}", assay)
    record.confirmed_at = now()
    _last_attempt.cache_clear()


def confirm_as_study(
    db: Session,
    record: Import,
    findings: Findings,
    details: AssayDetails,
    control: str | None,
    user: User,
) -> list[Assay]:
    """Each assay of the table becomes a trial of the study that `details` names."""
    held: dict[str, list[ConditionCounts]] = {}
    for condition in findings.conditions:
        held.setdefault(condition.assay, []).append(condition)
    if len(held) > limits.MAX_TRIALS_PER_IMPORT:
        raise TooLargeError(f"At most {limits.MAX_TRIALS_PER_IMPORT} trials are imported at once")
    if control is not None and names.key(control) not in {
        names.key(c.name) for c in findings.conditions
    }:
        raise InputError(f'The table has no condition "{control}" to be the control')
    trials, meanings_differ = [], len(set(findings.day_zeros.values())) > 1
    for name, conditions in held.items():
        own = {
            "name": ", ".join(filter(None, [details.name, name]))[-limits.MAX_NAME_LENGTH :],
            "start_date": findings.start_dates.get(name, details.start_date),
            "day_zero": (meanings_differ and day_zero_of(findings, name)) or details.day_zero,
        }
        trial = assays.create(db, details.model_copy(update=own), [], user)
        has_control = control and names.key(control) in {names.key(c.name) for c in conditions}
        confirm(
            db,
            record,
            replace(findings, conditions=conditions),
            name,
            trial,
            control if has_control else None,
        )
        studies.assign(db, trial, details.name)
        trials.append(trial)
    return trials


def _plates_in(plates: Sequence[PlateCounts]) -> list[PlateIn]:
    return [PlateIn.model_construct(label=plate.label, worms=plate.start) for plate in plates]


def conditions_by_name(assay: Assay) -> dict[str, Condition]:
    return {names.key(condition.name): condition for condition in assay.conditions}


def plates_by_label(condition: Condition) -> dict[str, Plate]:
    return {names.key(plate.label): plate for plate in condition.plates}

"""Importing a table into an assay: upload, preview, then confirm all or nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

from pydantic import BaseModel
from sqlalchemy.orm import Session

from app import limits, names
from app.accounts.models import User
from app.assays import service as assays
from app.assays.models import Assay, Condition, Plate
from app.assays.schemas import ConditionIn, PlateIn
from app.db import now
from app.errors import InputError
from app.imports.models import Import
from app.imports.plain import read_plain_table
from app.observations import service as observations
from app.observations import standing
from app.store import FileStore
from app.survival.ledger import ConditionCounts, Method, PlateCounts, PlateLedger
from app.survival.summary import Summary, observe
from app.wording import list_some


class ConditionPreview(BaseModel):
    name: str
    is_new: bool
    plates: int
    new_plates: list[str]
    counts: int
    replaced: int  # typed counts of the same plate and day that the table differs from
    summary: Summary  # as it will stand, with the counts already stored
    warnings: list[str]


class Preview(BaseModel):
    table_assays: list[str]
    table_assay: str
    conditions: list[ConditionPreview]


@dataclass(frozen=True)
class Table:
    assays: list[str]
    chosen: str
    conditions: list[ConditionCounts]


def upload(db: Session, store: FileStore, source: BinaryIO, name: str, user: User) -> Import:
    name = names.tidy(name)[-limits.MAX_NAME_LENGTH :] or "table"
    with store.receive(source) as incoming:
        read_plain_table(incoming.path.read_bytes(), name)
        store.keep(incoming)
    record = Import(sha256=incoming.sha256, name=name, user_id=user.id)
    db.add(record)
    db.flush()
    return record


def read_all(store: FileStore, record: Import) -> list[ConditionCounts]:
    return read_plain_table(store.original(record.sha256).read_bytes(), record.name)


def read(store: FileStore, record: Import, table_assay: str | None, *, or_first: bool) -> Table:
    """A table may hold several assays; one is imported at a time."""
    conditions = read_all(store, record)
    held = list(dict.fromkeys(condition.assay for condition in conditions))
    chosen = held[0] if table_assay is None and (or_first or len(held) == 1) else table_assay
    if chosen is None or chosen not in held:
        raise InputError(
            f"Set table_assay to one of the table's assays: {list_some(held) or 'it names none'}"
        )
    return Table(held, chosen, [one for one in conditions if one.assay == chosen])


def preview(db: Session, table: Table, assay: Assay | None) -> Preview:
    existing = _conditions_by_name(assay) if assay else {}
    stored = standing.counts(db, assay.plates) if assay else {}
    previews = []
    for incoming in _fitted(table, existing):
        condition = existing.get(names.key(incoming.name))
        plates = _plates_by_label(condition) if condition else {}
        before = {label: stored[plate.id] for label, plate in plates.items()}
        previews.append(_preview_condition(incoming, before, is_new=condition is None))
    return Preview(table_assays=table.assays, table_assay=table.chosen, conditions=previews)


def _fitted(table: Table, existing: dict[str, Condition]) -> Iterator[ConditionCounts]:
    """The table's conditions, refusing any that fit the stored plates only by a guess."""
    for incoming in table.conditions:
        condition = existing.get(names.key(incoming.name))
        if condition is None:
            yield incoming
            continue
        if not incoming.plates_named:
            if len(condition.plates) > 1:
                raise InputError(f"{condition.name} has several plates, but the table names none")
            only = replace(incoming.plates[0], label=condition.plates[0].label)
            incoming = replace(incoming, plates=[only])
        known = _plates_by_label(condition)
        for plate in incoming.plates:
            if names.key(plate.label) not in known and plate.losses_only:
                raise InputError(
                    f"{condition.name} has no plate {plate.label}, and the table does not say how "
                    "many worms it began with. Add the plate in the assay's settings first"
                )
        yield incoming


def _preview_condition(
    incoming: ConditionCounts, before: dict[str, PlateCounts], *, is_new: bool
) -> ConditionPreview:
    ledgers: dict[str, PlateLedger] = {label: plate.ledger() for label, plate in before.items()}
    new_plates, warnings, replaced = [], [], 0
    for plate in incoming.plates:
        label = names.key(plate.label)
        old = before.get(label)
        merged = plate
        if old is None:
            new_plates.append(plate.label)
        else:
            days = {count.day: count for count in plate.counts}
            same_day = [one for one in old.counts if one.method is Method.HAND and one.day in days]
            replaced += sum(count != days[count.day] for count in same_day)
            kept = [count for count in old.counts if count not in same_day]
            merged = PlateCounts(old.label, old.start, [*kept, *plate.counts], old.lost_as_dead)
            first = plate.counts[0]
            if not kept and plate.start < old.start and first.day and first.dead is None:
                warnings.append(
                    f"Plate {old.label} started with {old.start} worms but the table accounts for "
                    f"{plate.start}: the rest will count as dead by day {first.day:g}."
                )
        ledgers[label] = merged.ledger()
        warnings += [
            f"Plate {plate.label}, day {doubt.day:g}: {doubt.reason}."
            + (" It will wait for confirmation." if doubt.confirmable else "")
            for doubt in ledgers[label].doubts
        ]
    if is_new and any(plate.losses_only for plate in incoming.plates):
        warnings.append("With no live counts, it is taken as finished: no worm is left alive.")
    return ConditionPreview(
        name=incoming.name,
        is_new=is_new,
        plates=len(incoming.plates),
        new_plates=new_plates,
        counts=sum(len(plate.counts) for plate in incoming.plates),
        replaced=replaced,
        summary=observe(list(ledgers.values())).summary,
        warnings=warnings,
    )


def confirm(
    db: Session, record: Import, table: Table, assay: Assay, control: str | None, user: User
) -> None:
    """Conditions and plates that the assay lacks are added. `control` names a new condition."""
    existing = _conditions_by_name(assay)
    new = [one for one in table.conditions if names.key(one.name) not in existing]
    if control is not None and control not in [one.name for one in new]:
        raise InputError(f'The table has no new condition "{control}" to be the control')
    assays.add_conditions(
        db,
        assay,
        [
            ConditionIn.model_construct(
                name=one.name, is_control=one.name == control, plates=_plates_in(one.plates)
            )
            for one in new
        ],
    )
    conditions, counts = _conditions_by_name(assay), {}
    for incoming in _fitted(table, existing):
        condition = conditions[names.key(incoming.name)]
        known = _plates_by_label(condition)
        if lacking := [one for one in incoming.plates if names.key(one.label) not in known]:
            assays.add_plates(db, condition, _plates_in(lacking))
            known = _plates_by_label(condition)
        for plate in incoming.plates:
            counts[known[names.key(plate.label)]] = plate.counts
    observations.record_many(db, counts, user.id, record.id)
    record.confirmed_at = now()


def _plates_in(plates: Sequence[PlateCounts]) -> list[PlateIn]:
    return [PlateIn.model_construct(label=plate.label, worms=plate.start) for plate in plates]


def _conditions_by_name(assay: Assay) -> dict[str, Condition]:
    return {names.key(condition.name): condition for condition in assay.conditions}


def _plates_by_label(condition: Condition) -> dict[str, Plate]:
    return {names.key(plate.label): plate for plate in condition.plates}

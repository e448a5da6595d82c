"""Everything else that is kept about an assay, as tables and settings for its archive."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.accounts.models import User
from app.assays import studies
from app.assays.models import Assay, Condition, Plate
from app.assays.schemas import AssayBrief
from app.audit.models import AuditEntry
from app.captures.models import Capture, Photo, StoredCorrection
from app.exports.formats import Row
from app.halts.models import Halt
from app.imports.headings import guarded
from app.imports.models import Import
from app.notes.models import Note, Transfer
from app.observations.models import Observation

ROWS_AT_ONCE = 2000
PLACE = (Condition.name.label("condition"), Plate.label.label("plate"))
PERSON = User.name.label("person")


def tables(db: Session, assay: Assay) -> dict[str, Iterator[Row]]:
    in_assay = Condition.assay_id == assay.id
    queries: dict[str, Select[*tuple[Any, ...]]] = {
        "count-history.csv": _with_person(
            select(
                *(*PLACE, Observation.day, Observation.method, Observation.alive, Observation.dead),
                *(Observation.censored, Observation.censored_by_reason, Observation.missing),
                *(Observation.confirmed, Observation.retracted, Observation.blind),
                *(Observation.by_camera, Import.name.label("imported_from")),
            )
            .select_from(Observation)
            .join(Plate)
            .join(Condition)
            .outerjoin(Import, Import.id == Observation.import_id),
            Observation,
        ).where(in_assay),
        "notes.csv": _with_person(
            select(*PLACE, Note.day, Note.text, Note.removed)
            .select_from(Note)
            .outerjoin(Plate, Plate.id == Note.plate_id)
            .outerjoin(Condition),
            Note,
        ).where(Note.assay_id == assay.id),
        "transfers.csv": select(*PLACE, Transfer.day)
        .select_from(Transfer)
        .join(Plate)
        .join(Condition)
        .where(in_assay)
        .order_by(Plate.id, Transfer.day),
        "halts.csv": _with_person(
            select(PLACE[0], _utc(Halt.undone_at, "undone_at")).select_from(Halt).join(Condition),
            Halt,
        ).where(in_assay),
        "photo-reviews.csv": select(
            *(*PLACE, Capture.day, Capture.after_transfer, Capture.held, Capture.accepted),
            *(Capture.overruled, Capture.recipe.label("detector"), PERSON),
        )
        .select_from(Capture)
        .join(Plate, Plate.id == Capture.plate_id)
        .join(Condition)
        .outerjoin(User, User.id == Capture.reviewed_by)
        .where(in_assay)
        .order_by(Plate.id, Capture.day),
        "corrections.csv": _with_person(
            select(
                Photo.sha256.label("photo_sha256"),
                *(StoredCorrection.x, StoredCorrection.y, StoredCorrection.state),
                StoredCorrection.undone,
            )
            .select_from(StoredCorrection)
            .join(Photo),
            StoredCorrection,
        ).where(Photo.assay_id == assay.id),
        "changes.csv": _with_person(select(AuditEntry.text), AuditEntry).where(
            AuditEntry.assay_id == assay.id
        ),
    }
    return {name: _rows(db, query) for name, query in queries.items()}


def _with_person(
    query: Select[*tuple[Any, ...]],
    table: type[Observation | Note | Halt | StoredCorrection | AuditEntry],
) -> Select[*tuple[Any, ...]]:
    """Adds who made each record and when, and puts the oldest first."""
    query = query.add_columns(PERSON, _utc(table.created_at, "at"))
    return query.outerjoin(User, User.id == table.user_id).order_by(table.id)


def _utc(moment: InstrumentedAttribute[Any], name: str) -> ColumnElement[Any]:
    return moment.label(f"{name}_utc")


def _rows(db: Session, query: Select[*tuple[Any, ...]]) -> Iterator[Row]:
    result = db.execute(query, execution_options={"yield_per": ROWS_AT_ONCE})
    yield list(result.keys())
    for row in result:
        yield list(map(_cell, row))


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return "; ".join(f"{worms} {reason}" for reason, worms in value.items())
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    if isinstance(value, bool):
        return int(value)
    return guarded(value.lstrip()) if isinstance(value, str) else value


def settings(db: Session, assay: Assay) -> dict[str, object]:
    study = studies.of(db, assay)
    return {
        **AssayBrief.model_validate(assay).model_dump(mode="json"),
        **_fields(assay, "scoring_weekdays scoring_days dead_reasons finished blind"),
        "study": study.name if study else None,
        "conditions": [
            _fields(condition, "name strain treatment is_control halted_after_day")
            | {
                "plates": [
                    _fields(plate, "label code worms excluded censored_from_day loss_reason")
                    for plate in condition.plates
                ]
            }
            for condition in assay.conditions
        ],
    }


def _fields(record: object, names: str) -> dict[str, object]:
    return {name: getattr(record, name) for name in names.split()}

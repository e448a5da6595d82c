"""The trail of changes, each written in the transaction that makes it."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy.orm import Session

from app.assays.models import Assay
from app.audit.models import AuditEntry

ACTOR = "actor_id"  # the key in `Session.info` of whoever the transaction is for


@dataclass(frozen=True)
class Place:
    """What a change was made to, where that is no lifespan assay. Everyone may see it."""

    path: str  # of its page
    name: str


def record(db: Session, text: str, within: Assay | Place | None = None) -> None:
    """`text` follows the person's name, as in "halted N2". With no `within`, of an account."""
    entry = AuditEntry(user_id=db.info.get(ACTOR), text=text)
    if isinstance(within, Place):
        entry.place_path, entry.place_name = within.path, within.name
    elif within:
        if within.id is None:
            db.flush()
        entry.assay_id = within.id
    db.add(entry)


def assign(
    db: Session,
    row: object,
    title: str,
    values: Iterable[tuple[str, object]],
    within: Assay | Place | None,
) -> None:
    """Set the fields of `row`, and record those that change with what they were."""
    changes = []
    for field, value in values:
        if (old := getattr(row, field)) != value:
            changes.append(f"{field.replace('_', ' ')} from {_shown(old)} to {_shown(value)}")
            setattr(row, field, value)
    if changes:
        record(db, f"changed {title}: {'; '.join(changes)}", within)


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return "nothing" if value in (None, "") else f'"{value}"'

"""The trail of changes, each written in the transaction that makes it."""

from collections.abc import Iterable

from sqlalchemy.orm import Session

from app.assays.models import Assay
from app.audit.models import AuditEntry

ACTOR = "actor_id"  # the key in `Session.info` of whoever the transaction is for


def record(db: Session, text: str, assay: Assay | None = None) -> None:
    """`text` follows the person's name, as in "halted N2"."""
    if assay and assay.id is None:
        db.flush()
    db.add(AuditEntry(user_id=db.info.get(ACTOR), assay_id=assay.id if assay else None, text=text))


def assign(
    db: Session, row: object, title: str, values: Iterable[tuple[str, object]], assay: Assay | None
) -> None:
    """Set the fields of `row`, and record those that change with what they were."""
    changes = []
    for field, value in values:
        if (old := getattr(row, field)) != value:
            changes.append(f"{field.replace('_', ' ')} from {_shown(old)} to {_shown(value)}")
            setattr(row, field, value)
    if changes:
        record(db, f"changed {title}: {'; '.join(changes)}", assay)


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        value = ", ".join(map(str, value))
    return "nothing" if value in (None, "") else f'"{value}"'

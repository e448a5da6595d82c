from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Record


class AuditEntry(Record):
    """Who changed what. Append-only."""

    __tablename__ = "audit_entries"

    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))  # None for a command
    assay_id: Mapped[int | None] = mapped_column(ForeignKey("assays.id"), index=True)
    place_path: Mapped[str | None] = mapped_column(index=True)  # for anything but a lifespan assay
    place_name: Mapped[str | None]
    text: Mapped[str]

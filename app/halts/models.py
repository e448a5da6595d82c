from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Json, Record


class Halt(Record):
    """A decision to stop counting a condition, with the forecast that it rested on."""

    __tablename__ = "halts"

    condition_id: Mapped[int] = mapped_column(ForeignKey("conditions.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    forecast: Mapped[Json | None]
    inputs: Mapped[Json | None] = mapped_column(deferred=True)
    checked_revision: Mapped[int]  # of the condition, when followers last heard about this halt
    undone_at: Mapped[datetime | None]
    undone_by: Mapped[int | None] = mapped_column(ForeignKey("users.id"))

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Base, Record


class Note(Record):
    """On a plate or, with no `plate_id`, on the whole assay. Its text is never overwritten."""

    __tablename__ = "notes"

    assay_id: Mapped[int] = mapped_column(ForeignKey("assays.id"), index=True)
    plate_id: Mapped[int | None] = mapped_column(ForeignKey("plates.id"))
    day: Mapped[float | None]
    text: Mapped[str]
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    removed: Mapped[bool] = mapped_column(default=False)
    for_scorers: Mapped[bool]  # written blind, so safe to show blind


class Transfer(Base):
    """The worms were moved to a fresh plate on this day, after its count or photo."""

    __tablename__ = "transfers"

    plate_id: Mapped[int] = mapped_column(ForeignKey("plates.id"), primary_key=True)
    day: Mapped[int] = mapped_column(primary_key=True)

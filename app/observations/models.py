from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Record
from app.survival.ledger import Method


class CensorReason(StrEnum):
    CRAWLED_OFF = "crawled off"
    BURROWED = "burrowed"
    BAGGED = "bagged"
    RUPTURED = "ruptured"
    KILLED = "killed in handling"
    PLATE_LOST = "plate lost"
    OTHER = "other"


class Observation(Record):
    """Append-only. The newest row for a plate, day and method stands; older ones are history."""

    __tablename__ = "observations"

    plate_id: Mapped[int] = mapped_column(ForeignKey("plates.id"), index=True)
    day: Mapped[float]
    method: Mapped[Method]
    alive: Mapped[int | None]
    dead: Mapped[int | None]
    censored: Mapped[int | None]
    censor_reason: Mapped[CensorReason | None]
    confirmed: Mapped[bool] = mapped_column(default=False)
    missing: Mapped[int] = mapped_column(default=0)
    after_transfer: Mapped[bool] = mapped_column(default=False)
    retracted: Mapped[bool] = mapped_column(default=False)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id"))

    @property
    def numbers(self) -> str:
        given = {"alive": self.alive, "dead": self.dead, "censored": self.censored}
        return ", ".join(f"{worms} {what}" for what, worms in given.items() if worms is not None)

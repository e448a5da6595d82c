from sqlalchemy import ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Json, Record
from app.survival.ledger import Method


class Observation(Record):
    """Append-only. The newest row for a plate, day and method stands; older ones are history."""

    __tablename__ = "observations"
    __table_args__ = (Index(None, "user_id", "plate_id"),)

    plate_id: Mapped[int] = mapped_column(ForeignKey("plates.id"), index=True)
    day: Mapped[float]
    method: Mapped[Method]
    alive: Mapped[int | None]
    dead: Mapped[int | None]
    censored: Mapped[int | None]
    censored_by_reason: Mapped[Json | None]  # worms by CensorReason
    confirmed: Mapped[bool] = mapped_column(default=False)
    missing: Mapped[int] = mapped_column(default=0)
    after_transfer: Mapped[bool] = mapped_column(default=False)
    by_camera: Mapped[bool] = mapped_column(default=False, server_default=false())  # if imported
    vanished: Mapped[int] = mapped_column(default=0, server_default="0")  # likewise
    retracted: Mapped[bool] = mapped_column(default=False)
    blind: Mapped[bool] = mapped_column(default=False)  # typed by someone who saw only the code
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id"))

    @property
    def numbers(self) -> str:
        given = {"alive": self.alive, "dead": self.dead, "censored": self.censored}
        text = ", ".join(f"{worms} {what}" for what, worms in given.items() if worms is not None)
        reasons = [f"{worms} {why}" for why, worms in (self.censored_by_reason or {}).items()]
        return f"{text} ({', '.join(reasons)})" if reasons else text

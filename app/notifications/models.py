from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Json, Record


class NoticeKind(StrEnum):
    CAN_HALT = "can_halt"
    WITHDRAWN = "withdrawn"
    HALT_STANDS = "halt_stands"  # after a halted condition's data was corrected
    HALT_IN_DOUBT = "halt_in_doubt"


HEADLINES = {
    NoticeKind.CAN_HALT: "{name} can be halted",
    NoticeKind.WITHDRAWN: "Keep counting {name}: the advice to stop is withdrawn",
    NoticeKind.HALT_STANDS: "{name} was corrected, and its halt still holds",
    NoticeKind.HALT_IN_DOUBT: "{name} is halted, but its counts do not support stopping",
}


class Notice(Record):
    __tablename__ = "notices"

    condition_id: Mapped[int] = mapped_column(ForeignKey("conditions.id"), index=True)
    kind: Mapped[NoticeKind]
    forecast: Mapped[Json] = mapped_column(deferred=True)
    inputs: Mapped[Json] = mapped_column(deferred=True)

    @property
    def advises_halt(self) -> bool:
        return self.kind in (NoticeKind.CAN_HALT, NoticeKind.HALT_STANDS)

    def explanation(self, reason: str) -> str:
        """The forecast's own reason speaks to someone who is still counting."""
        if self.kind is NoticeKind.HALT_STANDS:
            return "The corrected counts meet the halt criterion too. There is nothing to do."
        if self.kind is NoticeKind.HALT_IN_DOUBT:
            return f"If you still have the plates, undo the halt. {reason}"
        return reason

    def headline(self, condition_name: str) -> str:
        return HEADLINES[self.kind].format(name=condition_name)


class DeliveryState(StrEnum):
    WAITING = "waiting"
    SENT = "sent"
    NO_SERVER = "no_server"
    REFUSED = "refused"
    OVERTAKEN = "overtaken"  # by a newer notice, a later day or a change of who may know


class MailKind(StrEnum):
    NOTICE = "notice"
    DIGEST = "digest"
    RESET = "reset"
    TEST = "test"


class Delivery(Record):
    """One mail to one person, so that a refused address costs nobody else their mail."""

    __tablename__ = "deliveries"

    kind: Mapped[MailKind] = mapped_column(default=MailKind.NOTICE)
    notice_id: Mapped[int | None] = mapped_column(ForeignKey("notices.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    address: Mapped[str]
    message_id: Mapped[str]  # fixed in advance, so that a repeat after a crash is the same mail
    state: Mapped[DeliveryState] = mapped_column(default=DeliveryState.WAITING)
    error: Mapped[str | None]
    sent_at: Mapped[datetime | None]

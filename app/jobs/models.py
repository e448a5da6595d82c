from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.db import NEVER_REUSE_IDS, Record, now


class JobKind(StrEnum):
    """The comment names the record that `subject_id` points to."""

    LOOK = "look"  # photo
    COUNT = "count"  # plate
    FORECAST = "forecast"  # assay
    REPLAY = "replay"  # assay
    NOTIFY = "notify"  # assay
    MAIL = "mail"  # delivery
    DEMO = "demo"  # assay
    BACKTEST = "backtest"  # backtest


class JobState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    FAILED = "failed"


class Job(Record):
    """Work still to do. The row goes in the transaction that stores the result."""

    __tablename__ = "jobs"
    __table_args__ = (Index(None, "kind", "subject_id"), NEVER_REUSE_IDS)

    kind: Mapped[JobKind]
    subject_id: Mapped[int]
    assay_id: Mapped[int | None] = mapped_column(ForeignKey("assays.id"), index=True)
    state: Mapped[JobState] = mapped_column(default=JobState.WAITING)
    attempts: Mapped[int] = mapped_column(default=0)
    run_after: Mapped[datetime] = mapped_column(default=now)
    sent_at: Mapped[datetime | None]
    heartbeat_at: Mapped[datetime | None]
    error: Mapped[str | None]

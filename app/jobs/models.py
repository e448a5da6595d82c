from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.db import NEVER_REUSE_IDS, Base, Record, now
from app.jobs.queues import Queue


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
    TRAIN = "train"  # training
    CLASSIFY = "classify"  # image set


QUEUES = {
    JobKind.LOOK: Queue.PHOTOS,
    JobKind.DEMO: Queue.PHOTOS,
    JobKind.COUNT: Queue.COUNTS,
    JobKind.FORECAST: Queue.FORECASTS,
    JobKind.NOTIFY: Queue.FORECASTS,  # a mail server that hangs must not hold up a notice
    JobKind.REPLAY: Queue.HISTORY,
    JobKind.BACKTEST: Queue.TRAINING,
    JobKind.TRAIN: Queue.TRAINING,
    JobKind.CLASSIFY: Queue.PHOTOS,
    JobKind.MAIL: Queue.MAIL,
}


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
    worker_key: Mapped[str | None]  # of whoever is running it


class Worker(Base):
    """A process that takes jobs from a queue or, with none, a scheduler."""

    __tablename__ = "workers"

    key: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    pid: Mapped[int]
    queue: Mapped[Queue | None]
    device: Mapped[str]
    release: Mapped[str]
    seen_at: Mapped[datetime]

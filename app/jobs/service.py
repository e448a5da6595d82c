"""The database is the truth about pending work. The broker only carries ids."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, func, or_, select, update
from sqlalchemy.orm import Session

from app.assays.models import Assay
from app.db import now
from app.jobs.models import QUEUES, Job, JobKind, JobState
from app.jobs.queues import Queue

HEARTBEAT = timedelta(seconds=5)
PRESUMED_DEAD_AFTER = 6 * HEARTBEAT
SUSPECTED_LOST_AFTER = timedelta(seconds=3)
RESEND_AFTER = timedelta(minutes=30)  # even to a queue that is never empty
BATCH = 50  # so that a forecast is not sent behind a backlog of photos
LONGEST_WAIT = timedelta(minutes=15)
MOST_ATTEMPTS = 3
MOST_MAIL_ATTEMPTS = 200  # about two days of a mail server being down

CHANGES_RESULTS = (JobKind.DEMO, JobKind.LOOK, JobKind.COUNT, JobKind.FORECAST)
# Forecasts of earlier days only feed a slider, so nobody is asked to wait for them.
AWAITED = (*CHANGES_RESULTS, JobKind.NOTIFY, JobKind.MAIL)
WAKE_DISPATCHER = "wake_dispatcher"


class Later(Exception):
    """Raised by a task that must wait, or has more to do. It keeps its writes and attempts."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


class TryAgain(Exception):
    """Raised by a task that met a passing fault. What it has written is kept."""


def enqueue(
    db: Session, kind: JobKind, subject_id: int, assay_id: int | None, delay_seconds: float = 0
) -> None:
    """Add a job, or move the one already waiting, so that a burst of changes makes one run."""
    same = (Job.kind == kind) & (Job.subject_id == subject_id)
    run_after = now() + timedelta(seconds=delay_seconds)
    if not _renew(db, same & (Job.state != JobState.RUNNING), run_after):
        db.add(Job(kind=kind, subject_id=subject_id, assay_id=assay_id, run_after=run_after))


def _renew(db: Session, which: ColumnElement[bool], run_after: datetime) -> int:
    """An update and not a look: its row lock keeps a worker off the job until this commits."""
    db.info[WAKE_DISPATCHER] = True
    renewed = (
        update(Job)
        .where(which)
        .values(state=JobState.WAITING, attempts=0, error=None, run_after=run_after, sent_at=None)
    )
    return len(db.scalars(renewed.returning(Job.id)).all())


def take_due(db: Session) -> list[tuple[int, JobKind]]:
    """Mark as sent, and return, a batch of the due jobs that are not with the broker."""
    is_urgent = Job.kind.in_([kind for kind, queue in QUEUES.items() if queue.is_urgent])
    due = select(Job.id).where(
        Job.state == JobState.WAITING,
        Job.run_after <= now(),
        or_(Job.sent_at.is_(None), Job.sent_at < now() - RESEND_AFTER),
    )
    if db.scalar(due.limit(1)) is None:
        return []  # the usual case, and it takes no write lock
    # Skipping the rows that a request holds, which could otherwise deadlock with this.
    batch = due.order_by(is_urgent.desc(), Job.id).limit(BATCH).with_for_update(skip_locked=True)
    taken = db.execute(
        update(Job).where(Job.id.in_(batch)).values(sent_at=now()).returning(Job.id, Job.kind)
    )
    sent = [(job_id, kind) for job_id, kind in taken]
    return sorted(sent, key=lambda job: (not QUEUES[job[1]].is_urgent, job[0]))


def next_due(db: Session, assay_id: int | None) -> Job | None:
    due = select(Job).where(Job.state == JobState.WAITING, Job.run_after <= now())
    due = due if assay_id is None else due.where(Job.assay_id == assay_id)
    return db.scalar(due.order_by(Job.run_after, Job.id).limit(1))


def _unclaimed() -> ColumnElement[bool]:
    return (Job.state == JobState.WAITING) & (Job.sent_at < now() - SUSPECTED_LOST_AFTER)


def queues_with_unclaimed(db: Session) -> set[Queue]:
    return {QUEUES[kind] for kind in db.scalars(select(Job.kind).where(_unclaimed()).distinct())}


def mark_unsent(db: Session, queue: Queue) -> None:
    kinds = [kind for kind in JobKind if QUEUES[kind] is queue]
    lost = select(Job.id).where(_unclaimed(), Job.kind.in_(kinds)).with_for_update(skip_locked=True)
    db.execute(update(Job).where(Job.id.in_(lost)).values(sent_at=None))


def claim(db: Session, job_id: int, worker_key: str) -> Job | None:
    """None where the job is done, taken or not due, which makes a repeated message harmless."""
    return db.scalar(
        update(Job)
        .where(Job.id == job_id, Job.state == JobState.WAITING, Job.run_after <= now())
        .values(
            state=JobState.RUNNING,
            attempts=Job.attempts + 1,
            heartbeat_at=now(),
            worker_key=worker_key,
        )
        .returning(Job)
    )


def _held_by(worker_key: str) -> ColumnElement[bool]:
    return (Job.state == JobState.RUNNING) & (Job.worker_key == worker_key)


def beat(db: Session, job_id: int, worker_key: str) -> Job | None:
    """Lock and return the job, unless it was taken from a worker that seemed dead.

    Its row may since have come to stand for a newer change, so that worker must leave it alone.
    """
    mine = update(Job).where(Job.id == job_id, _held_by(worker_key)).values(heartbeat_at=now())
    return db.scalar(mine.returning(Job), execution_options={"populate_existing": True})


def postpone(job: Job, seconds: float) -> None:
    job.attempts -= 1
    _wait(job, timedelta(seconds=seconds))


def fail(job: Job, error: str, *, retry: bool) -> None:
    job.error = error
    most = MOST_MAIL_ATTEMPTS if job.kind is JobKind.MAIL else MOST_ATTEMPTS
    if retry and job.attempts < most:
        _wait(job, min(timedelta(seconds=2 ** min(job.attempts, 20)), LONGEST_WAIT))
    else:
        job.state = JobState.FAILED


def _wait(job: Job, delay: timedelta) -> None:
    job.state, job.run_after, job.sent_at = JobState.WAITING, now() + delay, None


def rescue_abandoned(db: Session) -> None:
    silent = Job.heartbeat_at < now() - PRESUMED_DEAD_AFTER
    _rescue(db, (Job.state == JobState.RUNNING) & silent)


def rescue_from(db: Session, dead_worker_key: str) -> None:
    _rescue(db, _held_by(dead_worker_key))


def _rescue(db: Session, abandoned: ColumnElement[bool]) -> None:
    """It counts as an attempt, so that a job that crashes every worker comes to an end."""
    for job in _lock(db, abandoned):
        fail(job, "The worker stopped in the middle of this job", retry=True)


def hand_back(db: Session, worker_key: str) -> None:
    """For a worker that was told to stop, which is no fault of its job."""
    for job in _lock(db, _held_by(worker_key)):
        postpone(job, 0)


def _lock(db: Session, which: ColumnElement[bool]) -> list[Job]:
    """By an update, as SQLite has no other lock, and so only where there is something to lock."""
    if db.scalar(select(Job.id).where(which).limit(1)) is None:
        return []
    return list(db.scalars(update(Job).where(which).values(worker_key=None).returning(Job)))


def pending(db: Session, assay_id: int, kinds: Collection[JobKind]) -> int:
    """Mail being retried is not counted: it can wait for days, and changes no result."""
    return db.execute(
        select(func.count()).where(
            Job.assay_id == assay_id,
            Job.kind.in_(kinds),
            Job.state != JobState.FAILED,
            or_(Job.kind != JobKind.MAIL, Job.error.is_(None)),
        )
    ).scalar_one()


def pending_for(db: Session, assay: Assay, kinds: Collection[JobKind]) -> bool:
    """Also true if a job ended after `assay` was loaded, since what was loaded is then stale."""
    if pending(db, assay.id, kinds):
        return True
    revisions = select(Assay.revision, Assay.forecast_revision).where(Assay.id == assay.id)
    return tuple(db.execute(revisions).one()) != (assay.revision, assay.forecast_revision)


def by_subject(db: Session, kind: JobKind, subject_ids: Collection[int]) -> dict[int, Job]:
    found = db.scalars(select(Job).where(Job.kind == kind, Job.subject_id.in_(subject_ids)))
    return {job.subject_id: job for job in found}


def failed(db: Session, assay_id: int) -> list[Job]:
    return list(
        db.scalars(select(Job).where(Job.assay_id == assay_id, Job.state == JobState.FAILED))
    )


def retry_failed(db: Session, assay_id: int) -> None:
    retry(db, Job.assay_id == assay_id)


def retry(db: Session, which: ColumnElement[bool]) -> int:
    """Return how many failed jobs were queued again."""
    return _renew(db, which & (Job.state == JobState.FAILED), now())

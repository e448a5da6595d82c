"""Runs one job in one transaction. Every task is safe to run twice."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app import outages
from app.errors import InputError
from app.jobs import roster
from app.jobs import service as jobs
from app.jobs.models import Job, JobKind
from app.lab.service import Lab
from workers.tasks import demo, forecasts, learning, notices, photos

TASKS: dict[JobKind, Callable[[Lab, Session, int], None]] = {
    JobKind.LOOK: photos.look_at_photo,
    JobKind.COUNT: photos.count_photos,
    JobKind.FORECAST: forecasts.forecast,
    JobKind.REPLAY: forecasts.replay,
    JobKind.BACKTEST: forecasts.run_backtest,
    JobKind.NOTIFY: notices.notify,
    JobKind.MAIL: notices.deliver,
    JobKind.DEMO: demo.fill_demo,
    JobKind.TRAIN: learning.train,
    JobKind.CLASSIFY: learning.classify,
}
OUTAGE_PAUSE_SECONDS = 2

log = logging.getLogger(__name__)


def run_job(lab: Lab, job_id: int, worker_key: str) -> None:
    with lab.sessions.begin() as db:
        job = jobs.claim(db, job_id, worker_key)
    if job is None:
        return
    try:
        with _heartbeat(lab, job.id, worker_key), lab.sessions.begin() as db:
            _settle(db, job.id, worker_key, _run(lab, db, job))
    except Exception as error:
        if not isinstance(error, InputError) and not outages.is_outage(error):
            log.exception("The %s job for number %d failed", job.kind, job.subject_id)
        _settle_once_possible(lab, job.id, worker_key, error)


def _run(lab: Lab, db: Session, job: Job) -> Exception | None:
    """Return, and do not raise, the endings that keep what the task has written."""
    try:
        TASKS[job.kind](lab, db, job.subject_id)
    except (jobs.Later, jobs.TryAgain) as ending:
        return ending
    return None


def _settle(db: Session, job_id: int, worker_key: str, ending: Exception | None) -> None:
    job = jobs.beat(db, job_id, worker_key)
    if job is None:
        return
    if ending is None:
        db.delete(job)
    elif isinstance(ending, jobs.Later):
        jobs.postpone(job, ending.seconds)
    elif isinstance(ending, jobs.TryAgain | InputError):
        jobs.fail(job, str(ending), retry=isinstance(ending, jobs.TryAgain))
    elif outages.is_outage(ending):
        log.warning("The %s job will be run again: %s", job.kind, outages.describe(ending))
        jobs.postpone(job, OUTAGE_PAUSE_SECONDS)
    else:
        jobs.fail(job, outages.describe(ending), retry=True)


def _settle_once_possible(lab: Lab, job_id: int, worker_key: str, error: Exception) -> None:
    """While the database is away or the disk is full, no other job could be done either."""
    while True:
        try:
            with lab.sessions.begin() as db:
                return _settle(db, job_id, worker_key, error)
        except DBAPIError as fault:
            if not outages.is_outage(fault):
                raise
            time.sleep(OUTAGE_PAUSE_SECONDS)


def run_due_jobs(lab: Lab, assay_id: int | None = None) -> Iterator[JobKind]:
    """Work through the jobs in this process, with no broker. Yields after each."""
    while True:
        with lab.sessions.begin() as db:
            job = jobs.next_due(db, assay_id)
        if job is None:
            return
        run_job(lab, job.id, roster.new_key())
        yield job.kind


@contextmanager
def _heartbeat(lab: Lab, job_id: int, worker_key: str) -> Iterator[None]:
    """Lets the sweep tell a long job from one whose worker died."""
    done = threading.Event()

    def beat() -> None:
        while not done.wait(jobs.HEARTBEAT.total_seconds()):
            with suppress(DBAPIError), lab.sessions.begin() as db:
                jobs.beat(db, job_id, worker_key)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()

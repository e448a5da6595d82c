"""Runs one job in one transaction. Every task is safe to run twice."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from app.errors import InputError
from app.jobs import service as jobs
from app.jobs.models import Job, JobKind
from app.lab.service import Lab
from workers.tasks import demo, forecasts, notices, photos

TASKS: dict[JobKind, Callable[[Lab, Session, int], None]] = {
    JobKind.LOOK: photos.look_at_photo,
    JobKind.COUNT: photos.count_photos,
    JobKind.FORECAST: forecasts.forecast,
    JobKind.REPLAY: forecasts.replay,
    JobKind.BACKTEST: forecasts.run_backtest,
    JobKind.NOTIFY: notices.notify,
    JobKind.MAIL: notices.deliver,
    JobKind.DEMO: demo.fill_demo,
}

log = logging.getLogger(__name__)


def run_job(lab: Lab, job_id: int) -> None:
    with lab.sessions.begin() as db:
        job = jobs.claim(db, job_id)
    if job is None:
        return
    try:
        with _heartbeat(lab, job.id), lab.sessions.begin() as db:
            _run(lab, db, job)
    except Exception as error:
        is_bad_input = isinstance(error, InputError)
        if not is_bad_input:
            log.exception("The %s job for number %d failed", job.kind, job.subject_id)
        cause = str(error) if is_bad_input else f"{type(error).__name__}: {str(error)[:300]}"
        with lab.sessions.begin() as db:
            jobs.fail(db.get_one(Job, job.id), cause, retry=not is_bad_input)


def _run(lab: Lab, db: Session, job: Job) -> None:
    try:
        TASKS[job.kind](lab, db, job.subject_id)
    except jobs.Later as later:
        jobs.postpone(db.get_one(Job, job.id), later.seconds)
    except jobs.TryAgain as error:
        jobs.fail(db.get_one(Job, job.id), str(error), retry=True)
    else:
        jobs.finish(db, job.id)


def run_due_jobs(lab: Lab, assay_id: int | None = None) -> Iterator[JobKind]:
    """Work through the jobs in this process, with no broker. Yields after each."""
    while True:
        with lab.sessions.begin() as db:
            job = jobs.next_due(db, assay_id)
        if job is None:
            return
        run_job(lab, job.id)
        yield job.kind


@contextmanager
def _heartbeat(lab: Lab, job_id: int) -> Iterator[None]:
    """Lets the sweep tell a long job from one whose worker died."""
    done = threading.Event()

    def beat() -> None:
        while not done.wait(jobs.HEARTBEAT.total_seconds()):
            with suppress(DBAPIError), lab.sessions.begin() as db:
                jobs.beat(db, job_id)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()

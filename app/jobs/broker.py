"""Hands due jobs to Celery."""

import logging
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from celery import Celery
from kombu.entity import Queue
from kombu.transport.sqlalchemy import Transport as DatabaseTransport

from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.lab.service import Lab

TASK = "wormcast.run_job"
SWEEP_SECONDS = 0.5
SWEEPS_PER_PRUNING = 1200

# A worker takes from its queues in turn, so a thousand photos hold up no forecast or mail.
QUEUES = {
    JobKind.LOOK: "photos",
    JobKind.DEMO: "photos",
    JobKind.COUNT: "counts",
    JobKind.FORECAST: "forecasts",
    JobKind.REPLAY: "history",
    JobKind.BACKTEST: "history",
    JobKind.NOTIFY: "mail",
    JobKind.MAIL: "mail",
}

# Set on the class, since this transport passes its options on to `create_engine`.
DatabaseTransport.polling_interval = 0.2

log = logging.getLogger(__name__)


class Broker:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.celery = Celery("wormcast", broker=lab.settings.broker, set_as_current=False)
        self.celery.conf.update(
            task_queues=[Queue(name, routing_key=name) for name in sorted(set(QUEUES.values()))],
            task_default_queue=QUEUES[JobKind.FORECAST],
            task_ignore_result=True,
            task_publish_retry=False,  # the sweep sends it again
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
        )
        self._wake = threading.Event()

    def prepare(self) -> None:
        """Make the queue file's tables now: two processes making them at once would clash."""
        if self.lab.settings.broker_url is None:
            with self.celery.connection_for_write() as connection:
                for queue in self.celery.conf.task_queues:
                    queue(connection.default_channel).declare()

    def dispatch(self) -> None:
        with self.lab.sessions.begin() as db:
            due = jobs.take_due(db)
        try:
            for job_id, kind in due:
                self.celery.send_task(TASK, [job_id], queue=QUEUES[kind])
        except Exception:
            with self.lab.sessions.begin() as db:
                jobs.mark_unsent(db)
            raise

    def wake(self) -> None:
        self._wake.set()

    @contextmanager
    def sweeping(self) -> Iterator[None]:
        """Dispatch on a thread, so that no request waits for a broker that is down."""
        stop = threading.Event()
        thread = threading.Thread(target=self._sweep_until, args=[stop], daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            self.wake()
            thread.join(timeout=2)

    def _sweep_until(self, stop: threading.Event) -> None:
        sweeps = 0
        while not stop.is_set():
            self._wake.clear()
            sweeps += 1
            try:
                with self.lab.sessions.begin() as db:
                    jobs.rescue_abandoned(db)
                self.dispatch()
                if sweeps % SWEEPS_PER_PRUNING == 0:
                    self._prune()
            except Exception as error:
                log.warning("Jobs are waiting, as they could not be queued: %s", error)
                stop.wait(5)
            self._wake.wait(SWEEP_SECONDS)

    def _prune(self) -> None:
        """The database transport keeps every delivered message."""
        if self.lab.settings.broker_url is None:
            with closing(sqlite3.connect(self.lab.settings.queue_file)) as queue, queue:
                queue.execute("DELETE FROM kombu_message WHERE NOT visible")

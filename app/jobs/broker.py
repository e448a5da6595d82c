"""Hands due jobs to Celery."""

import sqlite3
from contextlib import AbstractContextManager, closing

from celery import Celery
from kombu import entity
from kombu.transport.sqlalchemy import Transport as DatabaseTransport

from app.jobs import service as jobs
from app.jobs.models import QUEUES
from app.jobs.queues import Queue
from app.jobs.scheduler import Chore, Scheduler
from app.lab import schema
from app.lab.service import Lab

TASK = "wormcast.run_job"
# Without these, a sender would wait for ever on a Redis that is down.
REDIS_OPTIONS = {
    "socket_connect_timeout": 5,
    "socket_timeout": 10,
    "socket_keepalive": True,
    "max_retries": 0,
}

# Set on the class, since this transport passes its options on to `create_engine`.
DatabaseTransport.polling_interval = 0.2


class Broker:
    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        is_redis = lab.settings.broker.startswith("redis")
        self.celery = Celery("wormcast", broker=lab.settings.broker, set_as_current=False)
        self.celery.conf.update(
            task_queues=[entity.Queue(queue.value, routing_key=queue.value) for queue in Queue],
            task_default_queue=Queue.FORECASTS.value,
            task_ignore_result=True,
            task_publish_retry=False,  # the sweep sends it again
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            broker_transport_options=REDIS_OPTIONS if is_redis else {},
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
        )
        self.sweep = Scheduler(
            Chore("queue jobs", 0, self.dispatch),
            Chore("reach the queue", 2, self._notice_losses),
            Chore("look for abandoned jobs", 2, self._rescue),
            Chore("prune the queue", 600, self._prune),
        )

    def sweeping(self) -> AbstractContextManager[None]:
        """Dispatch on a thread, so that no request waits for a broker that is down."""
        return self.sweep.running()

    def wake(self) -> None:
        self.sweep.wake()

    def prepare(self) -> None:
        """Make the queue file's tables under the lab's lock: two processes at once would clash."""
        if self.lab.settings.broker_url is None:
            with schema.altering(self.lab.engine):
                self._in_queue_file("PRAGMA journal_mode = WAL")
                for queue in Queue:
                    self.depth(queue)

    def depth(self, queue: Queue) -> int:
        with self.celery.connection_or_acquire() as connection:
            return int(connection.default_channel.queue_declare(queue.value).message_count)

    def dispatch(self) -> None:
        """Send a batch of due jobs. Those that fail to go are noticed as lost."""
        with self.lab.sessions.begin() as db:
            due = jobs.take_due(db)
        for job_id, kind in due:
            self.celery.send_task(TASK, [job_id], queue=QUEUES[kind].value)
        if len(due) == jobs.BATCH:
            self.wake()

    def _notice_losses(self) -> None:
        """A job that was sent and still waits, though its queue is empty, was lost on the way.

        Going by time alone would send a long backlog again and again.
        """
        with self.lab.sessions.begin() as db:
            suspected = jobs.queues_with_unclaimed(db)
        for queue in suspected:
            if not self.depth(queue):
                with self.lab.sessions.begin() as db:
                    jobs.mark_unsent(db, queue)

    def _rescue(self) -> None:
        with self.lab.sessions.begin() as db:
            jobs.rescue_abandoned(db)

    def _prune(self) -> None:
        """The database transport keeps every delivered message."""
        if self.lab.settings.broker_url is None:
            self._in_queue_file("DELETE FROM kombu_message WHERE NOT visible")

    def _in_queue_file(self, statement: str) -> None:
        with closing(sqlite3.connect(self.lab.settings.queue_file, timeout=60)) as file, file:
            file.execute(statement)

"""A worker: one Celery process for each queue, and their supervisor.

They are processes so that a crash in a decoder, or an hour of training, stops nothing else.
"""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from multiprocessing.process import BaseProcess

import torch
from sqlalchemy.exc import SQLAlchemyError

from app import outages
from app.errors import InputError
from app.jobs import roster
from app.jobs import service as jobs
from app.jobs.broker import TASK, Broker
from app.jobs.queues import Queue
from app.lab.service import Lab, log_to_stderr, open_as_it_is
from app.settings import Settings
from workers.counting.network import device
from workers.tasks.runner import run_job

WATCH_SECONDS = 0.2
LEAST_SECONDS_BETWEEN_STARTS = 3
GRACE_SECONDS = 3  # enough to finish sending a mail, which would otherwise be sent again
YIELDING_NICENESS = 5

log = logging.getLogger(__name__)


@dataclass
class Lane:
    queue: Queue
    key: str = ""
    process: BaseProcess | None = None
    next_start: float = field(default_factory=time.monotonic)

    def keep_running(self, settings: Settings) -> None:
        if (self.process and self.process.is_alive()) or time.monotonic() < self.next_start:
            return
        if self.process:
            status = self.process.exitcode
            log.warning("The %s worker ended with status %s; starting it again", self.queue, status)
        predecessor, self.key = self.key, roster.new_key()
        arguments = settings, self.queue, self.key, predecessor
        # Forked processes share torch's memory. Elsewhere than on Linux, forking is not safe.
        context = (
            multiprocessing.get_context("fork")
            if sys.platform == "linux"
            else multiprocessing.get_context("spawn")
        )
        self.process = context.Process(target=_serve, args=arguments, name=self.queue.value)
        self.process.start()
        self.next_start = time.monotonic() + LEAST_SECONDS_BETWEEN_STARTS


def work(lab: Lab, queues: Collection[Queue], stop: threading.Event) -> None:
    """Until it stops, this process touches neither a database nor CUDA: neither survives a fork."""
    lanes = [Lane(queue) for queue in queues]
    gc.freeze()  # or each process would copy the shared memory as it collects
    try:
        while not stop.is_set():
            for lane in lanes:
                lane.keep_running(lab.settings)
            time.sleep(WATCH_SECONDS)
    finally:
        _end([lane.process for lane in lanes if lane.process])
    with suppress(SQLAlchemyError), lab.sessions.begin() as db:  # or the sweep will see to it
        for lane in lanes:
            jobs.hand_back(db, lane.key)
            roster.leave(db, lane.key)


def _end(processes: list[BaseProcess]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    for process in processes:
        process.terminate()
    for process in processes:
        process.join(max(0, deadline - time.monotonic()))
        process.kill()
        process.join()


def _serve(settings: Settings, queue: Queue, key: str, predecessor: str) -> None:
    log_to_stderr()
    busy = threading.Lock()
    _end_with_the_supervisor(busy)
    if not queue.is_urgent and hasattr(os, "nice"):
        os.nice(YIELDING_NICENESS)
    try:
        lab = open_as_it_is(settings)
    except InputError as error:
        sys.exit(f"wormcast: {error}")
    with lab.sessions.begin() as db:
        jobs.rescue_from(db, predecessor)
        roster.leave(db, predecessor)
    broker = Broker(lab)
    broker.prepare()
    roster.keep_reporting(lab, key, queue, _device_name())

    def run(job_id: int) -> None:
        try:
            with busy:
                run_job(lab, job_id, key)
            broker.dispatch()  # what this job queued, without waiting for the sweep
        except Exception as error:
            log.warning("Left jobs to the sweep: %s", outages.describe(error))

    broker.celery.task(name=TASK)(run)
    broker.celery.WorkController(
        pool_cls="solo",
        queues=[queue.value],
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def _end_with_the_supervisor(busy: threading.Lock) -> None:
    """A job that is cut short loses nothing: it is one transaction, and will be run again."""

    def exit_when_idle() -> None:
        with busy:
            os._exit(0)

    def exit_when_orphaned() -> None:
        if supervisor := multiprocessing.parent_process():
            supervisor.join()
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=exit_when_idle).start())
    threading.Thread(target=exit_when_orphaned, daemon=True).start()


def _device_name() -> str:
    if device().type == "cuda":
        return torch.cuda.get_device_name()
    return f"CPU, {torch.get_num_threads()} of {os.cpu_count()} cores"

"""The Celery worker."""

import logging

from app.jobs.broker import TASK, Broker
from app.lab.service import Lab
from workers.tasks.runner import run_job

log = logging.getLogger(__name__)


def work(lab: Lab) -> None:
    """One job at a time, in this process: torch already spreads each over the cores."""
    broker = Broker(lab)

    def run(job_id: int) -> None:
        run_job(lab, job_id)
        try:
            broker.dispatch()  # what this job queued, without waiting for the server's sweep
        except Exception as error:
            log.warning("Left the next jobs to the sweep: %s", error)

    broker.celery.task(name=TASK)(run)
    broker.celery.Worker(
        pool="solo",
        quiet=True,
        loglevel="WARNING",
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()

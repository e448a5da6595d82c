"""Which workers and schedulers are running, by their own reports."""

import logging
import os
import socket
import threading
import time
from datetime import timedelta
from importlib.metadata import version
from uuid import uuid4

from sqlalchemy import delete, select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from app.db import now
from app.jobs.models import Worker
from app.jobs.queues import Queue
from app.jobs.service import HEARTBEAT, PRESUMED_DEAD_AFTER
from app.lab import schema
from app.lab.service import Lab

FORGOTTEN_AFTER = timedelta(hours=1)

log = logging.getLogger(__name__)


def new_key() -> str:
    """Not the host and process number, which a restarted container would repeat."""
    return uuid4().hex


def keep_reporting(lab: Lab, key: str, queue: Queue | None, device: str = "") -> None:
    """Report on a thread for as long as this process lives."""
    facts = {"host": socket.gethostname(), "pid": os.getpid(), "release": version("wormcast")}
    with lab.engine.connect() as connection:
        revision = schema.revision_of(connection)

    def report() -> None:
        with lab.sessions.begin() as db:
            if schema.revision_of(db.connection()) != revision:
                log.error("Stopping, since another release of Wormcast has changed the database")
                os._exit(1)
            db.merge(Worker(key=key, queue=queue, device=device, seen_at=now(), **facts))

    def repeat() -> None:
        while True:
            try:
                report()
            except SQLAlchemyError as error:
                log.debug("Could not report: %s", error)
            time.sleep(HEARTBEAT.total_seconds())

    threading.Thread(target=repeat, daemon=True).start()


def everyone(db: Session) -> list[Worker]:
    return list(db.scalars(select(Worker).order_by(Worker.host, Worker.pid)))


def is_alive(worker: Worker) -> bool:
    return worker.seen_at > now() - PRESUMED_DEAD_AFTER


def alive_here(db: Session) -> list[Worker]:
    return [one for one in everyone(db) if is_alive(one) and one.host == socket.gethostname()]


def leave(db: Session, key: str) -> None:
    db.execute(delete(Worker).where(Worker.key == key))


def forget_silent(db: Session) -> None:
    db.execute(delete(Worker).where(Worker.seen_at < now() - FORGOTTEN_AFTER))

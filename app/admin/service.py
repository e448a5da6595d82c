"""The state of the server, for those who run it. It asks the database, and never the broker."""

import shutil
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays import permissions
from app.assays.models import Assay
from app.audit import service as audit
from app.backups.archive import last_backup
from app.db import now
from app.errors import ConflictError
from app.jobs import roster
from app.jobs import service as jobs
from app.jobs.models import QUEUES, Job, JobKind, JobState, Worker
from app.jobs.queues import Queue
from app.lab.service import Lab
from app.notifications import service as notifications
from app.notifications.models import Delivery, DeliveryState, MailKind
from app.schemas import Output
from app.wording import plural

MOST_ROWS = 50
WITHHELD = "The cause is not shown, as it could name a condition of a blind or deleted assay"


class QueueState(BaseModel):
    name: Queue
    workers: int
    running: int = 0
    waiting: int = 0
    failed: int = 0
    waiting_since: datetime | None = None


class WorkerState(BaseModel):
    """The processes of one machine that share a device."""

    host: str
    device: str
    release: str
    queues: list[Queue]
    is_scheduler: bool
    alive: bool
    seen_at: datetime


class Failure(BaseModel):
    id: int
    kind: JobKind
    assay_id: int | None
    assay_name: str | None
    error: str
    created_at: datetime


class Mail(Output):
    id: int
    kind: MailKind
    address: str
    state: DeliveryState
    error: str | None
    created_at: datetime
    sent_at: datetime | None


class Disk(BaseModel):
    free_bytes: int
    total_bytes: int
    refuses_uploads: bool


class Status(BaseModel):
    """Times are in UTC. Lists hold the newest rows."""

    database: str
    disk: Disk
    last_backup: datetime | None
    mail_server: str | None
    queues: list[QueueState]
    workers: list[WorkerState]
    failures: list[Failure]
    mail: list[Mail]


def status(lab: Lab, db: Session, user: User) -> Status:
    disk, smtp_url = shutil.disk_usage(lab.store.root), lab.settings.smtp_url
    workers = roster.everyone(db)
    mail = db.scalars(select(Delivery).order_by(Delivery.id.desc()).limit(MOST_ROWS))
    return Status(
        database="SQLite" if lab.engine.dialect.name == "sqlite" else "PostgreSQL",
        disk=Disk(
            free_bytes=disk.free, total_bytes=disk.total, refuses_uploads=lab.store.is_nearly_full()
        ),
        last_backup=last_backup(db),
        mail_server=smtp_url.host if smtp_url else None,
        queues=_queues(db, workers),
        workers=_by_machine(workers),
        failures=_failures(db, user),
        mail=[Mail.model_validate(delivery) for delivery in mail],
    )


def _queues(db: Session, workers: list[Worker]) -> list[QueueState]:
    served = [worker.queue for worker in workers if roster.is_alive(worker)]
    states = {queue: QueueState(name=queue, workers=served.count(queue)) for queue in Queue}
    totals = select(Job.kind, Job.state, func.count(), func.min(Job.run_after))
    for kind, state, number, earliest in db.execute(totals.group_by(Job.kind, Job.state)):
        queue = states[QUEUES[kind]]
        setattr(queue, state, getattr(queue, state) + number)
        if state is JobState.WAITING and earliest < (queue.waiting_since or now()):
            queue.waiting_since = earliest
    return list(states.values())


def _by_machine(workers: list[Worker]) -> list[WorkerState]:
    groups: dict[tuple[object, ...], WorkerState] = {}
    for one in workers:
        alive = roster.is_alive(one)
        group = groups.setdefault(
            (one.host, one.device, one.release, alive),
            WorkerState(
                host=one.host,
                device=one.device,
                release=one.release,
                queues=[],
                is_scheduler=one.queue is None,
                alive=alive,
                seen_at=one.seen_at,
            ),
        )
        group.queues += [one.queue] if one.queue else []
        group.seen_at = max(group.seen_at, one.seen_at)
    return sorted(groups.values(), key=lambda group: not group.alive)


def _failures(db: Session, user: User) -> list[Failure]:
    """An error can quote a file's or a condition's name, which a blinded admin must not see."""
    is_open = permissions.open_to(user)
    all_are_open = db.scalar(select(Assay.id).where(~is_open).limit(1)) is None
    rows = db.execute(
        select(Job, Assay.name, is_open)
        .outerjoin(Assay)
        .where(Job.state == JobState.FAILED)
        .order_by(Job.id.desc())
        .limit(MOST_ROWS)
    )
    failures = []
    for job, assay_name, may_see in rows:
        if job.assay_id is None:  # such as a backtest, which may have read any assay
            may_see = all_are_open or job.kind is JobKind.MAIL
        failures.append(
            Failure(
                id=job.id,
                kind=job.kind,
                assay_id=job.assay_id if may_see else None,
                assay_name=assay_name,
                error=(job.error or "") if may_see else WITHHELD,
                created_at=job.created_at,
            )
        )
    return failures


def retry(db: Session, job_id: int | None = None) -> None:
    """One failed job, or all."""
    retried = jobs.retry(db, Job.id.is_not(None) if job_id is None else Job.id == job_id)
    if not retried:
        raise ConflictError("There is no failed job to try again. Someone may just have done so")
    audit.record(db, f"tried {plural(retried, 'failed job')} again")


def send_test_mail(lab: Lab, db: Session, user: User) -> None:
    if lab.settings.smtp_url is None:
        raise ConflictError("No mail server is set. Start Wormcast with WORMCAST_SMTP_URL")
    notifications.post(db, MailKind.TEST, user)

import errno
from datetime import timedelta

from alembic import command
from sqlalchemy import select, update

from app.db import now
from app.jobs import service as jobs
from app.jobs.broker import Broker
from app.jobs.models import QUEUES, Job, JobKind, JobState
from app.jobs.queues import Queue
from app.lab.schema import alembic_config
from workers.tasks.runner import TASKS, run_job

MINUTES = timedelta(minutes=5)


def all_jobs(lab):
    with lab.sessions.begin() as db:
        return list(db.scalars(select(Job)))


def test_the_migrations_build_exactly_the_tables_of_the_models(lab):
    config = alembic_config()
    with lab.engine.connect() as config.attributes["connection"]:
        assert command.check(config) is None


def test_a_burst_of_counts_makes_one_job_and_a_repeated_message_does_nothing(lab, ada):
    ada.assay()
    for day in range(5):
        ada.count(1, day, dead=1)
    (job,) = all_jobs(lab)
    run_job(lab, job.id, "a worker")
    left = [(one.id, one.kind) for one in all_jobs(lab)]
    run_job(lab, job.id, "a worker")
    assert [(one.id, one.kind) for one in all_jobs(lab)] == left
    assert ada.call("GET", "/conditions/1")["forecast"]["as_of"] == 4


def test_every_kind_of_job_has_a_task_and_a_queue():
    assert set(JobKind) == set(TASKS) == set(QUEUES)


def test_a_backlog_is_sent_once_and_behind_what_is_urgent(lab, ada):
    with lab.sessions.begin() as db:
        for photo_id in range(jobs.BATCH + 5):
            jobs.enqueue(db, JobKind.LOOK, photo_id, None)
    ada.assay()
    broker = Broker(lab)
    broker.prepare()
    broker.dispatch()
    assert (broker.depth(Queue.FORECASTS), broker.depth(Queue.PHOTOS)) == (1, jobs.BATCH - 1)
    for _ in range(3):
        with lab.sessions.begin() as db:
            db.execute(update(Job).where(Job.sent_at < now()).values(sent_at=now() - MINUTES))
        for chore in broker.sweep.chores:
            chore.do()
    assert (broker.depth(Queue.FORECASTS), broker.depth(Queue.PHOTOS)) == (1, jobs.BATCH + 5)


def test_a_worker_that_seemed_dead_does_not_swallow_a_newer_change(lab, ada, monkeypatch):
    def asleep(*_):
        with lab.sessions.begin() as db:
            db.execute(update(Job).values(heartbeat_at=now() - MINUTES))
            jobs.rescue_abandoned(db)
        ada.count(1, 3, dead=1)

    ada.assay()
    with monkeypatch.context() as patch:
        patch.setitem(TASKS, JobKind.FORECAST, asleep)
        run_job(lab, all_jobs(lab)[0].id, "a laptop")
    assert ada.condition()["forecast"]["as_of"] == 3


def test_a_full_disk_or_an_orderly_stop_costs_a_job_no_attempt(lab, ada, monkeypatch):
    def write(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    ada.assay()
    with lab.sessions.begin() as db:
        job = jobs.claim(db, all_jobs(lab)[0].id, "a worker")
        jobs.hand_back(db, "a worker")
    monkeypatch.setitem(TASKS, JobKind.FORECAST, write)
    run_job(lab, job.id, "a worker")
    (job,) = all_jobs(lab)
    assert (job.state, job.attempts) == (JobState.WAITING, 0) and job.run_after > now()


def test_a_job_that_kills_its_worker_every_time_ends_as_a_failure(lab, ada):
    ada.assay()
    (job,) = all_jobs(lab)
    for _ in range(jobs.MOST_ATTEMPTS):
        with lab.sessions.begin() as db:
            db.execute(update(Job).values(run_after=now()))
            jobs.claim(db, job.id, "a worker").heartbeat_at = now() - MINUTES
            jobs.rescue_abandoned(db)
    progress = ada.call("GET", "/assays/1/progress")
    assert (progress["pending"], len(progress["failures"])) == (False, 1)

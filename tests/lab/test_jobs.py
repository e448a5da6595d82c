from datetime import timedelta

import pytest
from alembic import command
from sqlalchemy import select, text, update

from app.db import now
from app.errors import InputError
from app.jobs import service as jobs
from app.jobs.models import Job
from app.lab.service import alembic_config, open_lab
from workers.tasks.runner import run_job


def all_jobs(lab):
    with lab.sessions.begin() as db:
        return list(db.scalars(select(Job)))


def test_the_migrations_build_exactly_the_tables_of_the_models(lab):
    config = alembic_config()
    with lab.engine.connect() as config.attributes["connection"]:
        assert command.check(config) is None


def test_a_database_from_a_newer_release_is_refused(lab):
    with lab.engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Wormcast"):
        open_lab(lab.settings)


def test_a_burst_of_counts_makes_one_job_and_a_repeated_message_does_nothing(lab, ada):
    ada.assay()
    for day in range(5):
        ada.count(1, day, dead=1)
    (job,) = all_jobs(lab)
    run_job(lab, job.id)
    left = [(one.id, one.kind) for one in all_jobs(lab)]
    run_job(lab, job.id)
    assert [(one.id, one.kind) for one in all_jobs(lab)] == left
    assert ada.call("GET", "/conditions/1")["forecast"]["as_of"] == 4


def test_a_job_that_the_broker_lost_is_sent_again(lab, ada):
    ada.assay()
    with lab.sessions.begin() as db:
        assert (len(jobs.take_due(db)), jobs.take_due(db)) == (1, [])
        db.execute(update(Job).values(sent_at=now() - 2 * jobs.RESEND_AFTER))
        assert len(jobs.take_due(db)) == 1


def test_a_job_that_kills_its_worker_every_time_ends_as_a_failure(lab, ada):
    ada.assay()
    (job,) = all_jobs(lab)
    for _ in range(jobs.MOST_ATTEMPTS):
        with lab.sessions.begin() as db:
            db.execute(update(Job).values(run_after=now()))
            jobs.claim(db, job.id).heartbeat_at = now() - timedelta(minutes=5)
            jobs.rescue_abandoned(db)
    progress = ada.call("GET", "/assays/1/progress")
    assert (progress["pending"], len(progress["failures"])) == (False, 1)

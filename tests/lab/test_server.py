"""The admin's page, and the settings of a shared server."""

import os
import shutil
import subprocess
import time
from datetime import UTC, datetime, timedelta
from itertools import islice

import numpy as np
import pytest
from fastapi.testclient import TestClient
from pydantic import AnyUrl, HttpUrl
from sqlalchemy import select, text, update

from app.accounts.models import Role, User
from app.assays.models import Assay
from app.db import local, now
from app.errors import InputError
from app.jobs import service as jobs
from app.jobs.housekeeping import housekeeping
from app.jobs.models import Job, JobKind, JobState, Worker
from app.jobs.queues import Queue
from app.lab.service import open_lab
from app.settings import Settings
from tests.conftest import WORMCAST
from tests.samples import encode
from tests.server import wait_until


@pytest.fixture
def admin(lab, ada, ben):
    with lab.sessions.begin() as db:
        db.execute(update(User).values(role=Role.MEMBER))
        db.execute(update(User).filter_by(email="ada@example.org").values(role=Role.ADMIN))
    return ada


def fail_every_job(lab, error):
    with lab.sessions.begin() as db:
        db.execute(update(Job).values(state=JobState.FAILED, error=error))


def worker(key, queue, device, silent_for):
    seen_at = now() - silent_for
    return Worker(
        key=key, host="rig", pid=1, queue=queue, device=device, release="1", seen_at=seen_at
    )


def test_only_an_admin_sees_or_runs_the_server(admin, ben):
    assert ben.http.get("/admin").status_code == 403
    for method, path in [("GET", "status"), ("POST", "retries"), ("POST", "test-mail")]:
        assert ben.refused(method, f"/admin/{path}").startswith("403")


def test_the_page_shows_workers_with_their_devices_and_queues_that_nobody_serves(lab, admin):
    admin.assay()
    with lab.sessions.begin() as db:
        db.add(worker("a", Queue.PHOTOS, "NVIDIA <A100>", timedelta(0)))
        db.add(worker("b", Queue.FORECASTS, "CPU", timedelta(minutes=5)))
    queues = {queue["name"]: queue for queue in admin.call("GET", "/admin/status")["queues"]}
    assert (queues["forecasts"]["workers"], queues["forecasts"]["waiting"]) == (0, 1)
    assert (queues["photos"]["workers"], queues["photos"]["waiting"]) == (1, 0)
    page = admin.page("/admin")
    assert "NVIDIA &lt;A100&gt;" in page and "Silent" in page
    assert "No worker is serving forecasts, mail, counts, history and training" in page


def test_a_failed_job_can_be_tried_again_alone_or_with_the_rest(lab, admin):
    for _ in range(3):
        admin.assay()
    fail_every_job(lab, "out of memory")
    first, *rest = admin.call("GET", "/admin/status")["failures"]
    admin.call("POST", f"/admin/jobs/{first['id']}/retries")
    assert admin.refused("POST", f"/admin/jobs/{first['id']}/retries").startswith("409")
    assert admin.call("GET", "/admin/status")["failures"] == rest
    admin.call("POST", "/admin/retries")
    assert admin.work().count(JobKind.FORECAST) == 3
    assert "tried 2 failed jobs again" in admin.page("/audit")


def test_a_blinded_admin_learns_no_condition_from_a_failure(lab, admin, ben):
    ben.assay("daf-2")
    with lab.sessions.begin() as db:
        jobs.enqueue(db, JobKind.BACKTEST, 1, None)
    fail_every_job(lab, "daf-2/plate 1.png is corrupt")
    assert admin.page("/admin").count("daf-2/plate") == 2
    with lab.sessions.begin() as db:
        holder = select(User.id).filter_by(email="ben@example.org").scalar_subquery()
        db.execute(update(Assay).values(key_holder_id=holder))
    status = admin.call("GET", "/admin/status")
    assert len(status["failures"]) == 2 and "daf-2" not in f"{status} {admin.page('/admin')}"


def test_a_test_mail_goes_to_the_admin_and_into_the_log(lab, admin, mailbox):
    assert "No mail server is set" in admin.refused("POST", "/admin/test-mail")
    lab.settings.smtp_url = AnyUrl(mailbox.url)
    admin.call("POST", "/admin/test-mail")
    admin.work()
    (logged,) = admin.call("GET", "/admin/status")["mail"]
    assert (logged["kind"], logged["state"]) == ("test", "sent")
    assert [mail["To"] for mail in mailbox.messages] == ["ada@example.org"]


def test_housekeeping_clears_only_what_was_left_long_ago(lab):
    with lab.sessions.begin() as db:
        db.add(worker("recent", None, "", timedelta(minutes=5)))
        db.add(worker("gone", None, "", timedelta(days=1)))
    with lab.store.scratch() as in_use:
        left = in_use.parent.with_name("left")
        left.mkdir()
        os.utime(left, (0, 0))
        for chore in housekeeping(lab).chores:
            chore.do()
        assert in_use.parent.exists() and not left.exists()
    with lab.sessions.begin() as db:
        assert db.scalars(select(Worker.key)).all() == ["recent"]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_cookies_are_secure_when_a_proxy_gives_the_lab_an_https_address(lab, app, scheme):
    lab.settings.base_url = HttpUrl(f"{scheme}://worms.example.org")
    cookie = TestClient(app).get("/signin").headers["set-cookie"]
    assert ("Secure" in cookie) == (scheme == "https")


def test_the_time_zone_setting_decides_which_day_it_is(tmp_path, monkeypatch):
    for wrong in ("Europe/Madird", "../zones", "CEST"):
        with pytest.raises(InputError, match="WORMCAST_TIME_ZONE"):
            open_lab(Settings(data_dir=tmp_path, time_zone=wrong))
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "UTC")
            open_lab(Settings(data_dir=tmp_path, time_zone="Pacific/Auckland"))
            noons = [datetime(2027, month, 1, 12, tzinfo=UTC) for month in (1, 7)]
            assert [f"{local(noon):%d %H}" for noon in noons] == ["02 01", "02 00"]
    finally:
        time.tzset()


def test_a_worker_without_the_shared_folder_says_so_and_takes_no_job(lab, ada, wormcast):
    ada.assay()
    ada.photo(1, 1, encode(np.zeros((40, 40), np.uint8)))
    shutil.rmtree(lab.store.root / "originals")
    result = wormcast("worker", "--data-dir", lab.store.root)
    assert result.returncode == 1 and "none of this lab's photos" in result.stderr


def test_a_worker_stops_when_another_release_changes_the_database(lab, admin):
    command = [WORMCAST, "worker", "--queue", "mail", "--data-dir", lab.store.root]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: admin.call("GET", "/admin/status")["workers"], "the worker")
            with lab.engine.begin() as connection:
                connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
            assert "another release" in process.stderr.readline()
            assert any("newer Wormcast" in line for line in islice(process.stderr, 3))
        finally:
            process.terminate()

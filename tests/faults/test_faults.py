"""Nothing that was acknowledged is lost or counted twice, whatever is killed or goes away."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx2 as httpx
import pytest
from sqlalchemy import delete, func, select, update

from app.db import now
from app.jobs import service as jobs
from app.jobs.models import Job, JobKind
from app.observations.models import Observation
from tests.samples import as_table, weibull_counts
from tests.server import wait_until

on_a_server = pytest.mark.parametrize("running", ["server"], indirect=True)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "state=", "-p", str(pid)], capture_output=True).stdout
    return state.strip() not in (b"", b"Z")


def observations(stack, assay):
    with stack.lab.sessions() as db:
        return db.scalar(select(func.count()).where(Observation.plate_id.in_(assay.plate_ids)))


def mail_log(stack):
    return stack.api.get("/api/admin/status").json()["mail"]


def test_a_thousand_photos_and_a_long_job_delay_no_forecast_or_mail(stack, photos):
    holds = stack.hold("look"), stack.hold("backtest")
    busy = stack.assay()
    photo_id = busy.photo(1, photos[1]).json()["id"]
    table = as_table({"N2": weibull_counts(8, seed=2)})
    import_id = stack.api.post("/api/imports", files={"file": ("old.csv", table)}).json()["id"]
    stack.api.post("/api/backtests", json={"import_id": import_id}).raise_for_status()
    for held in holds:
        held.wait()
    with stack.lab.sessions.begin() as db:
        db.add_all(Job(kind=JobKind.LOOK, subject_id=photo_id) for _ in range(1000))

    assert stack.assay_that_can_halt().settled()["forecast"]["halt"]["recommended"]
    assert len(stack.mailbox.messages) == 1
    queues = {one["name"]: one for one in stack.api.get("/api/admin/status").json()["queues"]}
    assert (queues["photos"]["waiting"], queues["training"]["running"]) == (1000, 1)

    with stack.lab.sessions.begin() as db:
        db.execute(delete(Job).where(Job.kind == JobKind.LOOK, Job.assay_id.is_(None)))
    for held in holds:
        held.release()
    busy.settled()


def test_workers_killed_just_before_they_commit_count_each_photo_once(stack, photos):
    assay = stack.assay()
    for kind in ("look", "count", "forecast"):
        (stack.traps / f"kill-{kind}").touch()
    for day, data in photos.items():
        assert assay.photo(day, data).status_code == 202
    assert assay.deaths() == {3: 1} and assay.read()["forecast"]["as_of"] == 4
    assert not list(stack.traps.glob("kill-*"))


def test_a_job_whose_whole_machine_dies_is_taken_up_by_another(stack):
    first, second, held = stack.assay(), stack.assay(), stack.hold("forecast")
    first.count(3, dead=1)
    held.wait()  # so that the next job goes to the other machine
    known = {worker.key for worker in stack.workers()}
    with stack.worker("forecasts") as machine:
        doomed = stack.hold("forecast")
        second.count(5, dead=2)
        doomed.wait()
        (lost,) = [worker for worker in stack.workers() if worker.key not in known]
        machine.kill()
        wait_until(lambda: not is_running(lost.pid), "its process to follow it")
    held.release()
    with stack.lab.sessions.begin() as db:
        silent = now() - jobs.PRESUMED_DEAD_AFTER - timedelta(seconds=1)
        db.execute(update(Job).filter_by(worker_key=lost.key).values(heartbeat_at=silent))
    assert second.settled()["forecast"]["as_of"] == 5 and second.deaths() == {5: 2}


def test_a_web_server_killed_among_counts_and_an_upload_keeps_what_it_acknowledged(stack, photos):
    assay, acknowledged = stack.assay(worms=900), []

    def keep_counting():
        day = 1
        while True:
            try:
                assay.count(day, dead=1).raise_for_status()
            except httpx.TransportError:
                return day
            acknowledged.append(day)
            day += 1

    photographed, files = stack.assay(), {"file": ("photo.png", photos[1])}
    path = f"/api/plates/{photographed.plate_ids[0]}/photos"
    request = stack.api.build_request("POST", path, data={"day": 1}, files=files)
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    stored = stack.lab.store.originals()
    with socket.create_connection(("127.0.0.1", stack.server.port)) as upload:
        upload.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n".encode() + request.read()[:-5000])
        with ThreadPoolExecutor() as pool:
            counting = pool.submit(keep_counting)
            wait_until(lambda: len(acknowledged) > 5, "some counts")
            stack.server.kill_and_restart()
    assert stack.lab.store.originals() == stored
    assert set(acknowledged) <= set(assay.deaths())
    # Whoever got no answer sends it again, whether or not it had arrived.
    unanswered = counting.result()
    assay.count(unanswered, dead=1).raise_for_status()
    assert assay.deaths() == dict.fromkeys([*acknowledged, unanswered], 1)
    assert [photographed.photo(1, photos[1]).json()["duplicate"] for _ in "12"] == [False, True]
    assert photographed.settled()["summary"]["alive"] == 5


def test_a_photo_that_crashes_every_worker_ends_as_a_failure_and_the_queue_moves_on(stack, photos):
    assay = stack.assay()
    assay.photo(4, photos[4], "poison.png").raise_for_status()
    for day in (1, 2, 3):
        assay.photo(day, photos[day]).raise_for_status()
    assert assay.deaths() == {3: 1}
    (failure,) = stack.api.get("/api/admin/status").json()["failures"]
    assert failure["assay_id"] == assay.id and "The worker stopped" in failure["error"]
    assert "1 job failed" in stack.api.get(f"/assays/{assay.id}").text


def test_two_workers_on_one_plate_and_an_overtaken_forecast_give_the_one_result(stack, photos):
    with stack.worker("photos", "counts", "forecasts"):
        assay = stack.assay()
        looks = stack.hold("look"), stack.hold("look")
        for day, held_jobs in ((1, 1), (2, 2)):
            assay.photo(day, photos[day]).raise_for_status()
            wait_until(lambda n=held_jobs: sum(one.sprung.exists() for one in looks) == n, "looks")
        older_count = stack.hold("count")
        for held in looks:
            held.release()
        older_count.wait()
        for day in (3, 4):
            assay.photo(day, photos[day]).raise_for_status()
        wait_until(lambda: assay.read()["summary"]["dead"], "the newer count")
        older_count.release()
        assert assay.deaths() == {3: 1} and observations(stack, assay) == len(photos)

        older_forecast = stack.hold("forecast")
        assay.count(6, dead=1)
        older_forecast.wait()
        assay.count(8, dead=1)
        newer = wait_until(lambda: assay.read()["forecast"], "the newer forecast")
        older_forecast.release()
        assert assay.settled()["forecast"] == newer and newer["as_of"] == 8


def test_mail_waits_for_its_server_and_a_refused_address_costs_nobody_else(stack):
    ben = stack.member("ben@example.org")
    stack.mailbox.refuses = {"ben@example.org"}
    stack.mailbox.stop()
    assay = stack.assay_that_can_halt(ben)

    def attempts():
        stack.skip_waits()
        return [job.attempts for job in stack.jobs() if job.kind is JobKind.MAIL]

    wait_until(lambda: min(attempts(), default=0) > jobs.MOST_ATTEMPTS, "many attempts")
    stack.mailbox.start()
    wait_until(lambda: not attempts(), "the mail")
    assert [mail["To"] for mail in stack.mailbox.messages] == ["ada@example.org"]
    assert {mail["state"] for mail in mail_log(stack)[:2]} == {"sent", "refused"}
    assert assay.settled()["forecast"]["halt"]["recommended"]


def test_a_crash_at_the_moment_of_sending_repeats_the_same_message(stack):
    (stack.traps / "kill-mail").touch()
    stack.assay_that_can_halt().settled()
    wait_until(lambda: mail_log(stack)[0]["state"] == "sent", "the second attempt")
    first, second = stack.mailbox.messages
    assert first["Message-ID"] == second["Message-ID"]


@on_a_server
def test_counts_are_saved_while_redis_is_down_and_forecast_when_it_is_back(stack):
    assay = stack.assay()
    stack.redis.stop()
    assert assay.count(3, dead=2).status_code == 201
    wait_until(lambda: "Jobs are kept, but wait" in stack.api.get("/admin").text, "the warning")
    assert assay.read()["pending"]
    stack.redis.start()
    assert assay.settled()["forecast"]["as_of"] == 3


@on_a_server
def test_jobs_flushed_from_redis_are_sent_again(stack, photos):
    assay, held = stack.assay(), stack.hold("look")
    for day, data in photos.items():
        assay.photo(day, data).raise_for_status()
    held.wait()
    wait_until(lambda: stack.redis.client.llen("photos") >= 2, "jobs in the queue")
    stack.redis.client.flushall()
    held.release()
    assert assay.deaths() == {3: 1} and observations(stack, assay) == len(photos)


@on_a_server
def test_postgres_restarts_in_the_middle_of_a_job(stack):
    assay, held = stack.assay(), stack.hold("forecast")
    assay.count(3, dead=2).raise_for_status()
    held.wait()
    stack.postgres.stop()
    held.release()
    refusal = assay.count(4, dead=1)
    assert refusal.status_code == 503 and "not answering" in refusal.text
    assert assay.photo(4, b"a photo").status_code == stack.api.get("/healthz").status_code == 503
    stack.postgres.start()
    assert assay.settled()["forecast"]["as_of"] == 3
    assay.count(4, dead=1).raise_for_status()
    assert assay.deaths() == {3: 2, 4: 1}

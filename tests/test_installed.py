"""Wormcast as real processes: installed from a wheel, stopped, killed, and on real services."""

import json
import os
import signal
import socket
import subprocess
import sys
import sysconfig
from contextlib import suppress

import pytest

from tests.conftest import CHECKOUT
from tests.samples import PLATES, WORMS, encode, until_alive, weibull_counts
from tests.server import Server, wait_until
from workers.counting.simulate import draw_plate_series

ASSAY = {
    "name": "Trial",
    "start_date": "2026-11-02",
    "day_zero": "adult",
    "conditions": [
        {"name": "N2", "plates": [{"label": str(n + 1), "worms": WORMS} for n in range(PLATES)]},
        {"name": "photographed", "plates": [{"label": "1", "worms": 5}]},
    ],
}


def settled(api, condition_id):
    def answer():
        condition = api.get(f"/api/conditions/{condition_id}").json()
        return None if condition["pending"] else condition

    return wait_until(answer, "the jobs")


def do_the_main_job(server, mailbox, address=None):
    api = server.api()
    api.post("/api/assays", json=ASSAY).raise_for_status()
    for day, grey in draw_plate_series([2.5, 30, 30, 30, 30], [1, 2, 3, 4, 5], seed=3):
        photo = {"data": {"day": day}, "files": {"file": encode(grey)}}
        assert api.post(f"/api/plates/{PLATES + 1}/photos", **photo).status_code == 202
    for day, plates in until_alive(weibull_counts(20, seed=1), 20).items():
        for plate, alive in plates.items():
            count = {"day": day, "alive": alive}
            assert api.post(f"/api/plates/{plate}/counts", json=count).status_code == 201
    assert settled(api, 1)["forecast"]["halt"]["recommended"]
    assert settled(api, 2)["observed"][-1]["survival"] == pytest.approx(0.8)
    assert [mail["To"] for mail in mailbox.messages] == ["ada@example.org"]
    text = mailbox.messages[0].get_body(["plain"]).get_content()
    assert f"{address or server.url}/conditions/1" in text
    for path in (
        "/",
        "/assays/1",
        "/conditions/1",
        "/plates/5",
        "/captures/1",
        "/review",
        "/backtests",
    ):
        assert api.get(path).status_code == 200
    assert api.get("/static/base.css").status_code == 200


def workers_of(server):
    found = subprocess.run(
        ["pgrep", "-f", f"worker --data-dir {server.data_dir}"], capture_output=True
    )
    return [int(pid) for pid in found.stdout.split()]


def test_a_wheel_installed_elsewhere_does_the_main_job(tmp_path, mailbox):
    def run(*command):
        subprocess.run(command, check=True, capture_output=True, cwd=tmp_path)

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, CHECKOUT)
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python, (wheel,) = tmp_path / "env/bin/python", tmp_path.glob("*.whl")
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    # Borrows the libraries. Their .pth files, one of which names the checkout, are not followed.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    (tmp_path / "cli.py").write_text("raise SystemExit('a stray file was imported')")
    command = python.with_name("wormcast")
    with Server(
        tmp_path / "lab", command=command, smtp_url=mailbox.url, notice_delay_seconds=2
    ) as server:
        do_the_main_job(server, mailbox)
    assert server.process.returncode == 0 and not workers_of(server)


def test_the_server_listens_on_loopback_only_and_names_a_busy_port(tmp_path, wormcast):
    with Server(tmp_path / "lab", "--no-worker") as server:
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", server.port))
        second = wormcast("serve", "--port", server.port, "--data-dir", tmp_path / "other")
    assert second.returncode == 1 and second.stderr.count("\n") == 1
    assert "already in use" in second.stderr


def test_a_killed_worker_comes_back_and_none_outlives_a_killed_server(tmp_path):
    with Server(tmp_path / "lab") as server:
        api = server.api()
        api.post("/api/assays", json=ASSAY)
        settled(api, 1)
        for pid in workers_of(server):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        api.post("/api/plates/1/counts", json={"day": 3, "dead": 2})
        assert settled(api, 1)["forecast"]["as_of"] == 3
        server.process.kill()
        wait_until(lambda: not workers_of(server), "the worker to follow its server")


def test_the_demo_command_needs_no_server(tmp_path, wormcast):
    made = json.loads(wormcast("demo", "--data-dir", tmp_path / "lab", "--json").stdout)
    with Server(tmp_path / "lab", "--no-worker") as server:
        api = server.api()
        assay = api.get(f"/api/assays/{made['assay_id']}").json()
        assert assay["simulated"]
        for condition in assay["conditions"]:
            assert api.get(f"/api/conditions/{condition['id']}").json()["forecast"]["curve"]
            assert len(api.get(f"/api/plates/{condition['plates'][0]['id']}/captures").json()) == 12


def test_a_bad_setting_is_named_in_one_line(tmp_path, wormcast, monkeypatch):
    monkeypatch.setenv("WORMCAST_SMTP_URL", "mail.example.org")
    result = wormcast("token", "ada@example.org", "--data-dir", tmp_path)
    assert result.returncode == 1 and result.stderr.startswith("wormcast: WORMCAST_SMTP_URL")


def test_postgres_redis_and_a_separate_worker_need_no_scheduler(tmp_path, mailbox, postgres, redis):
    services = {"database_url": postgres.create(), "broker_url": redis.url, "smtp_url": mailbox.url}
    with (
        Server(tmp_path / "lab", "--no-worker", notice_delay_seconds=2, **services) as server,
        server.beside("worker"),
    ):
        do_the_main_job(server, mailbox)
    assert not list(server.data_dir.glob("*.db"))

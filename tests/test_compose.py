"""docker-compose.yml without a Docker engine: its commands run here, against real services."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from tempfile import NamedTemporaryFile

import pytest
import yaml

from tests.conftest import CHECKOUT, WORMCAST, need
from tests.server import Server, wait_until
from tests.services import Redis
from tests.test_installed import do_the_main_job

REQUIRED = {
    "POSTGRES_PASSWORD": "4be1",
    "REDIS_PASSWORD": "77a0",
    "WORMCAST_BASE_URL": "https://worms.example.org",
    "WORMCAST_TIME_ZONE": "Europe/Madrid",
}


def compose_config(variables):
    program = shutil.which("docker-compose")
    need(program, "docker-compose on the PATH")
    environment = {"PATH": os.environ["PATH"], **variables}
    with NamedTemporaryFile() as empty:  # in place of the .env of a clone that is in use
        command = [program, "--env-file", empty.name, "--profile", "gpu", "config"]
        return subprocess.run(
            command, cwd=CHECKOUT, env=environment, capture_output=True, text=True
        )


def services(**variables):
    result = compose_config(REQUIRED | variables)
    assert result.returncode == 0, result.stderr
    return yaml.safe_load(result.stdout)["services"]


@pytest.mark.parametrize("name", REQUIRED)
def test_no_secret_or_address_has_a_default(name):
    result = compose_config(REQUIRED | {name: ""})
    assert result.returncode != 0 and name in result.stderr


def test_every_service_is_checked_unprivileged_and_unreachable_from_elsewhere():
    assert "\nUSER wormcast\n" in (CHECKOUT / "Dockerfile").read_text()
    for name, service in services().items():
        assert service["healthcheck"]["test"] and service["volumes"], name
        assert service.get("user") == (None if "build" in service else name)
        assert all("127.0.0.1" in str(port) for port in service.get("ports", [])), name


def test_the_image_gets_all_that_the_wheel_is_built_from():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    needed = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    allowed = (CHECKOUT / ".dockerignore").read_text().split()
    assert {f"!{name}" for name in [*needed, project["project"]["readme"]]} <= set(allowed)


def test_its_commands_do_the_main_job_and_pass_their_health_checks(tmp_path, mailbox, postgres):
    stack = services(WORMCAST_SMTP_URL=mailbox.url, WORMCAST_NOTICE_DELAY_SECONDS="2")
    account = stack["postgres"]["environment"]
    postgres.execute("CREATE ROLE {POSTGRES_USER} LOGIN".format(**account))
    postgres.execute("CREATE DATABASE {POSTGRES_DB} OWNER {POSTGRES_USER}".format(**account))
    redis = Redis(*stack["redis"]["command"][1:])
    # Only places change: a container's name, port and folder become this machine's.
    places = {
        "@postgres:": "@127.0.0.1:",
        "@redis:": "@127.0.0.1:",
        "0.0.0.0": "127.0.0.1",
        "5432": str(postgres.port),
        "6379": str(redis.port),
    }
    programs = {
        "wormcast": WORMCAST,
        "python": sys.executable,
        "pg_isready": postgres.programs / "pg_isready",
    }

    def here(word):
        pattern = "|".join(map(re.escape, places))
        return re.sub(pattern, lambda found: places[found[0]], word)

    def is_healthy(name):
        _, program, *options = stack[name]["healthcheck"]["test"]
        environment = server.environment | stack["redis"]["environment"]
        environment["WORMCAST_DATA_DIR"] = str(server.data_dir)
        command = [programs.get(program, program), *map(here, options)]
        return subprocess.run(command, env=environment, capture_output=True).returncode == 0

    environment = stack["web"]["environment"]
    assert all(one["environment"] == environment for one in stack.values() if "build" in one)
    settings = {
        name.removeprefix("WORMCAST_"): value if value == mailbox.url else here(value)
        for name, value in environment.items()
        if name != "WORMCAST_DATA_DIR"
    }
    _, serve, *options = map(here, stack["web"]["command"])
    del options[options.index("--port") : options.index("--port") + 2]
    assert serve == "serve"
    with redis, Server(tmp_path / "lab", *options, **settings) as server, ExitStack() as running:
        places["8000"] = str(server.port)
        assert not is_healthy("worker") and not is_healthy("scheduler")
        for name in ("worker", "gpu-worker", "scheduler"):
            running.enter_context(server.beside(*stack[name]["command"][1:]))
        for name in stack:
            wait_until(lambda name=name: is_healthy(name), f"{name} to be healthy")
        do_the_main_job(server, mailbox, REQUIRED["WORMCAST_BASE_URL"])
        running.close()
        assert not is_healthy("worker") and not is_healthy("scheduler")
    assert "Traceback" not in server.log.read_text() and not list(server.data_dir.glob("*.db"))

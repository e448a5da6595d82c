import csv
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

CHECKOUT = Path(__file__).resolve().parents[1]
WORMCAST = str(Path(sys.executable).with_name("wormcast"))
DATABASES = {"sqlite": ["sqlite"], "postgres": ["postgres"], "both": ["sqlite", "postgres"]}

# Tests never touch the database, queue or mail server that this shell may be set up for.
for variable in [name for name in os.environ if name.startswith("WORMCAST_")]:
    del os.environ[variable]


def pytest_addoption(parser):
    parser.addoption("--database", choices=DATABASES, default="sqlite", help="What labs run on.")


def pytest_generate_tests(metafunc):
    if {"database", "server"} & set(metafunc.fixturenames):
        kinds = DATABASES[metafunc.config.getoption("database")]
        if "browser" in metafunc.fixturenames:  # too slow to run twice within CI's time
            kinds = kinds[:1]
        metafunc.parametrize("database_kind", kinds, indirect=True)


@pytest.fixture(autouse=True)
def database_kind(request, monkeypatch):
    """Sets the environment, so that the test's labs, servers and commands share one database."""
    kind = getattr(request, "param", None)
    if kind != "postgres":
        yield kind
        return
    postgres = request.getfixturevalue("postgres")
    url = postgres.create_migrated()
    monkeypatch.setenv("WORMCAST_DATABASE_URL", url)
    yield kind
    postgres.drop(url)


@pytest.fixture
def database(database_kind):
    """Ask for this, or for `lab` or `server`, to run on each database that `--database` names."""
    return database_kind


@pytest.fixture(scope="session")
def postgres():
    from tests.services import Postgres

    with Postgres() as postgres:
        yield postgres


@pytest.fixture
def redis():
    from tests.services import Redis

    with Redis() as redis:
        yield redis


def need(present, what):
    """Skip where something is missing, except in CI, which must provide everything."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def shared_data():
    folder = CHECKOUT.parent / "shared" / "data"
    need(folder.is_dir(), "the real data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def wormcast():
    """Run the installed command as a user would."""

    def run(*arguments):
        command = [WORMCAST, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    return run


@pytest.fixture
def mailbox():
    from tests.server import Mailbox

    mailbox = Mailbox()
    mailbox.start()
    yield mailbox
    mailbox.stop()


@pytest.fixture(scope="session")
def metformin_counts(shared_data):
    """Live counts by day, then plate."""
    days = defaultdict(dict)
    with (shared_data / "metformin_assay" / "counts.csv").open() as file:
        for row in csv.DictReader(file):
            days[int(row["day"])][row["plate"]] = int(row["alive"])
    return dict(days)

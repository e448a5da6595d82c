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

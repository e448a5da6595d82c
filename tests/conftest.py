import os
import subprocess
import sys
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

"""On a small tmpfs that really fills. It holds the photos and the database's tables."""

import shutil
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from app.backups.check import check
from tests.faults.conftest import SET_UPS, Stack
from tests.services import Postgres


@pytest.fixture
def disk():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "disk")
        folder.mkdir()
        folder.parent.chmod(0o755)
        command = ["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", folder]
        if subprocess.run(command, capture_output=True).returncode:
            pytest.skip("needs leave to mount a tmpfs")
        yield folder
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.fixture(params=SET_UPS)
def stack(request, disk):
    with ExitStack() as exits:
        services = {}
        if request.param == "server":
            postgres = exits.enter_context(Postgres())
            (disk / "tables").mkdir()
            if postgres.user:
                shutil.chown(disk / "tables", postgres.user)
            postgres.execute(f"CREATE TABLESPACE small LOCATION '{disk}/tables'")
            postgres.execute("CREATE DATABASE lab TABLESPACE small")
            services = {"database_url": postgres.url("lab")}
            services["broker_url"] = request.getfixturevalue("redis").url
        yield Stack(exits, disk, **services)


def fill(disk, leaving_bytes=0):
    with (disk / "ballast").open("ab", buffering=0) as ballast, suppress(OSError):
        while shutil.disk_usage(disk).free > leaving_bytes:
            ballast.write(bytes(4096))


def test_a_full_disk_is_named_and_all_goes_on_once_there_is_room(stack, disk, photos):
    counted, photographed = stack.assay(worms=1000), stack.assay()
    held = stack.hold("look")
    photographed.photo(1, photos[1]).raise_for_status()
    held.wait()

    fill(disk, leaving_bytes=1_500_000)
    refusal = photographed.photo(2, photos[2])
    assert refusal.status_code == 507 and "disk is full" in refusal.text
    assert "Uploads are refused" in stack.api.get("/admin").text
    counted.count(1, dead=1).raise_for_status()

    fill(disk)
    held.release()
    saved = [1]
    while (answer := counted.count(saved[-1] + 1, dead=1)).is_success:
        saved.append(saved[-1] + 1)
    assert answer.status_code == 507 and "disk is full" in answer.text
    assert stack.api.get(f"/conditions/{counted.condition_id}").status_code == 200

    (disk / "ballast").unlink()
    for day in (2, 3, 4):
        photographed.photo(day, photos[day]).raise_for_status()
    assert photographed.deaths() == {3: 1}
    assert counted.deaths() == dict.fromkeys(saved, 1)
    assert counted.read()["forecast"]["as_of"] == saved[-1]
    assert not stack.api.get("/api/admin/status").json()["failures"]
    assert not check(stack.lab).problems and not list(disk.glob("incoming/*"))

"""`wormcast upload`, against a real server."""

import json
import subprocess

import numpy as np
import pytest

from tests.conftest import WORMCAST
from tests.samples import encode
from tests.server import Server, wait_until


def photo(shade):
    return encode(np.full((64, 64), shade, np.uint8))


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "lab", "--no-worker") as server:
        yield server


def test_a_rig_sends_each_photo_once_and_outlasts_a_restart(server, wormcast, tmp_path):
    api, folder = server.api(), tmp_path / "rig"
    condition = {"name": "N2", "plates": [{"label": label, "worms": 9} for label in "12"]}
    details = {"name": "Rig", "start_date": "2026-11-02", "day_zero": "adult"}
    api.post("/api/assays", json=details | {"conditions": [condition]})
    (folder / "plate2").mkdir(parents=True)
    (folder / "plate2" / "day3.png").write_bytes(photo(1))
    (folder / "unnamed.png").write_bytes(photo(2))
    (folder / "broken.png").write_bytes(b"not a photo")
    (folder / "notes.txt").write_text("not sent")
    token = api.headers["Authorization"].split()[1]
    options = ["upload", str(folder), "--assay", "1", "--server", server.url, "--token", token]

    def days():
        return [capture["day"] for capture in api.get("/api/plates/2/captures").json()]

    first = wormcast(*options, "--json")
    assert json.loads(first.stdout) == {"filed": 1, "waiting": 1, "known": 0, "refused": 1}
    assert first.returncode == 1 and "rig/broken.png" in first.stderr
    assert days() == [3]
    assert "not valid" in wormcast(*options[:-1], "guess").stderr

    (waiting,) = api.get("/api/assays/1/photos").json()
    api.post("/api/assays/1/filings", json={"discard": [waiting["id"]]})
    with subprocess.Popen([WORMCAST, *options, "--watch"], stderr=subprocess.PIPE) as watcher:
        try:
            assert b"broken.png" in watcher.stderr.readline()
            (folder / "plate2" / "day4.png").write_bytes(photo(3))
            server.kill_and_restart()
            wait_until(lambda: days() == [3, 4], "the new photo")
        finally:
            watcher.terminate()
    assert api.get("/api/assays/1/photos").json() == []  # what was set aside stays so

"""Photo throughput with one worker and with two, and what a saved count waits meanwhile.

    python -m benchmarks.workers [--data ../shared/data] [--plates 6] [--only laptop|server]

The photos are the one real plate's, turned and mirrored. They are uploaded while no worker serves
photos, so that the clock covers finding the worms and counting the plates, and not the upload.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image

from benchmarks.lab import LAST_DAY, simulated_table
from tests.samples import encode
from tests.server import Server, wait_until
from tests.services import Postgres, Redis

DETAILS = {"name": "Timed", "start_date": "2026-11-02", "day_zero": "adult"}
SECONDS_BETWEEN_COUNTS = 2


def plate_photos(data: Path, plates: int) -> list[dict[int, bytes]]:
    paths = sorted((data / "plate_series" / "photos").glob("*.png"))
    days = {int(path.stem.partition("_")[2]): np.asarray(Image.open(path)) for path in paths}
    return [
        {
            day: encode(np.rot90(grey[::-1] if plate > 3 else grey, plate), compress_level=1)
            for day, grey in days.items()
        }
        for plate in range(plates)
    ]


def fill(api, plates: list[dict[int, bytes]]) -> None:
    """Assay 1 is typed in, and assay 2 photographed."""
    api.post("/api/imports", files={"file": ("t.csv", simulated_table(4, 10, LAST_DAY))})
    api.post("/api/imports/1/confirmation", json={"new_assay": DETAILS}).raise_for_status()
    wanted = [{"label": str(n + 1), "worms": 10} for n in range(len(plates))]
    made = api.post(
        "/api/assays", json=DETAILS | {"conditions": [{"name": "N2", "plates": wanted}]}
    )
    for plate, photos in zip(made.json()["conditions"][0]["plates"], plates, strict=True):
        for day, data in photos.items():
            photo = {"data": {"day": day}, "files": {"file": ("photo.png", data)}}
            api.post(f"/api/plates/{plate['id']}/photos", **photo).raise_for_status()


def measure(server: Server, workers: int, plates: list[dict[int, bytes]]) -> str:
    api, days, waits = server.api(), count(LAST_DAY + 1), []

    def progress(assay_id: int) -> dict:
        return api.get(f"/api/assays/{assay_id}/progress").json()

    def seconds_to_forecast() -> float:
        start = time.perf_counter()
        api.post("/api/plates/1/counts", json={"day": next(days), "dead": 0}).raise_for_status()
        wait_until(lambda: not progress(1)["pending"], "the forecast")
        return time.perf_counter() - start

    photos = sum(map(len, plates))
    with ExitStack() as running:
        others = ("forecasts", "mail", "history")
        running.enter_context(server.beside("worker", *(f"--queue={name}" for name in others)))
        fill(api, plates)
        wait_until(lambda: api.get("/api/conditions/1/past-forecasts").json(), "the history")
        for _ in range(workers):
            running.enter_context(server.beside("worker", "--queue=photos", "--queue=counts"))
        left = wait_until(lambda: (n := progress(2)["photos_left"]) < photos and n, "a photo")
        start = last_count = time.perf_counter()
        while progress(2)["pending"]:
            time.sleep(0.25)
            if time.perf_counter() - last_count > SECONDS_BETWEEN_COUNTS:
                waits.append(seconds_to_forecast())
                last_count = time.perf_counter()
        seconds = time.perf_counter() - start
    assert not progress(2)["failures"]
    return (
        f"{60 * left / seconds:4.0f} photos a minute; count to forecast {median(waits):.2f} s, "
        f"at worst {max(waits):.2f} s; web process {server.memory_mb('VmHWM'):.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--plates", type=int, choices=range(1, 9), default=6)
    parser.add_argument("--only", choices=["laptop", "server"])
    options = parser.parse_args()
    plates = plate_photos(options.data, options.plates)
    for set_up in [options.only] if options.only else ["laptop", "server"]:
        for workers in (1, 2):
            with ExitStack() as exits:
                folder, services = Path(exits.enter_context(tempfile.TemporaryDirectory())), {}
                if set_up == "server":
                    services["database_url"] = exits.enter_context(Postgres()).create()
                    services["broker_url"] = exits.enter_context(Redis()).url
                server = exits.enter_context(Server(folder / "lab", "--no-worker", **services))
                print(f"{set_up}, {workers} for photos: {measure(server, workers, plates)}")


if __name__ == "__main__":
    main()

"""Time the app through its API and its pages, on simulated counts and real photos.

    python -m benchmarks.lab [--data ../shared/data]

Each size gets a server of its own. The photo run needs the real plate, and Chromium.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from playwright.sync_api import Page, sync_playwright

from tests.browser.conftest import create_assay, launch_chromium, settle, sign_up, traces
from tests.server import Server, wait_until

SIZES = {"usual": (4, 10), "ten times": (40, 10)}  # conditions, and plates of 12 worms in each
LAST_DAY = 20


def simulated_table(conditions: int, plates: int, last_day: int) -> bytes:
    random, lines = np.random.default_rng(7), ["condition,plate,day,alive"]
    for condition in range(conditions):
        scale_days = random.uniform(18, 26)
        for plate in range(1, plates + 1):
            ages = scale_days * random.weibull(5, 12)
            lines += [
                f"c{condition},{plate},{day},{(ages > day).sum()}" for day in range(last_day + 1)
            ]
    return "\n".join(lines).encode()


def report(what: str, action, repeats: int = 1) -> None:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start)
    print(f"  {what:<52}{1000 * median(seconds):9.0f} ms", flush=True)


def peak_memory_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def time_counts(server: Server, page: Page, table: bytes) -> None:
    api = server.api()

    def wait() -> None:
        wait_until(lambda: not api.get("/api/assays/1/progress").json()["pending"], "the forecast")

    def load() -> None:
        api.post("/api/imports", files={"file": table}).raise_for_status()
        details = {"name": "Timed", "start_date": "2026-11-02", "day_zero": "adult"}
        body = {"new_assay": details, "control": "c0"}
        api.post("/api/imports/1/confirmation", json=body).raise_for_status()

    def count() -> None:
        api.post("/api/plates/1/counts", json={"day": LAST_DAY + 1, "dead": 0}).raise_for_status()

    report("import the table", load)
    wait_until(lambda: api.get("/api/conditions/1/past-forecasts").json(), "the history", 600)
    for path in (
        "/api/conditions/1",
        "/",
        "/assays/1",
        "/conditions/2",
        "/plates/1",
        "/assays/1/counts",
    ):
        report(f"GET {path}", lambda path=path: api.get(path).raise_for_status(), 15)
    report("dashboard drawn in Chromium", lambda: (page.goto("/conditions/2"), traces(page)), 5)
    report("saved count to fresh forecast", lambda: (count(), wait()), 3)
    report("save a count", count, 15)
    print(f"  the web server's peak memory: {peak_memory_mb(server.process.pid):.0f} MB")


def time_photos(page: Page, photos: list[Path], folder: Path) -> None:
    """Five plates' worth and more, by turning and mirroring the one real plate."""
    for number in range(100):
        plate, photo = number // len(photos), photos[number % len(photos)]
        grey = np.rot90(cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE), plate)
        path = folder / "photos" / f"plate{plate + 1}" / photo.name
        path.parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(path), grey[::-1] if plate > 3 else grey)
    create_assay(page, "Photos", "N2", plates=6, worms=10)
    page.get_by_role("link", name="Upload photos").click()
    confirm = page.get_by_role("button", name="Count 100 photos")

    def upload() -> None:
        page.locator("#folder").set_input_files(folder / "photos")
        confirm.wait_for(timeout=300_000)

    def finish() -> None:
        confirm.click()
        page.wait_for_url("**/assays/2")
        settle(page)
        traces(page)

    report("100 photos: upload", upload)
    report("100 photos: last byte to dashboard", finish)


def time_demo(page: Page) -> None:
    def load() -> None:
        page.get_by_role("button", name="Load a simulated demo").click()
        page.wait_for_url("**/assays/1")
        settle(page)
        traces(page)

    report("demo button to dashboard, just after a start", load)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", choices=[*SIZES, "photos"])
    options = parser.parse_args()
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for run in [options.only] if options.only else [*SIZES, "photos"]:
            print(run)
            with tempfile.TemporaryDirectory() as name, Server(Path(name) / "lab") as server:
                page = browser.new_page(base_url=server.url)
                sign_up(page, server)
                if run in SIZES:
                    time_counts(server, page, simulated_table(*SIZES[run], LAST_DAY))
                else:
                    time_demo(page)
                    photos = sorted((options.data / "plate_series" / "photos").glob("*.png"))
                    time_photos(page, photos, Path(name))


if __name__ == "__main__":
    main()

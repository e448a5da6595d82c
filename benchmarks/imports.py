"""Time the import of 100,000 simulated worms, through the command, the API and the page.

    python -m benchmarks.imports [--worms 100000] [--at-limits]

Each table gets a server of its own, with no worker, so that forecasts do not compete.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, sync_playwright
from xlsxwriter import Workbook

from app import limits
from benchmarks.lab import peak_memory_mb, report
from tests.browser.conftest import launch_chromium, sign_up
from tests.conftest import WORMCAST
from tests.server import Server

WORMS_PER_PLATE = 40
PLATES_PER_CONDITION = 50
PEAK_OF_A_COMMAND = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def simulated_tables(worms: int, folder: Path) -> list[Path]:
    random, number = np.random.default_rng(7), np.arange(worms)
    ages, died = 22 * random.weibull(5, worms), (random.random(worms) > 0.1).astype(int)
    plates = number // WORMS_PER_PLATE
    places = [(f"c{plate // PLATES_PER_CONDITION}", int(plate) + 1) for plate in plates]

    def per_worm(days: np.ndarray) -> list[tuple]:
        rows = zip(places, days.tolist(), died.tolist(), strict=True)
        return [("strain", "plate", "age", "event"), *((*at, day, dead) for at, day, dead in rows)]

    by_hand = per_worm(2 * np.ceil(ages / 2))
    tally = Counter(by_hand[1:])
    visits = sorted({row[:3] for row in tally})
    counts = [(*visit, tally[*visit, 1], tally[*visit, 0]) for visit in visits]
    tables = {
        "counts.csv": [("condition", "plate", "day", "dead", "censored"), *counts],
        "worms.csv": by_hand,
        "scanner.csv": per_worm(ages.round(4)),  # every death is a count of its own
    }
    for name, rows in tables.items():
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    with Workbook(folder / "worms.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(by_hand):
            sheet.write_row(at, 0, row)
    return [folder / name for name in (*tables, "worms.xlsx")]


def tables_at_the_limits(folder: Path) -> list[Path]:
    """The most counts, the most rows, and nearly the most bytes, cells and values at once."""
    random = np.random.default_rng(7)

    def worms(number: int, decimals: int, extra_columns: int = 0) -> Iterator[tuple]:
        yield ("strain", "plate", "age", "event", *(f"size {n}" for n in range(extra_columns)))
        for worm in range(number):
            plate, age = worm // WORMS_PER_PLATE, round(22 * random.weibull(5), decimals)
            sizes = 10**7 + random.integers(limits.MAX_TABLE_VALUES // 2, size=extra_columns)
            yield (f"c{plate // PLATES_PER_CONDITION}", plate + 1, age, 1, *sizes)

    tables = {
        "most-counts.csv": worms(limits.MAX_COUNTS_PER_IMPORT - 1, 6),
        "most-rows.csv": worms(limits.MAX_TABLE_ROWS - 1, 0),
        "most-bytes.csv": worms(limits.MAX_TABLE_CELLS // 25, 6, 20),
    }
    for name, rows in tables.items():
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return [folder / name for name in tables]


def time_command(table: Path) -> None:
    """Started from a small process, since a child inherits its parent's peak memory."""
    command = [sys.executable, "-c", PEAK_OF_A_COMMAND, WORMCAST, "preview", table]
    peaks_kb = []
    report("`wormcast preview`", lambda: peaks_kb.append(int(subprocess.check_output(command))))
    print(f"  its peak memory: {peaks_kb[0] / 1024:.0f} MB")


def time_server(table: Path, browser: Browser) -> None:
    with Server(table.with_name(table.name.replace(".", "-")), "--no-worker") as server:
        page = browser.new_context(base_url=server.url).new_page()
        sign_up(page, server)
        api = server.api()
        details = {"name": "Timed", "start_date": "2026-11-02", "day_zero": "adult"}

        def through_api() -> None:
            api.post("/api/imports", files={"file": table.read_bytes()}).raise_for_status()
            api.get("/api/imports/1").raise_for_status()
            api.post("/api/imports/1/confirmation", json={"new_assay": details}).raise_for_status()

        def through_page() -> None:
            page.get_by_label("CSV").set_input_files(table)
            page.get_by_role("button", name="Preview").click()
            page.get_by_label("Date of day 0").fill("2026-11-02")
            with page.expect_response("**/confirmation") as answer:
                page.get_by_role("button", name="Import").click()
            assert answer.value.ok

        report("upload, preview and confirm through the API", through_api)
        page.goto("/imports/new")
        report("the same in Chromium", through_page)
        print(f"  the web server's peak memory: {peak_memory_mb(server.process.pid):.0f} MB")
        page.context.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--worms", type=int, default=100_000)
    parser.add_argument("--at-limits", action="store_true", help="The largest tables allowed.")
    given = parser.parse_args()
    tables = tables_at_the_limits if given.at_limits else partial(simulated_tables, given.worms)
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        for table in tables(Path(folder)):
            print(table.name)
            time_command(table)
            time_server(table, browser)


if __name__ == "__main__":
    main()

"""Time the forecaster on simulated assays: python benchmarks/forecast_speed.py"""

import csv
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from app.forecasts.result import DEFAULT_TOLERANCE, Cohort, ForecastMethod
from benchmarks.forecast_cohorts import as_cohort, wild_type
from workers.forecasting.training.movement import Rig
from workers.forecasting.training.simulator import simulate


def ten_plate_cohorts(photos: bool) -> Iterator[Cohort]:
    """Every visit from the first death to nearly the last, of one assay after another."""
    random = np.random.default_rng(1)
    while True:
        simulated = simulate(wild_type(), random, Rig() if photos else None)
        survival = simulated.tally.survival
        for visit in np.flatnonzero((survival < 1) & (survival > 0.02)):
            yield as_cohort(simulated, simulated.tally.first(visit + 1))


def time_command(forecasts: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "counts.csv"
        with table.open("w", newline="") as file:
            rows = csv.writer(file)
            rows.writerow(["assay", "condition", "plate", "day", "alive", "dead", "censored"])
            for number, cohort in enumerate(islice(ten_plate_cohorts(photos=False), forecasts)):
                rows.writerows(
                    [number, "A", plate.label, visit.day, visit.alive, visit.dead, visit.censored]
                    for plate in cohort.plates
                    for visit in plate.visits
                )
        command = [
            str(Path(sys.executable).with_name("wormcast")),
            "forecast",
            str(table),
            "--json",
        ]
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        seconds = time.perf_counter() - started
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    gigabytes = used.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    print(
        f"{forecasts} ten-plate forecasts through the command: {seconds:.0f} s "
        f"({used.ru_utime + used.ru_stime:.0f} s of CPU), {gigabytes:.2f} GB"
    )


def time_warm(method: ForecastMethod, photos: bool) -> None:
    from workers.forecasting.forecast import forecast_with
    from workers.forecasting.model import load_model

    milliseconds = []
    for cohort in islice(ten_plate_cohorts(photos), 201):
        started = time.perf_counter()
        forecast_with(load_model(), [cohort], method, DEFAULT_TOLERANCE)
        milliseconds.append(1000 * (time.perf_counter() - started))
    median, slow = np.quantile(milliseconds[1:], [0.5, 0.95])
    inputs = "counts and positions" if photos else "counts"
    print(f"Ten plates, {method}, {inputs}: median {median:.1f} ms, 95th centile {slow:.1f} ms")


if __name__ == "__main__":
    time_command(3000)  # first, or the child's peak memory would start from this process's torch
    time_warm(ForecastMethod.CALIBRATED, photos=False)
    time_warm(ForecastMethod.CALIBRATED, photos=True)
    time_warm(ForecastMethod.PUBLISHED, photos=True)

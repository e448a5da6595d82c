"""Score a forecast made part of the way through a finished cohort against what then happened."""

import numpy as np

from app.survival.estimates import Floats
from workers.forecasting.futures import read_curves
from workers.forecasting.outlook import Band
from workers.forecasting.promise import keeps_promise
from workers.forecasting.tally import Tally

STAGES = {"quarter dead": 0.75, "half dead": 0.5, "three quarters dead": 0.25}
FINISHED_SURVIVAL = 0.02


def stage_visits(finished: Tally) -> dict[str, int]:
    """The first visit of each stage, but for stages that the curve jumped past."""
    visits = {}
    for stage, alive in STAGES.items():
        visit = int((finished.survival <= alive).argmax())
        if max(alive - 0.25, FINISHED_SURVIVAL) < finished.survival[visit] <= alive:
            visits[stage] = visit
    return visits


def score_band(finished: Tally, visit: int, band: Band) -> tuple[float, float, float]:
    """On the later visits: the error in points, the share covered, and the width in points."""
    table = finished.table
    real = table.survival[visit + 1 :]
    estimate, lower, upper = read_curves(band.days, band.curves, table.days[visit + 1 :])
    covered = (real >= lower - 1e-3) & (real <= upper + 1e-3)
    error, width = np.abs(estimate - real).mean(), (upper - lower).mean()
    return 100 * float(error), float(covered.mean()), 100 * float(width)


def halt_was_kept(finished: Tally, visit: int, band: Band, tolerance: float) -> bool:
    table = finished.table
    # Visits go on past the real end, so that too long a tail counts against the forecast.
    step = float(np.median(np.diff(table.days)))
    days = np.append(table.days, np.arange(table.days[-1], band.days[-1] + step, step)[1:])
    real: Floats = np.append(table.survival[:-1], np.zeros(len(days) - len(table.days) + 1))
    ahead = read_curves(band.days, band.curves[0], days[visit + 1 :])
    forecast = np.append(real[: visit + 1], ahead)
    return bool(keeps_promise(days, forecast, real, finished.deaths, tolerance))

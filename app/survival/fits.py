"""Weibull and Gompertz curves fitted by maximum likelihood, to deaths on the days as recorded.

Either curve's level follows from its slope in closed form, so only the slope is searched for.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from app.survival.estimates import LifeTable

FEWEST_DEATHS = 3
# The slope is searched for with ages as shares of the oldest.
FLATTEST, STEEPEST = 1e-3, 300


@dataclass(frozen=True)
class Weibull:
    """Survival is exp(-(day / scale) ** shape)."""

    shape: float
    shape_se: float
    scale_days: float
    aic: float


@dataclass(frozen=True)
class Gompertz:
    """Mortality is initial_rate * exp(ageing_rate * day), per day."""

    initial_rate: float
    ageing_rate: float
    ageing_rate_se: float
    doubling_days: float
    aic: float


def why_no_fit(table: LifeTable) -> str | None:
    if not table.dead.any():
        return "no deaths"
    if table.dead.sum() < FEWEST_DEATHS or np.count_nonzero(table.dead) < 2:
        return "too few deaths"
    return None


def fit_weibull(table: LifeTable) -> Weibull | None:
    """None with too few deaths, or any on day 0."""
    aged = table.days > 0
    if why_no_fit(table) or table.dead[~aged].any():
        return None
    log_age = np.log(table.days[aged] / table.last_day)
    dead, worms = table.dead[aged], (table.dead + table.censored)[aged]
    deaths = dead.sum()

    def score(shape: float) -> float:
        exposure = worms * np.exp(shape * log_age)
        return float(deaths / shape + dead @ log_age - deaths * exposure @ log_age / exposure.sum())

    if (found := _best_slope(score)) is None:
        return None
    shape, se = found
    level = deaths / (worms @ np.exp(shape * log_age))
    log_likelihood = (
        deaths * (math.log(level * shape / table.last_day) - 1) + (shape - 1) * dead @ log_age
    )
    scale_days = float(table.last_day * level ** (-1 / shape))
    return Weibull(shape, se, scale_days, float(4 - 2 * log_likelihood))


def fit_gompertz(table: LifeTable) -> Gompertz | None:
    """None with too few deaths, or where mortality does not rise with age."""
    if why_no_fit(table):
        return None
    age, worms, deaths = table.days / table.last_day, table.dead + table.censored, table.dead.sum()

    def score(slope: float) -> float:
        mean_age = worms @ (age * np.exp(slope * age)) / (worms @ np.expm1(slope * age))
        return float(table.dead @ age - deaths * (mean_age - 1 / slope))

    if (found := _best_slope(score)) is None:
        return None
    slope, se = found
    ageing_rate = slope / table.last_day
    initial_rate = float(deaths * ageing_rate / (worms @ np.expm1(slope * age)))
    log_likelihood = deaths * (math.log(initial_rate) - 1) + slope * table.dead @ age
    return Gompertz(
        initial_rate,
        ageing_rate,
        se / table.last_day,
        math.log(2) / ageing_rate,
        float(4 - 2 * log_likelihood),
    )


def _best_slope(score: Callable[[float], float]) -> tuple[float, float] | None:
    """Where the profile likelihood peaks, and the standard error from its curvature there."""
    if score(FLATTEST) <= 0 or score(STEEPEST) >= 0:
        return None
    slope = float(scipy.optimize.brentq(score, FLATTEST, STEEPEST))
    step = 1e-4 * max(slope, 1)
    return slope, math.sqrt(2 * step / (score(slope - step) - score(slope + step)))

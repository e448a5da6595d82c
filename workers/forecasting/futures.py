"""Whole possible futures of a cohort: a hazard curve each, then chance in who dies and when."""

from dataclasses import dataclass

import numpy as np

from app.survival.estimates import Floats
from workers.forecasting.pace import PaceMixture, cumulative_hazard, time_to_hazard
from workers.forecasting.tally import Tally

SEED = 0
FUTURES = 1000
MOST_VISITS = 120
# Every cohort's futures step through the same days, so that any two can be compared.
STEP_DAYS = np.concatenate(
    [
        np.arange(0.25, 8, 0.25),
        np.arange(8, 64),
        *(np.arange(64 * 2**octave, 128 * 2**octave, 2 * 2**octave) for octave in range(6)),
    ]
)


@dataclass(frozen=True)
class Futures:
    """A row per future, from the highest hazard to the lowest, and a column per day.

    The first column is the day of the last count.
    """

    days: Floats
    alive: Floats
    dead: Floats  # since the last count
    survival: Floats  # Kaplan-Meier; zero once no worm is left


def draw_futures(tally: Tally, mixture: PaceMixture) -> Futures:
    random = np.random.default_rng(SEED)
    age, worms = tally.age_days, tally.left_alive
    paces = mixture.draw(FUTURES, random)
    paces = paces[np.argsort(time_to_hazard(paces, 1))]
    last_death = float(np.quantile(time_to_hazard(paces, np.log(worms) + 3), 0.95))
    first, last = np.searchsorted(STEP_DAYS, [age, age * (1 + last_death)], "right")
    days = np.append(age, STEP_DAYS[first : last + 2])
    hazard = np.diff(cumulative_hazard(paces, days / age - 1), axis=1).T.astype(float)
    dying = -np.expm1(-np.maximum(hazard, 0))
    dying[-1] = 1
    leaving = -np.expm1(-_censoring_per_day(tally) * np.diff(days))

    alive = np.zeros((len(days), FUTURES), np.int64)
    dead = np.zeros_like(alive)
    alive[0] = worms
    for step in range(1, len(days)):
        dead[step] = random.binomial(alive[step - 1], dying[step - 1])
        alive[step] = alive[step - 1] - dead[step]
        if leaving[step - 1]:
            alive[step] -= random.binomial(alive[step], leaving[step - 1])
        if not alive[step].any():
            days, alive, dead = days[: step + 1], alive[: step + 1], dead[: step + 1]
            break
    at_risk = np.maximum(np.roll(alive, 1, axis=0), 1)
    survival = tally.survival[-1] * np.cumprod(1 - dead / at_risk, axis=0) * (alive > 0)
    left, lost = (worms.T.astype(np.float32) for worms in (alive, dead.cumsum(axis=0)))
    return Futures(days, left, lost, survival.T)


def _censoring_per_day(tally: Tally) -> float:
    """From the latest third of the assay: young worms crawl off far more often than old ones."""
    recent = tally.days > tally.age_days * 2 / 3
    worm_days = (tally.at_risk.sum(axis=0) * np.diff(tally.days, prepend=0))[recent].sum()
    return float(tally.censored[:, recent].sum() / worm_days)


def coming_visits(tally: Tally, end_day: float) -> Floats:
    """The past week's schedule, repeated until it passes `end_day`."""
    age = tally.age_days
    counted = tally.days[tally.days > 0]
    gaps = np.diff(counted)[counted[1:] > age - 7] if len(counted) > 1 else np.array([age / 8])
    # A very long gap is more likely a run of quiet days that the table leaves out.
    gaps = np.minimum(gaps, max(age / 5, 3))
    gaps = np.maximum(gaps, (end_day - age) / MOST_VISITS)
    visits: Floats = age + np.cumsum(np.resize(gaps, MOST_VISITS + 1))
    return visits[: np.searchsorted(visits, end_day) + 1]


def read_curves(days: Floats, curves: Floats, wanted: Floats) -> Floats:
    """Interpolate curves along their last axis, holding each at its last value."""
    place = np.interp(wanted, days, np.arange(len(days)))
    before = place.astype(int)
    after = np.minimum(before + 1, len(days) - 1)
    values: Floats = curves[..., before]
    if (place > before).any():
        values = values + (curves[..., after] - values) * (place - before)
    return values

"""Tests of where two curves differ: at a set mortality, at their widest, and among the oldest."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from app.survival.estimates import ROUNDING, LifeTable, pool
from app.survival.summary import Observed, Pair

OLDEST_MORTALITY = 0.9


@dataclass(frozen=True)
class AtMortality:
    day: float  # by which that share of both conditions together had died
    survival_a: float
    survival_b: float
    p: float


@dataclass(frozen=True)
class WidestGap:
    day: float
    gap: float  # in survival, as a share
    p: float


def fisher_at_mortality(pair: Pair, share: float) -> AtMortality | None:
    """Two-sided, on the dead and the living. None if not reached, or withheld for the oldest."""
    day = _day_of_mortality(pair, share)
    if day is None:
        return None
    worms = [_dead_and_alive(table, day) for table in pair.tables]
    return _at_mortality(pair, day, scipy.stats.fisher_exact(worms).pvalue)


def maximal_lifespan(pair: Pair) -> AtMortality | None:
    """Gao's test: Mann-Whitney on the ages beyond the pooled 90% mortality, the rest set to zero.

    So both how many grow old and how old they grow count. Withheld if an arm was cut short.
    """
    day = _day_of_mortality(pair, OLDEST_MORTALITY)
    if day is None:
        return None
    ages = []
    for table in pair.tables:
        old = table.days > day
        oldest = np.repeat(table.days[old], (table.dead + table.censored)[old].astype(int))
        ages.append(np.append(oldest, np.zeros(_dead_and_alive(table, day)[0])))
    if not all(map(len, ages)) or not any(one.any() for one in ages):
        return None
    return _at_mortality(pair, day, scipy.stats.mannwhitneyu(*ages, method="asymptotic").pvalue)


def kolmogorov_smirnov(pair: Pair) -> WidestGap | None:
    """On the Kaplan-Meier curves up to the common day, with the large-sample p-value.

    Worms censored on the way are not counted towards the size, which errs on the safe side.
    """
    days = np.union1d(*(table.days for table in pair.tables))
    days = days[days <= pair.common_day]
    if not any(table.dead[table.days <= pair.common_day].any() for table in pair.tables):
        return None
    first, second = (table.survival_on(days) for table in pair.tables)
    gaps = np.abs(first - second)
    n_a, n_b = (
        table.worms - table.censored[table.days < min(pair.common_day, table.last_day)].sum()
        for table in pair.tables
    )
    p = scipy.special.kolmogorov(gaps.max() * math.sqrt(n_a * n_b / (n_a + n_b)))
    return WidestGap(float(days[gaps.argmax()]), float(gaps.max()), float(p))


def _day_of_mortality(pair: Pair, share: float) -> float | None:
    if pair.cut_short and share >= OLDEST_MORTALITY:
        return None
    both = pool(pair.tables)
    reached = both.days[both.survival < 1 - share + ROUNDING]
    if not len(reached) or not all(_followed_to(arm, reached[0]) for arm in (pair.a, pair.b)):
        return None
    return float(reached[0])


def _followed_to(arm: Observed, day: float) -> bool:
    return day <= arm.table.last_day or arm.is_complete or not arm.cut_short


def _dead_and_alive(table: LifeTable, day: float) -> tuple[int, int]:
    """The dead are scaled to the worms still followed, so that their share is the curve's.

    Counted as they stand, a condition that had lost more worms would seem to have died sooner.
    """
    dead = table.dead[table.days <= day].sum()
    alive = table.worms - dead - table.censored[table.days < day].sum()
    if alive:
        dead = alive / table.survival_after(day) - alive
    return round(dead), round(alive)


def _at_mortality(pair: Pair, day: float, p: float) -> AtMortality:
    a, b = (table.survival_after(day) for table in pair.tables)
    return AtMortality(day, a, b, float(p))

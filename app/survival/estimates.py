"""Kaplan-Meier estimates and the log-rank test, over the ledgers of a condition's plates.

Written on NumPy because a page needs dozens of fits; the tests pin them to R and lifelines.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.survival.ledger import PlateLedger

Floats = NDArray[np.floating[Any]]

Z_95 = 1.959963984540054
ROUNDING = 1e-9


@dataclass(frozen=True)
class LifeTable:
    """A row per day of observation. Deaths count before that day's censoring."""

    days: Floats
    dead: Floats
    censored: Floats  # includes worms still alive at their plate's last visit

    @cached_property
    def at_risk(self) -> Floats:
        return np.cumsum((self.dead + self.censored)[::-1])[::-1]

    @cached_property
    def survival(self) -> Floats:
        return np.cumprod(1 - self.dead / self.at_risk)

    @cached_property
    def greenwood(self) -> Floats:
        """What each day adds to the variance of the log of survival."""
        survivors = self.at_risk - self.dead
        zeros = np.zeros(len(self.days))
        return np.divide(self.dead, self.at_risk * survivors, out=zeros, where=survivors > 0)

    @property
    def last_day(self) -> float:
        return float(self.days[-1]) if len(self.days) else 0.0

    @property
    def worms(self) -> int:
        return round(float(self.dead.sum() + self.censored.sum()))

    def at_risk_on(self, days: Floats) -> Floats:
        return np.append(self.at_risk, 0)[np.searchsorted(self.days, days)]

    def dead_on(self, days: Floats) -> Floats:
        """`days` must be sorted and hold every day of this table."""
        dead = np.zeros(len(days))
        dead[np.searchsorted(days, self.days)] = self.dead
        return dead

    def dead_by(self, day: float) -> float:
        return float(self.dead[self.days <= day].sum())

    def survival_on(self, days: Floats) -> Floats:
        return np.append(1, self.survival)[np.searchsorted(self.days, days, side="right")]

    def survival_after(self, day: float) -> float:
        return float(self.survival_on(np.array([day]))[0])


def pool(tables: Sequence[LifeTable]) -> LifeTable:
    days, row = np.unique(np.concatenate([table.days for table in tables]), return_inverse=True)
    return LifeTable(
        days,
        np.bincount(row, np.concatenate([table.dead for table in tables])).astype(float),
        np.bincount(row, np.concatenate([table.censored for table in tables])).astype(float),
    )


def life_table(plates: Iterable[PlateLedger]) -> LifeTable:
    """Pool plates. A death is dated to the visit that found it."""
    rows: list[tuple[float, int, int]] = []
    for plate in plates:
        rows += [(visit.day, visit.dead, visit.censored) for visit in plate.visits]
        rows.append((plate.last_day, 0, plate.alive))
    day, dead, censored = np.array(rows, dtype=float).reshape(-1, 3).T
    days, row = np.unique(day, return_inverse=True)
    dead, censored = (
        np.bincount(row, worms, len(days)).astype(float) for worms in (dead, censored)
    )
    followed = np.cumsum((dead + censored)[::-1])[::-1] > 0
    return LifeTable(days[followed], dead[followed], censored[followed])


def restricted_mean(table: LifeTable, up_to_day: float | None = None) -> tuple[float, float]:
    """The area under the curve and its standard error, as R's `survfit` gives them.

    By default the area ends on the last day on which a worm was followed.
    """
    if not len(table.days):
        return 0.0, 0.0
    end = table.days[-1] if up_to_day is None else up_to_day
    edges = np.minimum(np.concatenate([[0], table.days, [np.inf]]), end)
    areas = np.diff(edges) * np.append(1, table.survival)
    area_after = np.cumsum(areas[::-1])[::-1][1:]
    return float(areas.sum()), math.sqrt(area_after**2 @ table.greenwood)


def survival_band(table: LifeTable) -> tuple[Floats, Floats]:
    """The pointwise 95% interval on the log-log scale. NaN where survival is 1 or 0, as in R."""
    survival = np.where((table.survival > 0) & (table.survival < 1), table.survival, np.nan)
    reach = np.exp(Z_95 * np.sqrt(np.cumsum(table.greenwood)) / -np.log(survival))
    return survival**reach, survival ** (1 / reach)


def age_at_mortality(table: LifeTable, share: float, curve: Floats | None = None) -> float | None:
    """The first day by which this share has died, or None if not reached.

    Where the curve rests on exactly that share, the middle of that step, as in R. An edge of the
    band as `curve` gives that end of the age's interval.
    """
    steps = table.dead > 0
    days, survival = table.days[steps], (table.survival if curve is None else curve)[steps]
    reached = np.flatnonzero(survival < 1 - share + ROUNDING)
    if not len(reached):
        return None
    first = reached[0]
    if survival[first] > 1 - share - ROUNDING and first + 1 < len(days):
        return float(days[first] + days[first + 1]) / 2
    return float(days[first])


def median(table: LifeTable) -> float | None:
    return age_at_mortality(table, 0.5)


def chi2_p(chi2: float) -> float:
    """On one degree of freedom."""
    return math.erfc(math.sqrt(chi2 / 2))


def logrank(first: LifeTable, second: LifeTable) -> tuple[float, float] | None:
    """Mantel's chi-squared and its p-value, or None where no death can tell the two apart."""
    days = np.union1d(first.days, second.days)
    chi2 = float(
        logrank_chi2(
            first.at_risk_on(days),
            first.dead_on(days),
            second.at_risk_on(days),
            second.dead_on(days),
        )
    )
    return None if math.isnan(chi2) else (chi2, chi2_p(chi2))


def logrank_chi2(at_risk_a: Floats, dead_a: Floats, at_risk_b: Floats, dead_b: Floats) -> Floats:
    """The statistic along the last axis, so that many pairs go at once. NaN where undefined."""
    at_risk, dead = at_risk_a + at_risk_b, dead_a + dead_b
    with np.errstate(divide="ignore", invalid="ignore"):
        share = at_risk_a / at_risk
        informative = at_risk > 1
        excess = np.where(informative, dead_a - dead * share, 0).sum(axis=-1)
        spread = dead * share * (1 - share) * (at_risk - dead) / (at_risk - 1)
        variance = np.where(informative, spread, 0).sum(axis=-1)
        return np.where(variance > 0, excess**2 / variance, np.nan)


def chance_of_at_least(events: int, group: int, all_events: int, everyone: int) -> float:
    """Fisher's one-sided p: that a group holds this many of the events or more, by chance."""
    ways = sum(
        math.comb(all_events, inside) * math.comb(everyone - all_events, group - inside)
        for inside in range(max(events, 0), min(group, all_events) + 1)
    )
    return ways / math.comb(everyone, group)

"""What a cohort's futures add up to: the curve, its band, lifespans and the odds of a halt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from app.forecasts.result import Interval
from app.survival.estimates import Floats, median
from workers.forecasting.futures import FUTURES, Futures, coming_visits, read_curves
from workers.forecasting.promise import (
    SIGNIFICANT_CHI2,
    curves_chi2,
    keeps_promise,
    mean_days,
    risk_markup,
)
from workers.forecasting.tally import Tally


@dataclass(frozen=True)
class Band:
    """A forecast from the day of the last count to the day on which its upper edge is zero."""

    days: Floats
    curves: Floats  # three rows: the estimate, the lower edge and the upper edge


class Timeline:
    """The visits made and those likely to come, on which the finished assay will date deaths."""

    def __init__(self, tally: Tally, end_day: float) -> None:
        self.tally = tally
        self.coming = coming_visits(tally, end_day)
        self.days = np.append(tally.days, self.coming)

    def whole_curves(self, days: Floats, curves: Floats) -> Floats:
        """The observed curve, continued by each of `curves`."""
        seen = np.broadcast_to(self.tally.survival, (*curves.shape[:-1], len(self.tally.days)))
        return np.concatenate([seen, read_curves(days, curves, self.coming)], axis=-1)

    def median_days(self, whole_curves: Floats) -> Floats:
        reached = median(self.tally.table)
        if reached is not None:
            return np.full(whole_curves.shape[:-1], reached)
        days: Floats = self.days[(whole_curves <= 0.5).argmax(axis=-1)]
        return days


def interval(estimate: float, lower: float, upper: float) -> Interval:
    lower, upper = min(lower, estimate), max(upper, estimate)
    return Interval(estimate=round(estimate, 2), lower=round(lower, 2), upper=round(upper, 2))


def central_interval(estimate: float, draws: Floats) -> Interval:
    return interval(float(estimate), *np.quantile(draws, [0.025, 0.975]).tolist())


class Outlook:
    def __init__(self, tally: Tally, futures: Futures) -> None:
        self.tally = tally
        self.futures = futures
        self.timeline = Timeline(tally, futures.days[-1])
        self.ranked = np.sort(futures.survival, axis=0)
        # The middle fifth is as close as the median, without its steps of one whole worm.
        self.curve = self.ranked[FUTURES * 2 // 5 : FUTURES * 3 // 5].mean(axis=0)
        self.expected = self.timeline.whole_curves(futures.days, self.curve)
        self.finished = self.timeline.whole_curves(futures.days, futures.survival)
        self.mean_days = float(mean_days(self.timeline.days, self.expected))
        self.finished_means = mean_days(self.timeline.days, self.finished)

    def band(self, tail: float) -> Band:
        outside = int(tail * FUTURES)
        edges = self.ranked[[outside, -1 - outside]]
        return Band(self.futures.days, np.vstack([self.curve, edges]))

    @cached_property
    def mean_lifespan(self) -> Interval:
        return central_interval(self.mean_days, self.finished_means)

    @property
    def median_lifespan(self) -> Interval:
        medians = self.timeline.median_days
        return central_interval(float(medians(self.expected)), medians(self.finished))

    @cached_property
    def last_death_day(self) -> float:
        return float(np.median(self.timeline.days[(self.finished <= 0).argmax(axis=1)]))

    @property
    def _final_deaths(self) -> float:
        return self.tally.deaths + float(self.futures.dead[:, -1].mean())

    def risk_of_missing(self, tolerance: float, of_days: float) -> float:
        return self._risk(np.abs(self.finished_means / of_days - 1) > tolerance)

    def risk_of_halting(self, tolerance: float) -> float:
        days, worms = self.timeline.days, self._final_deaths
        return self._risk(~keeps_promise(days, self.expected, self.finished, worms, tolerance))

    def _risk(self, broken: NDArray[np.bool_]) -> float:
        return float(broken.mean() * risk_markup(self.tally.survival[-1]))

    def likely_halt_day(self, tolerance: float, chance: float, fewest_deaths: int) -> float | None:
        """The first coming visit whose counts will probably leave little enough in doubt.

        What a visit will reveal is taken as the part of each future's mean that a regression on
        that future's curve so far explains. None where the worms will probably be dead by then.
        """
        coming = self.timeline.coming[self.timeline.coming < self.last_death_day]
        some = self.finished[::4]
        error = self.finished_means[::4] / self.mean_days - 1
        chi2 = curves_chi2(self.expected, some, self._final_deaths).mean()
        unseen_by_logrank = np.sqrt(SIGNIFICANT_CHI2 * np.mean(error**2) / max(chi2, 1e-9))
        curves = some[:, len(self.tally.days) :][:, : len(coming)]
        level, area = (x - x.mean(axis=0) for x in (curves, curves.cumsum(axis=1)))
        doubt = _without(_without((error - error.mean())[:, None], level), _without(area, level))
        risk = np.mean(np.abs(doubt) > min(tolerance, unseen_by_logrank), axis=0)
        sure = risk * risk_markup(curves.mean(axis=0)) <= 1 - chance
        deaths = read_curves(self.futures.days, self.futures.dead.mean(axis=0), coming)
        ready = coming[sure & (self.tally.deaths + deaths >= fewest_deaths)]
        return float(ready[0]) if len(ready) else None


def _without(values: Floats, known: Floats) -> Floats:
    """The residual of a regression through the origin, column by column."""
    slope = (values * known).sum(axis=0) / ((known**2).sum(axis=0) + 1e-12)
    residual: Floats = values - slope * known
    return residual

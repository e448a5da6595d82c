"""An arm against its control, over the futures of both."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from app.forecasts.result import AgainstControl
from app.survival.estimates import Floats, logrank_chi2, restricted_mean
from workers.forecasting.arm import Arm
from workers.forecasting.futures import FUTURES, SEED, Futures
from workers.forecasting.outlook import central_interval
from workers.forecasting.promise import SIGNIFICANT_CHI2
from workers.forecasting.tally import Tally

NEARLY_ALL_DEAD = 0.05  # a curve that ends above this has no mean to compare with
# Arms of one assay share an incubator, a scorer and a batch of plates, so they tend to outlive
# their forecasts together. Taken as independent, comparisons look far less sure than they prove.
# At this correlation, the interval for the change in mean covers 95% of real pairs.
SHARED_HAZARD = 0.5


def _partners(correlation: float) -> NDArray[np.intp]:
    """For each future of one arm, the row of the other arm's future that goes with it."""
    ours, luck = np.random.default_rng(SEED).standard_normal((2, FUTURES))
    theirs = correlation * np.sort(ours) + np.sqrt(1 - correlation**2) * luck
    return np.argsort(np.argsort(theirs))


_PARTNERS = _partners(SHARED_HAZARD)


def logrank_verdicts(
    at_risk_a: Floats, dead_a: Floats, at_risk_b: Floats, dead_b: Floats
) -> Floats:
    """1 where the first group lives significantly longer, -1 where shorter, 0 where neither."""
    significant = logrank_chi2(at_risk_a, dead_a, at_risk_b, dead_b) > SIGNIFICANT_CHI2
    lead = (dead_b * at_risk_a - dead_a * at_risk_b) / np.maximum(at_risk_a + at_risk_b, 1)
    verdicts: Floats = significant * np.sign(lead.sum(axis=-1))
    return verdicts


class Comparison:
    """Both arms must have been counted. Rows are the futures of `arm`."""

    def __init__(self, arm: Arm, other: Arm) -> None:
        self.arm, self.other = arm, other
        ours, theirs = arm.futures, other.futures_to_compare()
        seen = np.union1d(arm.tally.days, other.tally.days)
        ahead = np.union1d(ours.days, theirs.days)
        # Once either arm is empty, later days add nothing to a log-rank test.
        days = np.append(seen, ahead[ahead > seen[-1]])
        end = np.searchsorted(days, min(ours.days[-1], theirs.days[-1]))
        self.days = days[: end + 1]
        self.ours = _at_risk_and_dead(arm.tally, ours, self.days)
        self.theirs = [
            rows[_PARTNERS] for rows in _at_risk_and_dead(other.tally, theirs, self.days)
        ]

    def _verdicts(self, last_day: float) -> Floats:
        """Halting either arm ends the comparison on that day."""
        kept = np.searchsorted(self.days, last_day, "right")
        return logrank_verdicts(*(rows[:, :kept] for rows in (*self.ours, *self.theirs)))

    @cached_property
    def _finished(self) -> Floats:
        return self._verdicts(np.inf)

    def changed_by_halt(self, day: float) -> NDArray[np.bool_]:
        """In which futures does halting `arm` on `day` give another verdict than carrying on?"""
        if not self.other.cohort.halted:
            return np.not_equal(self._verdicts(day), self._finished)
        ends = self.other.last_day
        return np.not_equal(self._verdicts(min(day, ends)), self._verdicts(ends))

    def against_control(self) -> AgainstControl | None:
        """None until both arms have a forecast or are finished."""
        ours, theirs = _means(self.arm), _means(self.other)
        if ours is None or theirs is None:
            return None
        estimate = 100 * (ours[0] / theirs[0] - 1)
        changes = 100 * (ours[1] / theirs[1][_PARTNERS] - 1)
        return AgainstControl(
            control=self.other.cohort.name,
            mean_change_percent=central_interval(estimate, changes),
            chance_significant=float(np.mean(self._finished != 0)),
        )


def _at_risk_and_dead(tally: Tally, futures: Futures, days: Floats) -> tuple[Floats, Floats]:
    """On each of `days`, the observed counts and then each future's."""
    edges = np.append(-1, days)
    visit = np.searchsorted(tally.days, edges, "right")
    step = np.maximum(np.searchsorted(futures.days, edges, "right") - 1, 0)
    alive = np.append(tally.start.sum(), tally.alive.sum(axis=0))[visit]
    alive = alive + futures.alive[:, step] - tally.left_alive
    dead = np.append(0, tally.dead.sum(axis=0).cumsum())[visit] + futures.dead[:, step]
    return alive[:, :-1], np.diff(dead, axis=1)


def _means(arm: Arm) -> tuple[float, Floats] | None:
    if not arm.why_no_forecast:
        return arm.outlook.mean_days, arm.outlook.finished_means
    mean, _ = restricted_mean(arm.tally.table)
    if arm.alive or arm.tally.survival[-1] > NEARLY_ALL_DEAD or not mean:
        return None
    return mean, np.full(FUTURES, mean)

"""Cox regression with Efron's handling of ties, as R's `coxph` and `cox.zph` give it.

All the worms of a condition share their covariates, so the work grows with conditions and days.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from app import limits
from app.errors import TooLargeError
from app.survival.estimates import Z_95, Floats, LifeTable, chi2_p, pool
from app.survival.summary import Observed

NO_INFORMATION = "cannot be estimated"
INFINITE, ZERO = "infinite", "zero"
# Where the deaths of two groups do not overlap, the likelihood flattens out with no peak.
WIDEST_FINITE_SE = 30

Stratum = Sequence[tuple[Observed, Sequence[float]]]  # each condition with its covariates


@dataclass(frozen=True)
class HazardRatio:
    """Above 1, worms die sooner. The numbers are all None where there is a `why_none`."""

    why_none: str | None = None
    ratio: float | None = None
    lower: float | None = None
    upper: float | None = None
    log_ratio: float | None = None
    se: float | None = None
    se_by_plate: float | None = None  # robust, with plates as clusters
    p: float | None = None
    proportional_p: float | None = None  # small where the ratio changes with age

    @property
    def is_unbounded(self) -> bool:
        return self.why_none in (INFINITE, ZERO)


@dataclass(frozen=True)
class CoxFit:
    terms: list[HazardRatio]
    proportional_p: float | None  # for all the terms together


class _Deaths:
    """One stratum's days with deaths: a row per condition and a column per day."""

    def __init__(self, stratum: Stratum) -> None:
        self.arms = [arm for arm, _ in stratum]
        tables = [arm.table for arm in self.arms]
        days = np.unique(np.concatenate([table.days for table in tables]))
        if len(days) * len(tables) > limits.MAX_COX_CELLS:
            raise TooLargeError("Too many conditions and ages for one Cox model. Choose fewer")
        dead = np.array([table.dead_on(days) for table in tables])
        any_dead = dead.any(axis=0)
        self.days, self.dead = days[any_dead], dead[:, any_dead]
        self.at_risk = np.array([table.at_risk_on(self.days) for table in tables])
        self.x = np.array([covariates for _, covariates in stratum], dtype=float)
        self.tied = self.dead.sum(axis=0).astype(int)
        # For each death: its day, and the share of that day's dead that Efron takes as gone.
        self.day_of = np.repeat(np.arange(len(self.days)), self.tied)
        place = np.arange(len(self.day_of)) - (np.cumsum(self.tied) - self.tied)[self.day_of]
        self.gone = place / self.tied[self.day_of]


class _Likelihood:
    """One stratum's partial likelihood and its derivatives, at given coefficients."""

    def __init__(self, deaths: _Deaths, coefficients: Floats) -> None:
        self.deaths, x = deaths, deaths.x
        log_risk = x @ coefficients
        log_risk -= log_risk.max()
        self.risk = np.exp(np.maximum(log_risk, -200))
        living, dying = (self.risk[:, None] * worms for worms in (deaths.at_risk, deaths.dead))
        total = living.sum(axis=0)[deaths.day_of] - deaths.gone * dying.sum(axis=0)[deaths.day_of]
        self.log = float(log_risk @ deaths.dead.sum(axis=1) - np.log(total).sum())
        self.living_x, self.dying_x = living.T @ x, dying.T @ x
        self.first = [self._by_day(deaths.gone**power / total) for power in range(2)]
        self.second = [self._by_day(deaths.gone**power / total**2) for power in range(3)]
        self.expected = living * self.first[0] - dying * self.first[1]
        self.score_by_day = (deaths.dead - self.expected).T @ x

    def _by_day(self, by_death: Floats) -> Floats:
        return np.bincount(self.deaths.day_of, by_death, len(self.deaths.days)).astype(float)

    def information(self, day_weights: Floats | float = 1) -> Floats:
        x, living, dying = self.deaths.x, self.living_x, self.dying_x
        both_living, mixed, both_dying = (day_weights * one for one in self.second)
        cross = living.T * mixed @ dying
        of_means = living.T * both_living @ living + dying.T * both_dying @ dying - cross - cross.T
        return np.asarray(x.T * (self.expected * day_weights).sum(axis=1) @ x - of_means)

    def plate_scores(self) -> Floats:
        """Each plate's share of the score, a row each."""
        deaths = self.deaths
        sums = [
            self.living_x * of_living[:, None] - self.dying_x * of_dying[:, None]
            for of_living, of_dying in (self.first, self.second[:2], self.second[1:])
        ]
        mean_x, scores = sums[0] / deaths.tied[:, None], []
        for arm, x, risk in zip(deaths.arms, deaths.x, self.risk, strict=True):
            # What one worm adds, by the number of days with deaths that it was there for.
            living = -risk * np.cumsum(np.outer(self.first[0], x) - sums[1], axis=0)
            dying = living + x - mean_x + risk * (np.outer(self.first[1], x) - sums[2])
            if_censored, if_dead = (np.vstack([0 * x, one]) for one in (living, dying))
            for plate in arm.by_plate:
                row = np.searchsorted(deaths.days, plate.days, side="right")
                scores.append(plate.dead @ if_dead[row] + plate.censored @ if_censored[row])
        return np.array(scores)


def cox(strata: Sequence[Stratum]) -> CoxFit:
    """Each stratum has a baseline of its own. Terms come in the order of the covariates."""
    parts = [_Deaths(stratum) for stratum in strata]
    every_x = np.concatenate([part.x for part in parts])
    spans = np.ptp(every_x, axis=0)
    spans[spans == 0] = 1
    for part in parts:
        part.x = (part.x - every_x.mean(axis=0)) / spans
    at_zero = [_Likelihood(part, np.zeros(len(spans))).information() for part in parts]
    kept = _independent(np.sum(at_zero, axis=0))
    terms = [HazardRatio(NO_INFORMATION)] * len(spans)
    if not kept:
        return CoxFit(terms, None)
    for part in parts:
        part.x = part.x[:, kept]
    coefficients = _maximise(parts, len(kept))
    fitted = [_Likelihood(part, coefficients) for part in parts]
    information = np.sum([one.information() for one in fitted], axis=0)
    variance = np.linalg.inv(information + 1e-12 * np.eye(len(kept)))
    se = np.sqrt(np.abs(np.diag(variance)))
    influence = np.concatenate([one.plate_scores() for one in fitted]) @ variance
    by_plate = np.sqrt(np.sum(influence**2, axis=0))
    has_plates = all(len(arm.plates) > 1 for part in parts for arm in part.arms)
    finite = [at for at in range(len(kept)) if se[at] < WIDEST_FINITE_SE]
    everyone = pool([arm.table for part in parts for arm in part.arms])
    proportional, overall = _proportional(fitted, everyone, finite)
    for at, term in enumerate(kept):
        if at not in proportional:
            terms[term] = HazardRatio(INFINITE if coefficients[at] > 0 else ZERO)
            continue
        log_ratio, error, robust = (
            float(one[at] / spans[term]) for one in (coefficients, se, by_plate)
        )
        ends = np.exp(np.minimum(log_ratio + Z_95 * error * np.array([0, -1, 1]), 700)).tolist()
        terms[term] = HazardRatio(
            None,
            ends[0],
            ends[1],
            ends[2],
            log_ratio,
            error,
            robust if has_plates else None,
            chi2_p((log_ratio / error) ** 2),
            proportional[at],
        )
    return CoxFit(terms, overall)


def _independent(information: Floats) -> list[int]:
    """The covariates that say something which those before them do not."""
    left, kept = information.copy(), []
    for at in range(len(left)):
        if left[at, at] > 1e-9 * max(information[at, at], 1):
            kept.append(at)
            left -= np.outer(left[at], left[at]) / left[at, at]
    return kept


def _maximise(parts: Sequence[_Deaths], terms: int) -> Floats:
    def loss(coefficients: Floats) -> tuple[float, Floats]:
        now = [_Likelihood(part, coefficients) for part in parts]
        score = np.sum([one.score_by_day.sum(axis=0) for one in now], axis=0)
        return -sum(one.log for one in now), -score

    def curvature(coefficients: Floats) -> Floats:
        return np.asarray(sum(_Likelihood(part, coefficients).information() for part in parts))

    options = {"gtol": 1e-6, "initial_trust_radius": 4}
    best = scipy.optimize.minimize(
        loss, np.zeros(terms), method="trust-exact", jac=True, hess=curvature, options=options
    )
    return np.asarray(best.x)


def _proportional(
    fitted: Sequence[_Likelihood], everyone: LifeTable, finite: list[int]
) -> tuple[dict[int, float | None], float | None]:
    """Grambsch and Therneau's score test for a ratio that drifts with the share already dead."""
    before = np.append(1, everyone.survival)[:-1]
    dead_share = 1 - before + everyone.dead @ (before - 1) / everyone.dead.sum()
    times = [dead_share[np.searchsorted(everyone.days, one.deaths.days)] for one in fitted]
    both = list(zip(fitted, times, strict=True))
    score = np.sum([time @ one.score_by_day for one, time in both], axis=0)[finite]
    plain, mixed, drift = (
        np.sum([one.information(time**power) for one, time in both], axis=0)[np.ix_(finite, finite)]
        for power in range(3)
    )
    variance = drift - mixed @ np.linalg.solve(plain, mixed)
    testable = _independent(variance)
    by_term = {
        term: chi2_p(score[at] ** 2 / variance[at, at]) if variance[at, at] > 1e-9 else None
        for at, term in enumerate(finite)
    }
    if not testable:
        return by_term, None
    chi2 = score[testable] @ np.linalg.solve(variance[np.ix_(testable, testable)], score[testable])
    return by_term, float(scipy.special.chdtrc(len(testable), chi2))

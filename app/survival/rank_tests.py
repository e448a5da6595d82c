"""The log-rank test and its weighted forms, for a pair or a trend, within or across trials."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from app.survival.estimates import ROUNDING, Floats, LifeTable, chi2_p

Weights = Callable[[Floats, Floats], Floats]  # of each day, from the pooled at risk and dead


def equal_weights(at_risk: Floats, dead: Floats) -> Floats:
    return np.ones(len(at_risk))


def gehan_weights(at_risk: Floats, dead: Floats) -> Floats:
    return at_risk


def tarone_ware_weights(at_risk: Floats, dead: Floats) -> Floats:
    return np.sqrt(at_risk)


def fleming_harrington_weights(rho: float, gamma: float) -> Weights:
    """S^rho (1 - S)^gamma, on pooled survival just before each day. R's `rho` is gamma = 0."""

    def weights(at_risk: Floats, dead: Floats) -> Floats:
        survival = np.append(1, np.cumprod(1 - dead / at_risk))[:-1]
        return np.asarray(survival**rho * (1 - survival) ** gamma)

    return weights


@dataclass(frozen=True)
class Excess:
    """Deaths beyond those expected in the groups with higher scores. Trials add up."""

    deaths: float
    variance: float

    @property
    def chi2(self) -> float | None:
        """None where no death can tell the groups apart."""
        return self.deaths**2 / self.variance if self.variance > ROUNDING else None

    @property
    def p(self) -> float | None:
        return None if self.chi2 is None else chi2_p(self.chi2)


def excess(
    tables: Sequence[LifeTable], weights: Weights = equal_weights, scores: Sequence[float] = (0, 1)
) -> Excess:
    """For two groups by default; with a score for each of more, the test for trend."""
    days = np.unique(np.concatenate([table.days for table in tables]))
    at_risk = np.array([table.at_risk_on(days) for table in tables])
    dead = np.array([table.dead_on(days) for table in tables])
    all_at_risk, all_dead = at_risk.sum(axis=0), dead.sum(axis=0)
    weight, score = weights(all_at_risk, all_dead), np.array(scores, dtype=float)
    mean_score = score @ at_risk / all_at_risk
    spread = np.sum((score[:, None] - mean_score) ** 2 * at_risk, axis=0) / all_at_risk
    draws = all_dead * (all_at_risk - all_dead) / np.maximum(all_at_risk - 1, 1)
    return Excess(
        float(weight @ (score @ dead - all_dead * mean_score)), float(weight**2 @ (draws * spread))
    )


def stratified(trials: Iterable[Excess]) -> Excess:
    trials = list(trials)
    return Excess(sum(one.deaths for one in trials), sum(one.variance for one in trials))

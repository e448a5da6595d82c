"""What a set of counts can say: a concentration with its interval, or else bounds and a reason."""

import math
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

import numpy as np
import scipy

from app.dose_response.curve import CHI2_95, Curve, Doses, Group, Link

BOUND_P = 0.05
STEP_TOLERANCE = 1e-3  # in log-likelihood: a fit no better than this is a step in all but name


@dataclass(frozen=True)
class Estimate:
    """With no estimate there is a reason, and the limits are one-sided 95% bounds."""

    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None
    reason: str | None = None

    def over(self, other: Self) -> tuple[float | None, float | None]:
        """The limits of the ratio of two independent estimates.

        Their reaches on the log scale add in quadrature (Zou and Donner's MOVER). Where one has
        only bounds, the far ends are divided, which errs on the wide side.
        """

        def limit(top: float | None, bottom: float | None, side: int) -> float | None:
            if top is None or bottom is None:
                return None
            if self.estimate is None or other.estimate is None:
                return top / bottom
            reach = math.hypot(math.log(top / self.estimate), math.log(bottom / other.estimate))
            return self.estimate / other.estimate * math.exp(side * reach)

        return limit(self.lower, other.upper, -1), limit(self.upper, other.lower, 1)


@dataclass(frozen=True)
class Words:
    embryos: str
    responded: str
    response: str


DEATH = Words("embryo", "died", "mortality")
MALFORMATION = Words("survivor", "was malformed", "malformation")


@dataclass(frozen=True)
class Endpoint:
    doses: Doses = field(repr=False)
    half: Estimate
    tenth: Estimate
    curve: Curve | None = None  # only where the data fix one

    @property
    def lacks_controls(self) -> bool:
        return bool(len(self.doses.n) and not self.doses.control_n)


@lru_cache(maxsize=128)
def fit(groups: tuple[Group, ...], link: Link, words: Words) -> Endpoint:
    doses = Doses(groups)
    curve = _curve(doses, link, words)
    if isinstance(curve, str):
        return Endpoint(doses, _bounded(doses, 0.5, curve), Estimate(reason=curve))
    return Endpoint(doses, _estimate(curve, 0.5, words), _estimate(curve, 0.1, words), curve)


def teratogenic_index(lc50: Estimate, ec50: Estimate) -> Estimate:
    if lc50.estimate and ec50.estimate:
        if not any(limits := lc50.over(ec50)):
            return Estimate(reason="The intervals of the LC50 and EC50 leave it open at both ends")
        return Estimate(lc50.estimate / ec50.estimate, *limits)
    missing = [name for name, one in (("LC50", lc50), ("EC50", ec50)) if one.estimate is None]
    return Estimate(None, *lc50.over(ec50), f"There is no {' and no '.join(missing)}")


def _curve(doses: Doses, link: Link, words: Words) -> Curve | str:
    """The curve, or why there is none."""
    if not len(doses.n):
        return f"No treated {words.embryos} has been scored for {words.response}"
    if doses.control_rate == 1:
        return f"Every control {words.embryos} {words.responded}"
    if not doses.events.any():
        return f"No treated {words.embryos} {words.responded}"
    if (doses.events == doses.n).all():
        return f"Every treated {words.embryos} {words.responded}"
    if len(doses.n) < 2:
        return "One concentration cannot give a curve"
    curve, step = Curve(doses, link), doses.step_likelihood()
    if 2 * (max(curve.likelihood, step) - doses.flat_likelihood()) < CHI2_95:
        return f"{words.response.capitalize()} does not rise clearly with concentration"
    if curve.likelihood > step + STEP_TOLERANCE:
        return curve
    if doses.events[-1] < doses.n[-1]:
        return f"{words.response.capitalize()} rises only at the highest concentration"
    partial = ((doses.events > 0) & (doses.events < doses.n)).any()
    return (
        f"{words.response.capitalize()} jumps from "
        f"{'the background' if doses.has_background else 'none'} to all"
        f"{' with at most one concentration partway' * bool(partial)}, so no slope can be fitted"
    )


def _estimate(curve: Curve, share: float, words: Words) -> Estimate:
    """Never extrapolated."""
    found, tested = curve.concentration_at(share), curve.doses.concentrations
    if tested[0] * (1 - 1e-6) <= found <= tested[-1] * (1 + 1e-6):
        if not any(limits := curve.interval(share)):
            return Estimate(reason="The counts fit a curve too poorly to set either limit")
        return Estimate(found, *limits)
    where = "is past {} at the lowest" if found < tested[0] else "stays under {} at the highest"
    reason = f"Fitted {words.response} {where.format(f'{share:.0%}')} concentration"
    return _bounded(curve.doses, share, reason)


def _bounded(doses: Doses, share: float, reason: str) -> Estimate:
    """The tested concentrations on either side, by exact binomial tests that assume no curve.

    A concentration is a lower bound if its response is clearly under the share, and an upper
    bound if clearly over. There are none where the response falls from over to under.
    """
    if doses.control_rate == 1:
        return Estimate(reason=reason)
    level = doses.control_rate + (1 - doses.control_rate) * share
    events, n = doses.events.astype(int), doses.n.astype(int)
    under = np.flatnonzero(scipy.special.bdtr(events, n, level) < BOUND_P)
    over = np.flatnonzero(scipy.special.bdtr(n - events, n, 1 - level) < BOUND_P)
    if under.max(initial=-1) > over.min(initial=len(n)):
        return Estimate(reason=f"{reason}: the response falls at higher concentrations")
    lower, upper = (doses.concentrations[some].tolist() for some in (under, over))
    return Estimate(None, max(lower, default=None), min(upper, default=None), reason)

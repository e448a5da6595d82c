"""A binomial dose-response curve, fitted by maximum likelihood.

The share that responds is c + (1 − c) F(a + b x), with x the logarithm of the concentration, F the
logistic or normal distribution, and c the background. c is fitted, to the controls and the treated
embryos together, if a control responded. Otherwise it is zero.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

Floats = NDArray[np.float64]

CHI2_95 = 3.841458820694124
STEEPEST_PER_GAP = 60  # on the link scale between the two closest doses: a step, to the last digit
FLATTEST = 1e-3
FURTHEST_FOLD = 1000  # beyond the tested range; an interval that reaches so far is open
BACKGROUND_LOGITS = (-16.0, 8.0)
LEAST_VARIANCE = 0.5
SCATTER_P = 0.15
LEAST_FREEDOM = 4  # with fewer, t would open the interval of many a sound test
RAYS = 600


class Link(StrEnum):
    LOGIT = "logit"
    PROBIT = "probit"


class Group(NamedTuple):
    """Embryos kept alike. A concentration of zero makes them controls."""

    concentration: float
    n: int
    events: int


@dataclass(frozen=True)
class Scatter:
    """How far the groups lie from the curve, against what binomial chance allows."""

    factor: float
    freedom: float
    p: float
    has_replicates: bool

    @property
    def widens(self) -> bool:
        """Replicate wells are expected to differ, so their scatter need not pass a test."""
        return self.factor > 1 and (self.has_replicates or self.p < SCATTER_P)


def saturated(events: Any, n: Any) -> float:
    """The log-likelihood of counts that each have their own rate."""
    xlogy, n = scipy.special.xlogy, np.asarray(n)
    rate = events / np.maximum(n, 1)
    return float(np.sum(xlogy(events, rate) + xlogy(n - events, 1 - rate)))


class Doses:
    """The groups pooled by concentration, which is all that the likelihood depends on."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self.groups = np.array([one for one in groups if one.n], float).reshape(-1, 3)
        is_control = self.groups[:, 0] == 0
        self.control_n, self.control_events = self.groups[is_control, 1:].sum(axis=0).tolist()
        treated = self.groups[~is_control]
        self.concentrations, place = np.unique(treated[:, 0], return_inverse=True)
        self.n, self.events = (np.bincount(place, treated[:, at]).astype(float) for at in (1, 2))
        self.has_background = self.control_events > 0
        self.control_rate = self.control_events / max(self.control_n, 1)

    def flat_likelihood(self) -> float:
        """The best that a curve with no slope can do."""
        return self._plateau(self.events.sum(), self.n.sum(), 0, 0)

    def step_likelihood(self) -> float:
        """The best that an infinitely steep curve can do. One dose may lie partway up it."""
        first_full = len(self.n) - int(np.cumprod((self.events == self.n)[::-1]).sum())
        at = max(first_full - 1, 0)
        below = self.events[:at].sum(), self.n[:at].sum()
        if below[0] and not self.has_background:
            return -math.inf
        return self._plateau(self.events[at], self.n[at], *below)

    def _plateau(self, events: float, n: float, low_events: float, low_n: float) -> float:
        """Some embryos at the background, and others at one rate that is no lower."""
        low_events, low_n = low_events + self.control_events, low_n + self.control_n
        if events * low_n < low_events * n:
            return saturated(events + low_events, n + low_n)
        return saturated(events, n) + saturated(low_events, low_n)


class Curve:
    """Needs two concentrations. Inside, x is centred and scaled, and c is held as its logit."""

    def __init__(self, doses: Doses, link: Link) -> None:
        self.doses, self.link = doses, link
        logs = np.log(doses.concentrations)
        self._centre, self._scale = float(logs.mean()), float(logs.std())
        self._x = self._scaled(doses.concentrations)
        self._steepest = min(STEEPEST_PER_GAP / float(np.diff(self._x).min()), 1e5)
        self._slopes = np.geomspace(0.1, self._steepest, 16)
        rate = min(max(doses.control_rate, 1e-6), 0.999)
        self._c_start = [math.log(rate / (1 - rate))] * doses.has_background
        best = min(map(self._climb, self._starts()), key=lambda found: found.fun)
        self._best: Floats = best.x
        self.likelihood = -float(best.fun)

    @property
    def background(self) -> float:
        return float(scipy.special.expit(self._best[2])) if self.doses.has_background else 0.0

    @property
    def slope(self) -> float:
        """Logits or probits for a tenfold rise in concentration."""
        return float(self._best[1]) / self._scale * math.log(10)

    def response(self, concentrations: Floats) -> Floats:
        return self._shares(self._best, self._scaled(concentrations))

    def concentration_at(self, share: float) -> float:
        """Where that share of the embryos that the background spares respond."""
        return self._unscaled(self._position(share))

    def interval(self, share: float) -> tuple[float | None, float | None]:
        """The 95% profile-likelihood interval of `concentration_at`. None is an open end."""
        return self._limit(share, -1), self._limit(share, 1)

    def band(self, concentrations: Floats) -> tuple[Floats, Floats]:
        """Pointwise 95% limits: the envelope of the curves that the intervals' test accepts."""
        shares = self._shares(self._edge().T[..., None], self._scaled(concentrations))
        return shares.min(axis=0), shares.max(axis=0)

    @cached_property
    def scatter(self) -> Scatter | None:
        """Pearson's statistic over the groups. None where too few of them can tell.

        A group expected to be nearly all or none has its variance raised to a floor, and counts
        for that much less of a degree of freedom. Otherwise one stray death would decide it.
        """
        concentrations, n, events = self.doses.groups.T
        shares = np.full(len(n), self.background)
        shares[concentrations > 0] = self.response(concentrations[concentrations > 0])
        variance = n * shares * (1 - shares)
        floored = np.maximum(variance, LEAST_VARIANCE)
        freedom = float(np.sum(variance / floored)) - len(self._best)
        if freedom < 1:
            return None
        chi2 = float(np.sum((events - n * shares) ** 2 / floored))
        has_replicates = bool(np.sum(concentrations > 0) >= 2 * len(self.doses.n))
        p = float(scipy.special.chdtrc(freedom, chi2))
        return Scatter(chi2 / freedom, freedom, p, has_replicates)

    @cached_property
    def _allowed_drop(self) -> float:
        """In log-likelihood. Finney's heterogeneity factor and Student's t allow for scatter."""
        if self.scatter and self.scatter.widens:
            t = float(scipy.special.stdtrit(max(self.scatter.freedom, LEAST_FREEDOM), 0.975))
            return self.scatter.factor * t**2 / 2
        return CHI2_95 / 2

    def _scaled(self, concentrations: Floats) -> Floats:
        return (np.log(concentrations) - self._centre) / self._scale

    def _unscaled(self, x: float) -> float:
        return math.exp(min(self._centre + x * self._scale, 700))

    def _on_link(self, share: float) -> float:
        inverse = scipy.special.logit if self.link is Link.LOGIT else scipy.special.ndtri
        return float(inverse(share))

    def _position(self, share: float) -> float:
        return float((self._on_link(share) - self._best[0]) / self._best[1])

    def _log_cdf(self, eta: Floats) -> Floats:
        log_cdf = scipy.special.log_expit if self.link is Link.LOGIT else scipy.special.log_ndtr
        return log_cdf(eta)  # type: ignore[no-any-return]

    def _log_density(self, eta: Floats) -> Floats:
        if self.link is Link.LOGIT:
            return self._log_cdf(eta) + self._log_cdf(-eta)
        return -(eta**2 + math.log(2 * math.pi)) / 2

    def _log_shares(self, params: Any, x: Floats) -> tuple[Floats, Floats]:
        """Of those that respond, and of those that do not."""
        eta = params[0] + params[1] * x
        yes, no = self._log_cdf(eta), self._log_cdf(-eta)
        if not self.doses.has_background:
            return yes, no
        spared = scipy.special.log_expit(-params[2])
        return np.logaddexp(params[2] + spared, spared + yes), spared + no

    def _shares(self, params: Any, x: Floats) -> Floats:
        return np.exp(self._log_shares(params, x)[0])

    def _likelihoods(self, params: Any) -> Any:
        """Each parameter is a number, or a column of them for many curves at once."""
        doses = self.doses
        yes, no = self._log_shares(params, self._x)
        total = np.sum(doses.events * yes + (doses.n - doses.events) * no, axis=-1, keepdims=True)
        if doses.has_background:
            spared = scipy.special.log_expit(-params[2])
            total = total + doses.control_events * params[2] + doses.control_n * spared
        return total[..., 0]

    def _gradient(self, params: Any) -> Floats:
        doses, eta = self.doses, params[0] + params[1] * self._x
        yes, no = self._log_shares(params, self._x)
        spared = scipy.special.log_expit(-params[2]) if doses.has_background else 0
        rise, others = spared + self._log_density(eta), doses.n - doses.events
        by_eta = doses.events * np.exp(rise - yes) - others * np.exp(rise - no)
        gradient = [by_eta.sum(), by_eta @ self._x]
        if doses.has_background:
            c = scipy.special.expit(params[2])
            treated = c * (doses.events @ np.exp(no - yes) - others.sum())
            gradient.append(treated + doses.control_events - doses.control_n * c)
        return np.array(gradient)

    def _starts(self) -> list[list[float]]:
        """With a background there can be several peaks, so climb from shallow and steep ones."""
        if not self.doses.has_background:
            return [[0.0, 1.0]]
        middles = np.linspace(self._x[0] - 1, self._x[-1] + 1, 48)
        starts = []
        for slopes in np.split(self._slopes, [5, 9]):
            b, middle = (one.reshape(-1, 1) for one in np.meshgrid(slopes, middles))
            at = np.argmax(self._likelihoods([-b * middle, b, *self._c_start]))
            starts.append([-b[at, 0] * middle[at, 0], b[at, 0], *self._c_start])
        return starts

    def _climb(self, start: list[float]) -> Any:
        return self._minimise(
            lambda params: (-self._likelihoods(params), -self._gradient(params)),
            start,
            [(None, None), (FLATTEST, self._steepest)],
            1e-13,
        )

    def _minimise(
        self, cost: Callable[..., Any], start: list[float], bounds: list[Any], tolerance: float
    ) -> Any:
        bounds = bounds + [BACKGROUND_LOGITS] * self.doses.has_background
        options = {"ftol": tolerance, "gtol": 1e-7}
        return scipy.optimize.minimize(
            cost, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options
        )

    def _profile(self, level: float, x: float) -> float:
        """The best log-likelihood of the curves that reach `level`, on the link scale, at x."""

        def cost(free: Floats) -> tuple[float, Floats]:
            b = math.exp(free[0])
            params = [level - b * x, b, *free[1:]]
            by = self._gradient(params)
            return -self._likelihoods(params), -np.array([b * (by[1] - x * by[0]), *by[2:]])

        b, c = self._slopes[:, None], self._best[2:].tolist()
        slope = self._slopes[np.argmax(self._likelihoods([level - b * x, b, *c]))]
        bounds = [(math.log(FLATTEST), math.log(self._steepest))]
        return -float(self._minimise(cost, [math.log(slope), *c], bounds, 1e-8).fun)

    def _limit(self, share: float, side: int) -> float | None:
        level, inside = self._on_link(share), self._position(share)
        furthest = self._x[-1 if side > 0 else 0] + side * math.log(FURTHEST_FOLD) / self._scale

        @cache
        def excess(x: float) -> float:
            drop = max(self.likelihood - self._profile(level, x), 0)
            return math.sqrt(drop) - math.sqrt(self._allowed_drop)  # nearly straight in x

        step = 0.2
        while side * (furthest - inside) > 0:
            if excess(outside := inside + side * step) > 0:
                return self._unscaled(scipy.optimize.brentq(excess, inside, outside, xtol=1e-4))
            inside, step = outside, 2 * step
        return None

    def _edge(self) -> Floats:
        """Parameters all round the edge of the accepted region, found along rays from the fit."""
        size = len(self._best)
        directions = np.random.default_rng(0).normal(size=(RAYS * (size - 1) ** 2, size))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        curvature = -scipy.optimize.approx_fprime(self._best, self._gradient)
        values, axes = np.linalg.eigh((curvature + curvature.T) / 2)
        directions = directions / np.sqrt(np.maximum(values, 1e-6)) @ axes.T
        lowest = [-np.inf, 0, BACKGROUND_LOGITS[0]][:size]
        near, far = np.full((len(directions), 1), -4.0), np.full((len(directions), 1), 8.0)
        for _ in range(14):
            reach = (near + far) / 2
            points = np.maximum(self._best + np.exp(reach) * directions, lowest)
            drop = self.likelihood - self._likelihoods(points.T[..., None])
            is_inside = (drop <= self._allowed_drop)[:, None]
            near, far = np.where(is_inside, reach, near), np.where(is_inside, far, reach)
        return np.asarray(points)

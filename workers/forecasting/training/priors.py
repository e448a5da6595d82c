"""Fit the simulator's priors to real cohorts: a Gaussian over traits for each lab.

Stochastic EM alternates between drawing each cohort's hidden traits, given its deaths, and
refitting its lab's Gaussian. Fitting cohorts one by one would mistake chance for variety.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, logit

from app.survival.estimates import Floats
from workers.forecasting.tally import Tally
from workers.forecasting.training.lifespans import HIDDEN_TRAITS, Trait, survival

MOST_COHORTS_PER_LAB = 400
FEWEST_CHAINS_PER_LAB = 48
BORROWED_COHORTS = 15  # how hard a small lab's spread is drawn to that of all labs
# Where the search starts, and a weak anchor for traits that the counts hardly reveal.
FIRST_GUESS = np.array([3, -2, 0, -1, -1.5, 0, -4, -1.3])
FIRST_SPREAD = np.array([0.4, 0.4, 1.5, 1, 1, 0.3, 1.2, 0.6])


@dataclass(frozen=True)
class Prior:
    mean: Floats
    root: Floats  # the Cholesky factor of the covariance

    def draw(self, random: np.random.Generator, widen: float = 1) -> Floats:
        return self.mean + widen * self.root @ random.standard_normal(len(self.mean))


@dataclass(frozen=True)
class Priors:
    labs: Sequence[Prior]
    any_lab: Prior  # adds the differences between labs, to stand for those not seen


def fit_priors(
    labs: Sequence[Sequence[Tally]], random: np.random.Generator, rounds: int = 150
) -> Priors:
    chosen = [_chains(cohorts, random) for cohorts in labs]
    lab_of = np.repeat(np.arange(len(labs)), [len(chains) for chains in chosen])
    sizes = [min(len(cohorts), MOST_COHORTS_PER_LAB) for cohorts in labs]
    tallies = [tally for chains in chosen for tally in chains]
    visits = _Visits(tallies)
    traits = np.array([_first_traits(tally) for tally in tallies])
    traits[:, 2:HIDDEN_TRAITS] += FIRST_SPREAD[2:] * random.standard_normal((len(traits), 6))
    recent = [traits]
    for _ in range(rounds):
        priors = _refit(np.array(recent), lab_of, sizes)
        traits = _wander(traits, visits, [priors.labs[lab] for lab in lab_of.tolist()], random)
        recent = [*recent[-2:], traits]
    return _refit(np.array(recent), lab_of, sizes)


def _chains(cohorts: Sequence[Tally], random: np.random.Generator) -> list[Tally]:
    """A lab with few cohorts gets several chains for each, to steady its estimate."""
    picked = [cohorts[number] for number in random.permutation(len(cohorts))]
    return picked[:MOST_COHORTS_PER_LAB] * -(-FEWEST_CHAINS_PER_LAB // len(cohorts))


class _Visits:
    """Every visit of every cohort in one flat table."""

    def __init__(self, tallies: Sequence[Tally]) -> None:
        self.cohort = np.repeat(np.arange(len(tallies)), [len(tally.days) for tally in tallies])
        self.day = np.concatenate([tally.days for tally in tallies])
        self.dead = np.concatenate([tally.dead.sum(axis=0) for tally in tallies])
        self.at_risk = np.concatenate([tally.at_risk.sum(axis=0) for tally in tallies])
        self.is_first = np.diff(self.cohort, prepend=-1) > 0

    def log_likelihood(self, traits: Floats) -> Floats:
        """Beta-binomial, so that a visit's noise is not read as a bend in the curve."""
        own = traits[self.cohort, :HIDDEN_TRAITS].T
        after = survival(own, self.day) + 1e-12
        dying = np.clip(1 - after / np.where(self.is_first, 1, np.roll(after, 1)), 1e-6, 1 - 1e-4)
        wobble = np.exp(own[Trait.VISIT_NOISE]) * np.log1p(-dying) * (1 - dying)
        firmness = dying * (1 - dying) / wobble**2
        die, live = firmness * dying, firmness * (1 - dying)
        visits = betaln(die + self.dead, live + self.at_risk - self.dead) - betaln(die, live)
        return np.bincount(self.cohort, visits).astype(float)


def _wander(
    traits: Floats, visits: _Visits, priors: Sequence[Prior], random: np.random.Generator
) -> Floats:
    """A few Metropolis steps for every cohort at once."""
    means, roots = np.array([p.mean for p in priors]), np.array([p.root for p in priors])
    whiten = np.linalg.inv(roots)

    def score(candidates: Floats) -> Floats:
        distance = np.einsum("cij,cj->ci", whiten, candidates - means)
        total: Floats = visits.log_likelihood(candidates) - 0.5 * (distance**2).sum(axis=1)
        return total

    current = score(traits)
    reach = FIRST_SPREAD * np.array([0.1, 0.5, 1, 0.7, 0.7, 0.4, 1, 0.8])
    for _ in range(20):
        step = random.standard_normal((len(traits), HIDDEN_TRAITS)) * reach
        proposed = traits.copy()
        proposed[:, :HIDDEN_TRAITS] += step * (random.random(step.shape) < 0.35)
        scores = score(proposed)
        taken = np.log(random.random(len(traits))) < scores - current
        traits = np.where(taken[:, None], proposed, traits)
        current = np.where(taken, scores, current)
    return traits


def _refit(draws: Floats, lab_of: NDArray[np.intp], sizes: Sequence[int]) -> Priors:
    """Every lab counts once in what is shared, however many cohorts it has."""
    by_lab = [draws[:, lab_of == lab].reshape(-1, len(Trait)) for lab in range(len(sizes))]
    means = np.array([traits.mean(axis=0) for traits in by_lab])
    spreads = np.array([np.cov(traits.T) for traits in by_lab])
    anchor = np.diag(np.append(FIRST_SPREAD, np.full(len(Trait) - HIDDEN_TRAITS, 0.5)) ** 2)
    within = 0.9 * spreads.mean(axis=0) + 0.1 * anchor
    centre = means.mean(axis=0)
    centre[2:HIDDEN_TRAITS] += 0.1 * (FIRST_GUESS - centre[:HIDDEN_TRAITS])[2:]
    labs = [
        Prior(
            (size * mean + centre) / (size + 1),
            np.linalg.cholesky(
                (size * spread + BORROWED_COHORTS * within) / (size + BORROWED_COHORTS)
            ),
        )
        for size, mean, spread in zip(sizes, means, spreads, strict=True)
    ]
    # A handful of labs cannot show which traits go together, so half of that is dropped.
    between = np.cov(means.T, ddof=0)
    total = within + (between + np.diag(np.diag(between))) / 2
    return Priors(labs, Prior(centre, np.linalg.cholesky(total)))


def _first_traits(tally: Tally) -> Floats:
    """A start for the hidden traits, and the final word on the others."""
    early, median, late = np.interp([0.1, 0.5, 0.95], 1 - tally.survival, tally.days)
    gaps = np.diff(tally.days, prepend=0)
    young = gaps[1:][(tally.days[1:] >= early) & (tally.days[:-1] <= median)]
    old = gaps[1:][(tally.days[1:] >= median) & (tally.days[:-1] <= late)]
    gap, late_gap = (span.mean() if len(span) else gaps[-1] for span in (young, old))
    worms = tally.start.sum()
    run = [worms / len(tally.start), len(tally.start), gap, late_gap / gap]
    censored = logit((tally.censored.sum() + 0.3) / (worms + 1))
    return np.array(
        [np.log(median), *FIRST_GUESS[1:], *np.log(run), censored, np.log(_plate_effect(tally))]
    )


def _plate_effect(tally: Tally) -> float:
    """The spread of the plates' mean lifespans beyond chance, as a share of the mean."""
    dead = tally.dead[tally.dead.sum(axis=1) >= 3]
    if len(dead) < 2:
        return 0.04  # the usual figure, for a cohort that cannot show its own
    deaths = dead.sum(axis=1)
    means = dead @ tally.days / deaths
    within = (dead * (tally.days - means[:, None]) ** 2).sum() / (deaths - 1).sum()
    beyond_chance = means.var(ddof=1) - (within / deaths).mean()
    return float(np.sqrt(max(beyond_chance / means.mean() ** 2, 0.02**2)))

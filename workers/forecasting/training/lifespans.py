"""The family of lifespan distributions that the simulator draws from and the priors describe.

One formula runs from Weibull to Gompertz, and gamma frailty slows its late deaths. A second
population and early deaths are mixed in. Every trait is unbounded, so that a Gaussian can be
its prior.
"""

from enum import IntEnum

import numpy as np
from scipy.special import expit

from app.survival.estimates import Floats


class Trait(IntEnum):
    """Positions in a vector of traits. Each is a log, or a logit where it is a share."""

    MEDIAN_DAYS = 0
    SPREAD = 1
    GOMPERTZ_SHARE = 2
    LATE_SLOWING = 3
    SECOND_POPULATION_SHARE = 4
    SECOND_POPULATION_RATIO = 5
    EARLY_DEATH_SHARE = 6
    VISIT_NOISE = 7  # how much a visit's deaths vary beyond chance, with the scorer and the day
    # The rest describe how an assay is run, and are read straight from its table.
    WORMS_PER_PLATE = 8
    PLATES = 9
    DAYS_BETWEEN_VISITS = 10
    GAP_GROWTH = 11  # labs count old worms less often
    CENSORED_SHARE = 12
    PLATE_EFFECT = 13


HIDDEN_TRAITS = Trait.VISIT_NOISE + 1
EARLY_DEATH_SHAPE, EARLY_DEATH_SCALE = 2.5, 0.6  # a Weibull, on the scale of the median


def survival(traits: Floats, days: Floats) -> Floats:
    """`traits` has a trait per row; the rest of its axes broadcast against `days`."""
    age = days / np.exp(traits[Trait.MEDIAN_DAYS])
    second, early = expit(traits[[Trait.SECOND_POPULATION_SHARE, Trait.EARLY_DEATH_SHARE]])
    slower = age / np.exp(traits[Trait.SECOND_POPULATION_RATIO])
    ageing = (1 - second) * _ageing(traits, age) + second * _ageing(traits, slower)
    frail = np.exp(-((age / EARLY_DEATH_SCALE) ** EARLY_DEATH_SHAPE))
    alive: Floats = (1 - early) * ageing / _ageing(traits, np.zeros(1)) + early * frail
    return alive


def _ageing(traits: Floats, age: Floats) -> Floats:
    power = 0.01 + expit(traits[Trait.GOMPERTZ_SHARE])
    slowing = np.exp(traits[Trait.LATE_SLOWING].clip(-6, 2))
    clock = (age**power - 1) / power / np.exp(traits[Trait.SPREAD])
    hazard = np.exp(np.minimum(clock, 200)) * (2**slowing - 1)
    alive: Floats = np.exp(-np.log1p(hazard) / slowing)
    return alive


_AGES = np.r_[0, np.geomspace(0.05, 0.5, 20), np.geomspace(0.51, 2, 120), np.linspace(2.05, 4, 20)]


def draw_lifespans(traits: Floats, worms: int, random: np.random.Generator) -> Floats:
    days = _AGES * np.exp(traits[Trait.MEDIAN_DAYS])
    dead = 1 - survival(traits, days)
    lifespans: Floats = np.interp(random.uniform(0, dead[-1], worms), dead, days)
    return lifespans

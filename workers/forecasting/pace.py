"""How a future survival curve is written as a few numbers: its pace.

The survivors' cumulative hazard is cut into stretches. A stretch's pace is the log of the time it
takes per unit of hazard, as a share of the cohort's current age. Any paces give a valid curve,
and a slower strain is the same curve with a constant added.
"""

from dataclasses import dataclass

import numpy as np

from app.survival.estimates import Floats

STRETCH_STARTS = np.array([0, 0.04, 0.12, 0.25, 0.45, 0.7, 1.05, 1.5, 2.1, 2.9, 3.9])
STRETCH_HAZARDS = np.diff(STRETCH_STARTS, append=50)
STRETCHES = len(STRETCH_STARTS)


@dataclass(frozen=True)
class PaceMixture:
    """A mixture of Gaussians over paces. Leading axes, if any, are a batch."""

    weights: Floats  # (components,)
    centres: Floats  # (components, stretches)
    factors: Floats  # (components, rank, stretches): the shared ways in which curves vary
    scatter: Floats  # (components, stretches): each stretch's own standard deviation

    @property
    def mean(self) -> Floats:
        mean: Floats = (self.weights[..., None] * self.centres).sum(axis=-2)
        return mean

    def draw(self, futures: int, random: np.random.Generator) -> Floats:
        """Draws come in mirrored pairs, which steadies their median. `futures` must be even."""
        pairs = futures // 2
        quantiles = (np.arange(pairs) + 0.5) / pairs * self.weights.sum()
        part = np.searchsorted(np.cumsum(self.weights), quantiles)
        shared = random.standard_normal((pairs, self.factors.shape[1]))
        noise = np.einsum("fr,frs->fs", shared, self.factors[part])
        noise += random.standard_normal((pairs, STRETCHES)) * self.scatter[part]
        return np.vstack([self.centres[part] + noise, self.centres[part] - noise])


def cumulative_hazard(paces: Floats, ahead: Floats) -> Floats:
    """(futures, times), where `ahead` is time from now as a share of the current age."""
    slowness = np.exp(paces.T.astype(np.float32))
    hazard = np.zeros((len(ahead), len(paces)), np.float32)
    left = hazard + ahead.astype(np.float32)[:, None]
    for days_per_hazard, width in zip(slowness, STRETCH_HAZARDS.tolist(), strict=True):
        hazard += np.clip(left / days_per_hazard, 0, width)
        left -= width * days_per_hazard
    return hazard.T


def time_to_hazard(paces: Floats, hazard: float) -> Floats:
    """The inverse of `cumulative_hazard`, for each future."""
    ahead: Floats = np.exp(paces) @ np.clip(hazard - STRETCH_STARTS, 0, STRETCH_HAZARDS)
    return ahead


def exposure_by_stretch(lives_left: Floats) -> Floats:
    """Worm-time lived and deaths in each stretch, from sorted remaining lives.

    Given the pace, the worm-time is gamma distributed with the deaths as its shape. That gives
    the network a target whose noise is known, however few worms are left.
    """
    at_risk = np.arange(len(lives_left), 0, -1)
    stretch = np.searchsorted(STRETCH_STARTS, np.cumsum(1 / at_risk) - 0.5 / at_risk) - 1
    lived = at_risk * np.diff(lives_left, prepend=0)
    return np.array(
        [np.bincount(stretch, lived, STRETCHES), np.bincount(stretch, minlength=STRETCHES)]
    )

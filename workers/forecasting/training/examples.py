"""Cut simulated cohorts short, and pair what was known with what then happened."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, polygamma

from app.survival.estimates import Floats
from workers.forecasting.count_features import digest, encode_counts
from workers.forecasting.pace import exposure_by_stretch
from workers.forecasting.position_features import Stillness, count_still, encode_positions
from workers.forecasting.tally import Tally
from workers.forecasting.training.movement import Rig
from workers.forecasting.training.priors import Priors
from workers.forecasting.training.simulator import (
    SimulatedCohort,
    camera_traits,
    draw_traits,
    simulate,
)


@dataclass(frozen=True)
class Examples:
    """In half precision, since millions are held at once."""

    counts: Floats
    positions: Floats  # no columns where the cohorts were not photographed
    paces: Floats
    noise: Floats  # the variance of each pace; infinite where no worm died in its stretch


def make_examples(
    priors: Priors, cohorts: int, random: np.random.Generator, *, photos: bool
) -> Examples:
    digests, positions, exposures = [], [], []
    for _ in range(cohorts):
        traits = (camera_traits if photos else draw_traits)(priors, random)
        cohort = simulate(traits, random, Rig.draw(random) if photos else None)
        groups = _stillness(cohort)
        for visits in _draw_cuts(cohort.tally, 7 if photos else 3, random):
            known = cohort.as_known_at(visits, random)
            lives_left = _lives_left(cohort, known, with_spares=not photos)
            if not len(lives_left):
                continue
            digests.append(digest(known))
            positions.append(encode_positions(groups, known) if photos else np.zeros(0))
            exposures.append(exposure_by_stretch(lives_left))
    lived, deaths = np.array(exposures).swapaxes(0, 1)
    shape = np.maximum(deaths, 1)
    paces = np.log(lived + 1e-4) - digamma(shape)
    noise = np.where(deaths > 0, polygamma(1, shape), np.inf)
    columns = encode_counts(np.array(digests)), np.array(positions), paces, noise
    return Examples(*(values.astype(np.float16) for values in columns))


def _stillness(cohort: SimulatedCohort) -> list[Stillness]:
    if len(cohort.photo_days) < 2:
        return []
    plates = list(range(len(cohort.points)))
    return [Stillness(plates, cohort.photo_days, count_still(cohort.points))]


def _draw_cuts(tally: Tally, cuts: int, random: np.random.Generator) -> list[int]:
    """Mostly where decisions are made, in the middle of the curve."""
    alive = tally.survival[:-1]
    interest = 0.04 + (alive < 1) * (0.2 + 4 * alive * (1 - alive))
    order = np.argsort(random.exponential(1 / interest))
    return [int(visit) + 1 for visit in order[: min(cuts, (len(alive) + 1) // 2)]]


def _lives_left(cohort: SimulatedCohort, known: Tally, *, with_spares: bool) -> Floats:
    """Sorted, as shares of the age.

    Spare worms make the target less noisy. Positions tell of the very worms in view, so those
    cohorts do without.
    """
    age, alive = known.days[-1], known.alive[:, -1].sum()
    lives = cohort.lifespans[(cohort.lifespans > age) & (cohort.censored_on > age)]
    if not alive or not len(lives):
        return np.zeros(0)
    # While hidden worms count as dead, the next deaths only make the record true.
    shown = alive / len(lives)
    if with_spares:
        lives = np.append(lives, cohort.spare_lifespans[cohort.spare_lifespans > age])
    left: Floats = np.sort(lives)[-round(shown * len(lives)) :] / age - 1
    return left

"""The whole recipe for the forecaster's weights."""

from collections.abc import Sequence

import numpy as np

from workers.forecasting.model import Calibration, Model, best_device
from workers.forecasting.tally import Tally
from workers.forecasting.training.calibration import calibrate
from workers.forecasting.training.examples import make_examples
from workers.forecasting.training.fitting import Progress, fit_network
from workers.forecasting.training.priors import fit_priors

COHORTS = 540_000
PHOTOGRAPHED_EVERY = 3
COHORTS_PER_CHUNK = 1000
PASSES = 7
PRIOR_ROUNDS = 400
CALIBRATION_COHORTS_PER_LAB = 400


def train_forecaster(
    labs: Sequence[Sequence[Tally]], seed: int, effort: float, progress: Progress
) -> Model:
    """`effort` scales every stage; 1 makes the shipped weights."""
    random = np.random.default_rng(seed)
    priors = fit_priors(labs, random, _scaled(PRIOR_ROUNDS, effort**0.5))
    cohorts = _scaled(COHORTS, effort)
    chunks = max(cohorts // COHORTS_PER_CHUNK, PHOTOGRAPHED_EVERY)
    examples = [
        make_examples(
            priors, max(cohorts // chunks, 20), random, photos=chunk % PHOTOGRAPHED_EVERY == 0
        )
        for chunk in progress(range(chunks), "Simulating", chunks)
    ]
    network = fit_network(examples, PASSES, seed, best_device(), progress)
    # The file holds half precision, so that is what must be calibrated.
    model = Model(network.half().float(), Calibration())
    most_per_lab = _scaled(CALIBRATION_COHORTS_PER_LAB, effort**0.5)
    return Model(network, calibrate(model, labs, most_per_lab, np.random.default_rng(seed)))


def _scaled(full: int, share: float) -> int:
    return max(round(full * share), 1)

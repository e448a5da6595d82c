"""The paper's ablation on simulated assays: counts only, positions only, and both.

python benchmarks/forecast_ablation.py LIFESPANS_FOLDER

The assays are fresh draws from the training simulator, with missed, false and displaced detections.
Every variant starts from the observed share alive; what differs is what the network sees.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.forecast_cohorts import as_cohort
from workers.forecasting.arm import Arm
from workers.forecasting.count_features import digest, encode_counts
from workers.forecasting.futures import draw_futures
from workers.forecasting.model import SHIPPED_WEIGHTS, load_model
from workers.forecasting.outlook import Outlook
from workers.forecasting.position_features import USES_COUNTS, encode_positions
from workers.forecasting.replay import score_band, stage_visits
from workers.forecasting.training.labs import read_labs
from workers.forecasting.training.movement import Rig
from workers.forecasting.training.priors import fit_priors
from workers.forecasting.training.simulator import camera_traits, simulate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lifespans", type=Path)
    parser.add_argument("--assays", type=int, default=1000)
    parser.add_argument("--weights", type=Path, default=SHIPPED_WEIGHTS)
    parser.add_argument(
        "--awkward",
        action="store_true",
        help="mix in transfers, picked corpses, missed photos and strains that move oddly",
    )
    options = parser.parse_args()
    model, random = load_model(options.weights), np.random.default_rng(1)
    priors = fit_priors(list(read_labs(options.lifespans).values()), random)
    scores = defaultdict(list)
    for _ in range(options.assays):
        rig = Rig.draw(random) if options.awkward else Rig()
        simulated = simulate(camera_traits(priors, random), random, rig)
        finished = simulated.tally
        if finished.deaths < 30:
            continue
        for stage, visit in stage_visits(finished).items():
            known = simulated.as_known_at(visit + 1, random)
            if not known.left_alive or visit + 1 >= len(finished.table.days):
                continue
            counts = encode_counts(digest(known)[None])[0]
            positions = encode_positions(Arm(as_cohort(simulated, known), model).stillness, known)
            if not positions.any():
                continue
            variants = {
                "counts": (counts, None),
                "positions": (counts * 0, positions * ~USES_COUNTS),
                "both": (counts, positions),
            }
            for name, inputs in variants.items():
                outlook = Outlook(known, draw_futures(known, model.paces(*inputs)))
                band = outlook.band(model.calibration.band_tail)
                for group in (stage, "all stages"):
                    scores[group, name].append(score_band(finished, visit, band))
    print("Stage                Input      Forecasts  Error  Against counts  Covered  Band")
    for (stage, name), rows in sorted(scores.items()):
        error, covered, width = np.mean(rows, axis=0)
        ratio = error / np.mean(scores[stage, "counts"], axis=0)[0]
        figures = f"{error:6.2f} {ratio:15.2f} {covered:8.2f} {width:5.1f}"
        print(f"{stage:20} {name:10} {len(rows):9} {figures}")


if __name__ == "__main__":
    main()

"""Backtest real multi-arm assays: do verdicts against the control survive the advised halts?

python benchmarks/forecast_real_assays.py LIFESPANS_FOLDER
"""

import argparse
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.forecasts.backtest_result import ConditionReplay
from app.forecasts.result import DEFAULT_TOLERANCE, ForecastMethod
from app.imports.plain import read_plain_table
from app.survival.ledger import ConditionCounts
from workers.forecasting.backtest import backtest_with, summarise
from workers.forecasting.model import SHIPPED_WEIGHTS, load_model

# The tables do not mark their controls, but these labs name them so.
CONTROL = re.compile(r"CTRL_|^EV\(RNAi\)|^Control$|^WT$|^OP50$|L4440$|^wildtype|^0mM$")


def controlled_assays(path: Path) -> list[list[ConditionCounts]]:
    """A table that names conditions "strain | compound" has a control for each strain."""
    groups = defaultdict(list)
    for condition in read_plain_table(path.read_bytes(), path.name):
        assay = f"{path.stem} {condition.assay} {condition.name.rpartition('|')[0]}"
        is_control = bool(CONTROL.search(condition.name))
        groups[assay].append(replace(condition, assay=assay, is_control=is_control))
    return [
        arms for arms in groups.values() if len(arms) > 1 and sum(a.is_control for a in arms) == 1
    ]


def describe(name: str, replays: list[ConditionReplay]) -> None:
    total = summarise(replays)
    tests = [replay.against_control for replay in replays if replay.against_control]
    found = [test.survives for test in tests if (test.p_finished or 1) < 0.05]
    print(
        f"{name}: assays surviving {total.assays_surviving}/{total.assays_compared}, "
        f"verdicts {total.comparisons_surviving}/{total.comparisons}, "
        f"significant ones {sum(found)}/{len(found)}, "
        f"halts kept {total.halts_kept}/{total.halts}, withdrawn {total.halts_withdrawn}, "
        f"days saved {total.share_of_days_saved:.2f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lifespans", type=Path)
    parser.add_argument("--labs", nargs="*", help="table names without .csv; all by default")
    parser.add_argument("--per-lab", type=int, default=1000, help="at most this many assays")
    parser.add_argument("--method", type=ForecastMethod, default=ForecastMethod.CALIBRATED)
    parser.add_argument("--weights", type=Path, default=SHIPPED_WEIGHTS)
    parser.add_argument("--alone", action="store_true", help="replay each arm with no control")
    options = parser.parse_args()
    model, everything = load_model(options.weights), []
    for path in sorted(options.lifespans.glob("*.csv")):
        if options.labs and path.stem not in options.labs:
            continue
        assays = controlled_assays(path)
        assays = [assays[n] for n in np.random.default_rng(0).permutation(len(assays))]
        assays = assays[: options.per_lab]
        if options.alone:
            assays = [[arm] for arms in assays for arm in arms]
        replays = backtest_with(model, assays, options.method, DEFAULT_TOLERANCE).conditions
        describe(path.stem, replays)
        everything += replays
    describe("all", everything)


if __name__ == "__main__":
    main()

"""How often each comparison calls identical simulated populations different, at p < 0.05.

python -m benchmarks.statistics_errors [--runs 2000] [--only schedules|plates|planner]
"""

import argparse

import numpy as np

from app.survival.planner import Design, plan, weibull_shape
from app.survival.plate_test import plate_test
from app.survival.summary import Pair, compare
from tests.simulated_arms import (
    DAILY,
    EVERY_OTHER_DAY,
    MON_WED_FRI,
    TUE_THU_SAT,
    simulated_arm,
)

SCHEDULES = {
    "Both daily": ({}, {}),
    "Both daily, quiet days left out": ({"quiet_days": False}, {"quiet_days": False}),
    "Daily; Mon/Wed/Fri": ({}, {"days": MON_WED_FRI}),
    "The same, quiet days left out": (
        {"quiet_days": False},
        {"days": MON_WED_FRI, "quiet_days": False},
    ),
    "The same, 30 worms": (
        {"quiet_days": False, "worms": 10},
        {"days": MON_WED_FRI, "quiet_days": False, "worms": 10},
    ),
    "Mon/Wed/Fri; Tue/Thu/Sat": ({"days": MON_WED_FRI}, {"days": TUE_THU_SAT}),
    "The same, quiet days left out, 300 worms": (
        {"days": MON_WED_FRI, "quiet_days": False, "worms": 100},
        {"days": TUE_THU_SAT, "quiet_days": False, "worms": 100},
    ),
    "Every other day; Mon/Wed/Fri": ({"days": EVERY_OTHER_DAY}, {"days": MON_WED_FRI}),
    "Hand; camera, both daily": ({}, {"camera": True}),
    "Hand; camera, both Mon/Wed/Fri": (
        {"days": MON_WED_FRI},
        {"days": MON_WED_FRI, "camera": True},
    ),
    "Hand daily; camera Mon/Wed/Fri": ({}, {"days": MON_WED_FRI, "camera": True}),
    "The same, stopped on day 20": (
        {"days": DAILY[:20]},
        {"days": MON_WED_FRI[MON_WED_FRI <= 20], "camera": True},
    ),
    "Hand daily; camera Mon/Wed/Fri, 300 worms": (
        {"worms": 100},
        {"days": MON_WED_FRI, "camera": True, "worms": 100},
    ),
}
PLATES = {
    "3 plates of 33, plates alike": (0, 3, 3, 33),
    "3 plates of 33, 4% apart": (0.04, 3, 3, 33),
    "3 plates of 33, 8% apart": (0.08, 3, 3, 33),
    "3 plates of 12, 4% apart": (0.04, 3, 3, 12),
    "10 plates against 3, of 33, 8% apart": (0.08, 10, 3, 33),
}


def significant(p_values) -> str:
    return f"{np.mean([p is not None and p < 0.05 for p in p_values]):6.1%}"


def schedules(runs: int) -> None:
    print(f"{'':44}as recorded  default  regrouped  bias of the change")
    random = np.random.default_rng(1)
    for name, (first, second) in SCHEDULES.items():
        results = [
            compare(simulated_arm(random, **first), simulated_arm(random, **second))
            for _ in range(runs)
        ]
        print(
            f"{name:44}{significant(one.logrank_p for one in results)}"
            f"      {significant(one.p for one in results)}"
            f"   {np.mean([one.on_intervals for one in results]):6.1%}"
            f"     {np.mean([one.change_percent for one in results]):+.2f}%",
            flush=True,
        )


def plates(runs: int) -> None:
    print(f"{'':44}log-rank  by plate")
    random = np.random.default_rng(2)
    for name, (spread, *counts, worms) in PLATES.items():
        pairs = [
            Pair(*(simulated_arm(random, DAILY, n, spread, worms=worms) for n in counts))
            for _ in range(runs)
        ]
        print(
            f"{name:44}{significant(pair.logrank.p for pair in pairs)}"
            f"    {significant(plate_test([pair]).p for pair in pairs)}",
            flush=True,
        )


def planner(runs: int) -> None:
    """Here the populations do differ, and each share should be near the power planned for."""
    print(f"{'':44}planned  by plate  log-rank, plates alike")
    random = np.random.default_rng(3)
    for change_percent in (5, 10, 20, -15):
        design = Design(change_percent=change_percent)
        found, shape = plan(design), weibull_shape(design.sd_days / design.mean_days)
        scales = (21, 21 * (1 + change_percent / 100))

        def pairs(plates, spread, worms, scales=scales, shape=shape):
            for _ in range(runs):
                yield Pair(
                    *(
                        simulated_arm(random, DAILY, plates, spread, one, worms=worms, shape=shape)
                        for one in scales
                    )
                )

        by_plate = (plate_test([pair]).p for pair in pairs(found.needed.plates, 0.04, 30))
        alike = (pair.logrank.p for pair in pairs(1, 0, found.logrank_worms))
        name = f"{change_percent:+}%: {found.needed.plates} plates; {found.logrank_worms} worms"
        print(
            f"{name:44}{found.needed.power_percent:5.1f}%   {significant(by_plate)}"
            f"    {significant(alike)}",
            flush=True,
        )


def main() -> None:
    parts = {"schedules": schedules, "plates": plates, "planner": planner}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](options.runs)


if __name__ == "__main__":
    main()

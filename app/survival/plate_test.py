"""A comparison that takes the plate, not the worm, as the unit.

Worms on one plate share its food, moisture and handling, so a test on worms finds differences
between plates and credits them to the condition. This is Student's t on the log of each plate's
mean lifespan, with the trial as a block.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import scipy

from app.survival.estimates import ROUNDING
from app.survival.summary import Change, Pair


@dataclass(frozen=True)
class PlateTest:
    plates_a: int
    plates_b: int
    degrees_of_freedom: int
    p: float
    change_percent: float  # of b's plates from a's, with its 95% interval
    change_lower: float
    change_upper: float


def plate_test(trials: Iterable[Pair]) -> PlateTest | None:
    """None unless both conditions have two plates or more, and plates differ at all."""
    plates_a = plates_b = freedom = 0
    weight = weighted_gap = squares = 0.0
    for pair in trials:
        a, b = (np.log(arm.plate_means_up_to(pair.common_day)) for arm in (pair.a, pair.b))
        if not len(a) or not len(b):
            continue
        plates_a, plates_b = plates_a + len(a), plates_b + len(b)
        freedom += len(a) + len(b) - 2
        squares += len(a) * a.var() + len(b) * b.var()
        trial_weight = len(a) * len(b) / (len(a) + len(b))
        weight += trial_weight
        weighted_gap += trial_weight * (b.mean() - a.mean())
    if min(plates_a, plates_b) < 2 or squares < ROUNDING**2:
        return None
    change = Change(weighted_gap / weight, math.sqrt(squares / freedom / weight))
    p = 2 * float(scipy.special.stdtr(freedom, -abs(change.log_ratio) / change.se))
    return PlateTest(
        plates_a, plates_b, freedom, p, *change.percent(scipy.special.stdtrit(freedom, 0.975))
    )

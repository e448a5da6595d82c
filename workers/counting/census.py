"""Decide borderline finds from the fact that worms do not appear from nowhere, and seldom vanish.

Costs and odds are natural logs of probabilities.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

HIDING_COST = 1.0  # a worm is out of sight in about one photo in three
LOSS_COST = 2.3  # and one leaves for good between about one pair of visits in ten


@dataclass(frozen=True)
class Candidate:
    odds: float  # of being a worm, judged by its looks alone
    last_day_alive: bool  # a corpse on the next visit, if it is a worm


def census(visits: Sequence[Sequence[Candidate]]) -> list[int]:
    """How many of each visit's candidates, which come likeliest first, are live worms.

    Finds the likeliest history of the number alive, by dynamic programming.
    """
    most = max(map(len, visits), default=0) + sum(c.last_day_alive for v in visits for c in v)
    alive = np.arange(most + 1)
    ahead = np.zeros(most + 1)  # the worth of the visits to come, by the number alive at the next
    plans = []
    for candidates in reversed(visits):
        gains = [one.odds + HIDING_COST for one in candidates if one.odds > -HIDING_COST]
        taken = np.minimum(alive, len(gains))
        left = alive - np.cumsum([0, *(one.last_day_alive for one in candidates)])[taken]
        worth = np.cumsum([0, *gains])[taken] - HIDING_COST * alive + ahead[left]
        plans.append((worth, taken, left))
        ahead = np.maximum.accumulate(worth + LOSS_COST * alive) - LOSS_COST * alive
    counts: list[int] = []
    limit = most
    for worth, taken, left in reversed(plans):
        number = (worth + (LOSS_COST * alive if counts else 0))[: limit + 1].argmax()
        counts.append(int(taken[number]))
        limit = left[number]
    return counts

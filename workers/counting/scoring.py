"""Score finds against marks that people made."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from workers.counting.contrast import Points


def hits(found: Points, marks: Points, reach_px: float) -> int:
    """The most finds that can each be paired with a mark of their own."""
    near = cdist(np.reshape(found, (-1, 2)), np.reshape(marks, (-1, 2))) <= reach_px
    return int(near[linear_sum_assignment(near, maximize=True)].sum())


def f1(hit: int, found: int, marked: int) -> float:
    return 2 * hit / (found + marked) if found + marked else 1.0

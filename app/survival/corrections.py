"""Correcting p-values for the number of comparisons, as R's `p.adjust` does."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np


class Correction(StrEnum):
    HOLM = "holm"
    BONFERRONI = "bonferroni"
    BENJAMINI_HOCHBERG = "benjamini-hochberg"
    NONE = "none"


def corrected(p_values: Sequence[float | None], correction: Correction) -> list[float | None]:
    """A pair that could not be tested is not counted."""
    order = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    rising, tests = np.array([p for p, _ in order]), len(order)
    match correction:
        case Correction.HOLM:
            rising = np.maximum.accumulate(rising * np.arange(tests, 0, -1))
        case Correction.BONFERRONI:
            rising = rising * tests
        case Correction.BENJAMINI_HOCHBERG:
            rising = np.minimum.accumulate((rising * tests / np.arange(1, tests + 1))[::-1])[::-1]
    by_place = {at: min(float(p), 1) for p, (_, at) in zip(rising, order, strict=True)}
    return [by_place.get(at) for at in range(len(p_values))]

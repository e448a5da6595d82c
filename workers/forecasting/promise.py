"""What a halt promises, as one test for simulated futures and for real finished assays."""

import numpy as np
from numpy.typing import NDArray

from app.survival.estimates import Floats, logrank_chi2

SIGNIFICANT_CHI2 = 3.841458820694124  # p = 0.05 on one degree of freedom

MOST_ALIVE_FOR_PLAIN_ODDS = 0.3


def risk_markup(survival: Floats) -> Floats:
    """How many times likelier than its futures say a halt is to break the promise.

    The more worms are left, the more the odds rest on the shape of other labs' curves. On labs left
    out of training, halts with over 40% alive failed two to three times as often as foretold.
    """
    markup: Floats = np.maximum(survival / MOST_ALIVE_FOR_PLAIN_ODDS, 1) ** 2
    return markup


def mean_days(days: Floats, curves: Floats) -> Floats:
    """The area under step curves that start at 1, with each death dated to its visit."""
    area: Floats = days[0] + curves[..., :-1] @ np.diff(days)
    return area


def curves_chi2(first: Floats, second: Floats, worms: float) -> Floats:
    """Log-rank between survival curves, each taken as that many worms. Zero where undefined."""
    columns = []
    for curves in (first, second):
        dead = -worms * np.diff(curves, prepend=1)
        columns += [worms * curves + dead, dead]
    return np.nan_to_num(logrank_chi2(*columns))


def keeps_promise(
    days: Floats, forecast: Floats, finished: Floats, worms: float, tolerance: float
) -> NDArray[np.bool_]:
    """For each finished curve: is its mean within the tolerance, and does log-rank agree?"""
    expected, real = mean_days(days, forecast), mean_days(days, finished)
    close = np.abs(expected - real) <= tolerance * np.minimum(expected, real)
    return close & (curves_chi2(forecast, finished, worms) < SIGNIFICANT_CHI2)

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit
from scipy.stats import binom

from app.dose_response.curve import Group, Link
from app.dose_response.endpoint import DEATH, Estimate, fit, teratogenic_index


def fitted(dead, control=None, n=20, link=Link.LOGIT, scale=1):
    groups = [Group(scale * 2.0**at, n, count) for at, count in enumerate(dead)]
    groups += [] if control is None else [Group(0, n, control)]
    return fit(tuple(groups), link, DEATH)


@pytest.mark.parametrize(
    ("dead", "control", "lower", "upper", "reason"),
    [
        ([0, 0, 0, 0], 0, 8, None, "No treated embryo died"),
        ([20, 20, 20], 0, None, 1, "Every treated embryo died"),
        ([0, 0, 20, 20], 0, 2, 4, "jumps from none to all, so"),
        ([0, 0, 9, 20], 0, 2, 8, "at most one concentration partway"),
        ([1, 2, 20, 20], 2, 2, 4, "jumps from the background"),
        ([0, 0, 0, 12], 0, 4, None, "only at the highest"),
        ([1, 0, 2, 1], 1, 8, None, "does not rise"),
        ([20, 17, 3, 0], 0, None, None, "does not rise"),
        ([1, 18, 19, 5, 2], 0, None, None, "falls at higher"),
        ([0, 2, 10, 18, 20], 12, None, None, "too poorly"),
        ([0, 1, 2, 5], 0, 8, None, "stays under 50%"),
        ([15, 17, 19, 20], 0, None, 1, "past 50% at the lowest"),
        ([10], 0, None, None, "One concentration"),
        ([5, 10, 20], 20, None, None, "Every control"),
        ([], 1, None, None, "has been scored"),
    ],
)
def test_counts_that_cannot_give_a_value_get_bounds_and_a_reason(
    dead, control, lower, upper, reason
):
    half = fitted(dead, control).half
    assert (half.estimate, half.lower, half.upper) == (None, lower, upper)
    assert reason in half.reason


def test_too_few_embryos_bound_nothing():
    assert fitted([0, 0, 0], n=3).half.lower is None


def test_a_background_is_fitted_only_when_a_control_died():
    dead = [3, 2, 6, 14, 20]
    assert fitted(dead, 0).half == fitted(dead).half
    assert fitted(dead, 0).curve.background == 0
    allowed = fitted(dead, 2)
    assert 0.08 < allowed.curve.background < 0.14
    assert allowed.half.estimate > 1.15 * fitted(dead).half.estimate


def test_a_fit_with_background_and_its_limits_match_a_separate_likelihood():
    dead, doses = np.array([2, 3, 7, 14, 19]), 2.0 ** np.arange(5)

    def deviance(half, free):
        background = expit(free[1])
        shares = background + (1 - background) * expit(free[0] * np.log(doses / half))
        return -2 * (binom.logpmf(dead, 20, shares).sum() + binom.logpmf(2, 20, background))

    best = minimize(lambda all: deviance(all[0], all[1:]), [5, 2, -2], method="Nelder-Mead")
    half = fitted(dead.tolist(), 2).half
    assert half.estimate == pytest.approx(best.x[0], rel=1e-3)
    for limit in (half.lower, half.upper):
        there = minimize(lambda free, at=limit: deviance(at, free), [2, -2], method="Nelder-Mead")
        assert there.fun - best.fun == pytest.approx(3.841, abs=0.01)


@pytest.mark.parametrize("link", Link)
def test_the_band_crosses_half_at_the_limits_of_the_interval(link):
    found = fitted([1, 3, 9, 16, 19], 0, link=link)
    lower, upper = found.curve.band(np.array([found.half.lower, found.half.upper]))
    assert (upper[0], lower[1]) == pytest.approx((0.5, 0.5), abs=0.002)


def test_wells_that_disagree_widen_the_interval_and_leave_the_estimate():
    def of(pairs):
        groups = [Group(2.0**at, 20, dead) for at, pair in enumerate(pairs) for dead in pair]
        return fit(tuple(groups), Link.LOGIT, DEATH).half

    alike, unlike = (
        of([(3, 3), (7, 7), (13, 13), (17, 17)]),
        of([(0, 6), (2, 12), (8, 18), (14, 20)]),
    )
    assert unlike.estimate == pytest.approx(alike.estimate)
    assert math.log(unlike.upper / unlike.lower) > 2 * math.log(alike.upper / alike.lower)


def test_the_index_carries_both_uncertainties_or_is_bounded():
    index = teratogenic_index(Estimate(8, 8 / math.e**3, 8 * math.e), Estimate(2, 2, 2 * math.e**4))
    assert (index.estimate, index.lower, index.upper) == pytest.approx(
        (4, 4 / math.e**5, 4 * math.e)
    )
    bounded = teratogenic_index(Estimate(None, 100, None, "None died"), Estimate(20, 15, 25))
    assert bounded == Estimate(None, 4, None, "There is no LC50")


@settings(max_examples=60)
@given(
    st.lists(st.integers(0, 20), min_size=2, max_size=8),
    st.booleans(),
    st.sampled_from([None, 0, 1, 6]),
    st.sampled_from(Link),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_counts_give_an_ordered_answer_that_follows_the_unit(dead, rising, control, link):
    dead = sorted(dead) if rising else dead
    found, in_nano = fitted(dead, control, link=link), fitted(dead, control, link=link, scale=1e-9)
    half = found.half
    assert (half.estimate is None) == bool(half.reason)
    known = [one for one in (half.lower, half.estimate, half.upper) if one is not None]
    assert known == sorted(known)
    assert (in_nano.half.estimate or 0) * 1e9 == pytest.approx(half.estimate or 0, rel=1e-3)
    if half.estimate:
        assert 0.999 <= half.estimate <= 1.001 * 2 ** (len(dead) - 1)
        lower, upper = found.curve.band(doses := found.doses.concentrations)
        middle = found.curve.response(doses)
        assert (lower <= middle + 1e-9).all() and (middle <= upper + 1e-9).all()

"""Simulated worms, scored on different days or by different methods through the real ledger."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.survival.cox import cox
from app.survival.ledger import Count, Method, PlateCounts
from app.survival.summary import Pair, compare, observe, regroup
from tests.simulated_arms import DAILY, MON_WED_FRI, TUE_THU_SAT, simulated_arm

SPARSE = {"days": MON_WED_FRI}
LOSSES_ONLY = {"quiet_days": False}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"camera": True}),
        (LOSSES_ONLY, SPARSE | LOSSES_ONLY),
        ({"days": TUE_THU_SAT}, SPARSE | {"camera": True}),
        ({"days": DAILY[:20]}, {"days": MON_WED_FRI[:8], "camera": True}),
    ],
)
def test_identical_populations_differ_in_about_one_run_in_twenty(first, second):
    random = np.random.default_rng(4)
    pairs = [
        Pair(simulated_arm(random, **first), simulated_arm(random, **second)) for _ in range(300)
    ]
    results = [pair.comparison() for pair in pairs]
    assert np.mean([one.logrank_p < 0.05 for one in results]) > 0.25
    assert 0.02 < np.mean([one.p < 0.05 for one in results]) < 0.08
    assert abs(np.mean([one.change_percent for one in results])) < 0.7
    hazards = [cox([[(pair.a, [0]), (pair.b, [1])]]).terms[0] for pair in pairs[:60]]
    assert abs(np.mean([hazard.log_ratio for hazard in hazards])) < 0.07
    assert results[0].test == "log-rank on shared intervals"


@pytest.mark.parametrize("scale_days", [10, 24, 45])
def test_a_real_change_keeps_its_size_whichever_arm_is_photographed(scale_days):
    random, camera = np.random.default_rng(5), SPARSE | {"camera": True}
    for first, second in (({}, camera), (camera, {})):
        control = simulated_arm(random, worms=2000, censored_share=0, **first)
        other = simulated_arm(random, worms=2000, censored_share=0, scale_days=scale_days, **second)
        assert compare(control, other).change_percent == pytest.approx(
            100 * (scale_days / 21 - 1), abs=2
        )


@pytest.mark.parametrize("both", [LOSSES_ONLY, SPARSE | LOSSES_ONLY, SPARSE, {"camera": True}])
@pytest.mark.parametrize("worms", [10, 33])
def test_arms_scored_alike_get_the_plain_test_though_they_list_different_days(both, worms):
    random = np.random.default_rng(6)
    for scale_days in np.linspace(12, 40, 40):
        found = compare(
            simulated_arm(random, worms=worms, **both),
            simulated_arm(random, worms=worms, scale_days=scale_days, **both),
        )
        assert (found.test, found.p) == ("log-rank", found.logrank_p)


def test_zeros_typed_for_days_off_do_not_hide_a_sparser_schedule():
    random = np.random.default_rng(7)
    sparse = []
    for plate in simulated_arm(random, **SPARSE).plates:
        counts = {day: Count(day, dead=0) for day in DAILY[: int(plate.last_day)].tolist()}
        counts |= {one.day: Count(one.day, None, one.dead, one.censored) for one in plate.visits}
        sparse.append(PlateCounts("1", plate.start, list(counts.values())).ledger())
    assert compare(simulated_arm(random), observe(sparse)).on_intervals


def test_the_same_worms_seen_by_hand_and_by_camera_are_the_same_on_shared_intervals():
    by_hand, by_camera = (
        simulated_arm(np.random.default_rng(8), censored_share=0, **how)
        for how in ({}, SPARSE | {"camera": True})
    )
    found = compare(by_hand, by_camera)
    assert found.logrank_p < 0.001
    assert (found.p, found.change_percent) == pytest.approx((1, 0), abs=1e-6)


@st.composite
def plates(draw):
    days = sorted(draw(st.sets(st.integers(0, 14), max_size=8)))
    alive, counts = 30, []
    for day in days:
        dead, censored = draw(st.integers(0, 2)), draw(st.integers(0, 1))
        alive -= dead + censored
        is_photo = draw(st.booleans())
        counts.append(
            Count(day, alive, dead, 0, Method.PHOTO)
            if is_photo
            else Count(day, None, dead, censored)
        )
    return PlateCounts("1", 30, counts).ledger()


@pytest.mark.filterwarnings("error")
@settings(max_examples=200)
@given(st.lists(st.lists(plates(), min_size=1, max_size=3), min_size=2, max_size=3))
def test_regrouping_keeps_every_worm_of_every_plate_and_invents_no_death(arms):
    for arm in regroup([observe(own) for own in arms]):
        for table, plate in zip(arm.by_plate, arm.plates, strict=True):
            worms = np.append(table.dead, table.censored)
            assert worms.min() >= 0 and not (worms % 1).any() and worms.sum() == plate.start
            assert table.dead.sum() <= sum(visit.dead for visit in plate.visits)

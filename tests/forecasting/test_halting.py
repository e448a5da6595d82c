import re
from dataclasses import replace

import numpy as np
import pytest

from app.forecasts.result import ForecastMethod, Verdict
from app.survival.estimates import life_table, logrank, restricted_mean
from app.survival.ledger import Count, Doubt, Method
from tests.forecasting.cohorts import (
    alone,
    condition,
    first_halt_day,
    forecast_assay,
    lifespans,
    on_day,
)

WT = condition()


@pytest.fixture(scope="module")
def halt_day():
    return first_halt_day(WT)


def test_a_halt_comes_well_before_the_end_and_keeps_its_promise(halt_day):
    finished = life_table(plate.ledger() for plate in WT.plates)
    forecast = alone(on_day(WT, halt_day))
    assert halt_day <= finished.days[-1] - 5
    assert forecast.mean_lifespan.estimate == pytest.approx(restricted_mean(finished)[0], rel=0.05)
    assert forecast.halt.days_saved == pytest.approx(finished.days[-1] - halt_day, abs=4)
    assert f"saves about {forecast.halt.days_saved} days" in forecast.halt.reason


def test_the_likely_day_foretells_the_halt(halt_day):
    advice = alone(on_day(WT, halt_day - 4)).halt
    assert advice.verdict is Verdict.CONTINUE
    assert advice.likely_day == pytest.approx(halt_day, abs=2)


def test_a_tighter_tolerance_halts_later(halt_day):
    assert first_halt_day(WT, tolerance=0.01) > halt_day


def test_a_halt_outlasts_a_slow_day_but_not_a_day_with_no_deaths_at_all(halt_day):
    def next_day(deaths):
        plates = [
            replace(p, counts=[*p.counts[:halt_day], Count(halt_day + 1, dead=(deaths + n) // 4)])
            for n, p in enumerate(WT.plates)
        ]
        return alone(on_day(replace(WT, plates=plates), halt_day + 1)).halt

    advice = [next_day(deaths) for deaths in range(12)]
    assert advice[0].verdict is Verdict.CONTINUE
    assert any(one.recommended and "still stop" in one.reason for one in advice)
    assert advice[-1].reason.startswith("You can stop")


def test_odds_count_for_less_while_many_worms_are_alive():
    counts = condition(lives=lifespans(shape=9))
    advice = [alone(on_day(counts, day), tolerance=0.08).halt for day in range(17, 24)]
    held = [one for one in advice if "other labs' worms" in one.reason]
    assert held
    assert all(one.verdict is Verdict.CONTINUE for one in held)
    assert all(int(re.search(r"(\d+)% of the worms", one.reason)[1]) >= 30 for one in held)


def test_few_deaths_never_halt_however_loose_the_tolerance():
    advice = alone(on_day(condition(lives=lifespans(worms=14)), 23), tolerance=0.5).halt
    assert advice.verdict is Verdict.CONTINUE
    assert "at least 15 deaths" in advice.reason


@pytest.mark.parametrize("method", ForecastMethod)
@pytest.mark.parametrize("last_counted", [0, 8, 21])
def test_a_plate_behind_the_others_leaves_it_undecided_and_is_named(last_counted, method):
    cohort = on_day(WT, 22)
    plates = [*cohort.plates[:3], WT.plates[3].ledger(last_counted)]
    advice = alone(replace(cohort, plates=plates), method=method).halt
    assert advice.verdict is Verdict.UNDECIDED
    assert "day 22 for plate P4" in advice.reason
    assert "censor" in advice.reason


def test_an_empty_plate_need_not_be_counted():
    cohort = on_day(WT, 22)
    lost = replace(WT.plates[3], counts=[Count(5, censored=30)]).ledger()
    assert alone(replace(cohort, plates=[*cohort.plates[:3], lost])).halt.recommended


def test_counts_awaiting_review_leave_it_undecided():
    cohort = on_day(WT, 22)
    doubted = replace(cohort.plates[0], doubts=[Doubt(22, "too many", confirmable=True)])
    held = alone(replace(cohort, awaiting_review=2)).halt
    unsure = alone(replace(cohort, plates=[doubted, *cohort.plates[1:]])).halt
    assert held.verdict is unsure.verdict is Verdict.UNDECIDED
    assert "2 held photos" in held.reason
    assert "plate P1" in unsure.reason


def test_a_halt_must_stand_if_the_newest_photo_deaths_prove_alive():
    lives = lifespans()
    lives[(lives > 17) & (lives < 23)] = 17.5
    by_hand, by_photo = (alone(on_day(condition(lives=lives, method=m), 18)).halt for m in Method)
    assert by_hand.recommended
    assert by_photo.verdict is Verdict.UNDECIDED
    assert "prove to be live worms" in by_photo.reason


def test_photos_reach_a_halt_later_than_hand_counts_but_before_the_end(halt_day):
    assert halt_day <= first_halt_day(condition(method=Method.PHOTO)) <= lifespans().max() - 3


def test_a_halt_must_stand_if_missing_worms_prove_dead(halt_day):
    cohort = on_day(WT, halt_day)
    missing = {plate.label: plate.alive for plate in cohort.plates[:3]}
    assert alone(cohort).halt.recommended
    advice = alone(replace(cohort, missing=missing)).halt
    assert advice.verdict is Verdict.UNDECIDED
    assert "missing" in advice.reason


@pytest.mark.parametrize(
    ("counts", "day", "reason"),
    [
        (condition(lives=lifespans(160), every=5), 200, "outside 3 to 100 days"),
        (condition(lives=lifespans(2), every=0.25), 2.5, "outside 3 to 100 days"),
        (condition(lives=np.r_[np.full(110, 7.5), lifespans(worms=10)]), 9, "at once on day 8"),
        (condition(lives=np.r_[lifespans(12, 100), lifespans(60, 20)]), 25, "all but stopped"),
        (condition(lives=np.c_[lifespans(8, 60), lifespans(25, 60)].ravel()), 22, "plates die"),
    ],
)
def test_strange_data_never_halts(counts, day, reason):
    advice = alone(on_day(counts, day), tolerance=0.3).halt
    assert advice.verdict is Verdict.CONTINUE
    assert reason in advice.reason
    assert advice.likely_day is None


CONTROL = condition("N2")
BORDERLINE = condition("drug", lifespans(21.1))


def advise_pair(treated, day, control_day=None, **control_fields):
    control = on_day(CONTROL, control_day or day, is_control=True, **control_fields)
    return forecast_assay([control, on_day(treated, day)])


def test_neither_arm_halts_while_their_verdict_hangs_on_the_rest():
    tables = [life_table(plate.ledger() for plate in arm.plates) for arm in (CONTROL, BORDERLINE)]
    assert 0.01 < logrank(*tables)[1] < 0.1
    assert all(alone(on_day(arm, 22)).halt.recommended for arm in (CONTROL, BORDERLINE))
    control, treated = advise_pair(BORDERLINE, 22)
    assert control.halt.verdict is treated.halt.verdict is Verdict.CONTINUE
    assert "against drug" in control.halt.reason
    assert "against N2" in treated.halt.reason
    assert 0.1 < treated.against_control.chance_significant < 0.9


def test_a_clear_difference_lets_the_control_halt_and_is_measured():
    control, treated = advise_pair(condition("daf-2", lifespans(30)), 22)
    change = treated.against_control.mean_change_percent
    assert control.halt.recommended
    assert control.against_control is None
    assert 0 < change.lower < 49 < change.upper
    assert treated.against_control.chance_significant > 0.99


def test_the_control_halts_against_an_arm_with_no_death_yet():
    control, treated = advise_pair(condition("daf-2", lifespans(60, shape=9)), 22)
    assert control.halt.recommended
    assert treated.against_control is None


def test_identical_arms_are_not_forecast_to_share_their_luck():
    _, twin = advise_pair(condition("twin"), 17)
    change = twin.against_control.mean_change_percent
    assert change.estimate == 0
    assert change.lower < -3 and change.upper > 3


def test_a_halted_control_no_longer_holds_an_arm():
    assert advise_pair(BORDERLINE, 22, control_day=21, halted=True)[1].halt.recommended


def test_an_arm_waits_undecided_for_its_control():
    treated = condition("short", lifespans(16))
    assert advise_pair(treated, 20)[1].halt.recommended
    for waiting in (advise_pair(treated, 20, 19), advise_pair(treated, 20, awaiting_review=1)):
        assert waiting[1].halt.verdict is Verdict.UNDECIDED
        assert "N2" in waiting[1].halt.reason


@pytest.mark.parametrize("scale_days", [16, 19.5, 20.3, 23])
def test_entering_a_visit_plate_by_plate_never_withdraws_a_standing_halt(scale_days):
    arms = [CONTROL, condition("drug", lifespans(scale_days))]

    def verdicts(day, entered):
        cohorts = []
        for number, arm in enumerate(arms):
            plates = [p.ledger(day + (4 * number + n in entered)) for n, p in enumerate(arm.plates)]
            cohorts.append(replace(on_day(arm, day, is_control=not number), plates=plates))
        return np.array([forecast.halt.verdict for forecast in forecast_assay(cohorts)])

    checked = 0
    for day in range(20, 26):
        standing = (verdicts(day, []) == "halt") & (verdicts(day + 1, []) == "halt")
        checked += standing.sum()
        for entered in ([0], range(4), range(6), range(4, 8)):
            assert "continue" not in verdicts(day, entered)[standing]
    assert checked


def test_the_published_rule_waits_for_a_death_on_every_plate():
    lives = np.c_[lifespans(worms=30), lifespans(worms=30), np.full(30, 40)].ravel()
    advice = alone(
        on_day(condition(lives=lives, plates=3), 22), method=ForecastMethod.PUBLISHED
    ).halt
    assert advice.verdict is Verdict.CONTINUE
    assert "plate P3" in advice.reason


def test_the_published_band_shrinks_with_each_copy_of_a_plate_and_halts_sooner(halt_day):
    def width(plates):
        counts = condition(lives=np.repeat(lifespans(worms=15), plates), plates=plates)
        point = alone(on_day(counts, 17), method=ForecastMethod.PUBLISHED).curve[2]
        return point.upper - point.lower

    # Equation 4 divides a share's spread by the root of the plates, and equation 9 does so again.
    assert width(2) / width(8) == pytest.approx(4, rel=0.2)
    assert first_halt_day(WT, method=ForecastMethod.PUBLISHED) < halt_day

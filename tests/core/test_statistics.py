import json
import re
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from lifelines.statistics import logrank_test
from scipy.stats import fisher_exact

from app.statistics import detail_tables, plots, tables
from app.statistics.analysis import Analysis
from app.statistics.choices import Choices, PlotKind
from app.statistics.details import full_results
from app.statistics.trials import Arm, Trial
from app.survival.estimates import chance_of_at_least, life_table, logrank, median
from app.survival.ledger import Count, PlateCounts
from app.survival.planner import Design, plan
from app.survival.plate_test import plate_test
from app.survival.rank_tests import (
    excess,
    fleming_harrington_weights,
    gehan_weights,
    tarone_ware_weights,
)
from app.survival.summary import Pair, compare, observe
from tests.simulated_arms import DAILY, simulated_arm


def plate(*events, alive=0):
    """Each event is a day, its deaths and its censored worms."""
    counts = [Count(day, dead=dead, censored=censored) for day, dead, censored in events]
    return PlateCounts("1", alive + sum(sum(event[1:]) for event in events), counts).ledger()


def worms(events):
    rows = [(day, died) for day, *n in events for died in [True] * n[0] + [False] * n[1]]
    return tuple(map(list, zip(*rows, strict=True)))


def analysed(*arms, **choices):
    """Each arm is a list of plates, and the first is the control."""
    named = [Arm(f"c{at}", observe(plates), is_control=at == 0) for at, plates in enumerate(arms)]
    return Analysis([Trial("", named)], Choices(**choices))


cohorts = st.lists(
    st.tuples(st.integers(1, 15), st.integers(1, 5), st.integers(0, 3)),
    min_size=2,
    max_size=8,
    unique_by=lambda event: event[0],
)


@settings(max_examples=25)
@given(cohorts, cohorts)
def test_curves_and_logrank_agree_with_lifelines(first, second):
    (days_a, died_a), (days_b, died_b) = worms(first), worms(second)
    a, b = life_table([plate(*first)]), life_table([plate(*second)])
    theirs = KaplanMeierFitter().fit(days_a, died_a).survival_function_at_times(a.days)
    assert a.survival == pytest.approx(theirs.to_numpy())
    assert logrank(a, b)[1] == pytest.approx(logrank_test(days_a, days_b, died_a, died_b).p_value)


@settings(max_examples=15)
@given(cohorts, cohorts)
def test_weighted_tests_agree_with_lifelines(first, second):
    (days_a, died_a), (days_b, died_b) = worms(first), worms(second)
    tables = life_table([plate(*first)]), life_table([plate(*second)])
    for weights, options in (
        (gehan_weights, {"weightings": "wilcoxon"}),
        (tarone_ware_weights, {"weightings": "tarone-ware"}),
        (fleming_harrington_weights(1, 2), {"weightings": "fleming-harrington", "p": 1, "q": 2}),
    ):
        theirs = logrank_test(days_a, days_b, died_a, died_b, **options).test_statistic
        assert (excess(tables, weights).chi2 or 0) == pytest.approx(theirs, abs=1e-9)


any_plate = st.builds(
    lambda events, alive: plate(*events, alive=alive),
    st.lists(
        st.tuples(
            st.sampled_from([0, 0.5, 1, 2, 3, 7, 30, 1000]), st.integers(0, 4), st.integers(0, 2)
        ),
        max_size=6,
        unique_by=lambda event: event[0],
    ),
    st.integers(0, 3),
)
any_trial = st.lists(st.lists(any_plate, max_size=3), min_size=1, max_size=3)


@pytest.mark.filterwarnings("error")
@settings(max_examples=150)
@given(st.lists(any_trial, min_size=1, max_size=2))
def test_any_counts_give_a_whole_analysis_with_no_infinity(trials):
    trials = [
        Trial(f"t{at}", [Arm(f"c{n}", observe(plates)) for n, plates in enumerate(arms)])
        for at, arms in enumerate(trials)
    ]
    analysis = Analysis(trials, Choices())
    if len(analysis.names) > 1:
        analysis = Analysis(trials, Choices(covariate=["condition"]))
    results = full_results(analysis)
    json.dumps(asdict(results), allow_nan=False)
    assert all(row.n == row.dead + row.censored for row in results.conditions)
    assert all(row.p is None or 0 <= row.p <= row.p_corrected <= 1 for row in results.comparisons)
    for table in detail_tables.every_table(analysis) + detail_tables.for_paper(analysis):
        assert not re.search(r"\b(nan|inf|None)\b", str(table.rows))
    for trial in analysis.trials:
        for arm in trial.arms:
            for kind in (PlotKind.MORTALITY, PlotKind.CUMULATIVE_HAZARD):
                json.dumps(asdict(plots.points(arm, kind)), allow_nan=False)


def test_deaths_count_before_the_censoring_of_their_day():
    assert life_table([plate((5, 5, 5))]).survival.tolist() == [0.5]


def test_the_median_is_mid_step_at_exactly_half_and_absent_above_it():
    assert median(life_table([plate((4, 5, 0), (8, 5, 0))])) == 6
    assert median(life_table([plate((4, 4, 0), alive=6)])) is None


def test_groups_with_no_deaths_have_no_p_value():
    assert logrank(life_table([plate((3, 0, 5))]), life_table([plate((4, 0, 5))])) is None


def test_a_longer_lived_arm_cut_short_is_compared_up_to_a_common_day():
    comparison = compare(
        observe([plate((8, 5, 0), (30, 5, 0))]), observe([plate((12, 1, 0), alive=9)])
    )
    assert (comparison.common_day, comparison.mean_a, comparison.mean_b) == (12, 10, 12)


def test_unequal_losses_agree_with_scipy():
    theirs = fisher_exact([[9, 41], [3, 77]], alternative="greater").pvalue
    assert chance_of_at_least(9, 50, 12, 130) == pytest.approx(theirs)


def test_a_halted_arm_has_no_late_percentiles_and_no_tests_of_the_oldest():
    control = [plate(*((day, 5, 0) for day in range(10, 20)))]
    halted = [plate(*((day, 2, 0) for day in range(10, 18)), alive=34).halted()]
    analysis = analysed(control, halted)
    results = full_results(analysis)
    whole, cut = results.conditions
    assert (whole.common_day, cut.common_day, cut.cut_short) == (17, 17, True)
    assert whole.common_mean < whole.mean
    assert [age.day for age in cut.age_at_mortality.values()] == [16, None, None, None, None]
    (tests,) = results.shape_tests
    assert tests.oldest_withheld and tests.maximal_lifespan is tests.fisher_at_mortality[90] is None
    assert tests.fisher_at_mortality[25].p < 0.05
    assert detail_tables.shape_tests(analysis).rows[0][-1] == "withheld"
    assert tables.ages(analysis).rows[1][-1] == "not reached"


def dying(first_day, last_day):
    return [plate(*((day, 5, 0) for day in range(first_day, last_day + 1)))]


def paper_rows(analysis):
    table = tables.for_journal(analysis)
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


def test_an_arm_lost_early_does_not_set_the_day_for_the_rest():
    lost = [plate((6, 0, 0), alive=50).halted()]
    analysis = analysed(dying(10, 19), dying(20, 29), lost)
    control, longer, early = paper_rows(analysis)
    assert [row["Mean ± SE, days"] for row in (control, longer, early)] == [
        "14.50 ± 0.41",
        "24.50 ± 0.41",
        "ended too early",
    ]
    assert (longer["Change from c0"], early["Change from c0"]) == (
        "+69.0%",
        "no deaths before day 6",
    )
    assert "c2 (6.00 ± 0.00 up to day 6)" in str(tables.for_journal(analysis).notes)
    assert analysis.conditions[2].common_mean is None


def test_a_finished_arm_keeps_its_whole_mean_beside_one_halted_late():
    halted = [plate((14, 10, 0), (17, 10, 0), alive=30).halted()]
    lost = [plate((11, 1, 0), alive=49).halted()]
    control, _, late, early = paper_rows(analysed(dying(10, 19), dying(12, 21), halted, lost))
    assert (control["Up to day"], late["Up to day"], early["Up to day"]) == ("17", "17", "")
    assert (control["Whole mean ± SE"], late["Whole mean ± SE"]) == ("14.50 ± 0.41", "")
    assert early["Change from c0"].endswith("% to day 11")


def test_a_trial_whose_arm_was_lost_early_hardly_dilutes_the_change_across_trials():
    control = Arm("N2", observe(dying(10, 19)), is_control=True)
    lost = [plate((11, 1, 0), alive=49).halted()]
    trials = [
        Trial(name, [control, Arm("daf-2", observe(plates))])
        for name, plates in (("Whole", dying(20, 29)), ("Lost", lost))
    ]
    assert 58 < Analysis(trials, Choices()).across_trials[0].change_percent < 69


def test_an_interval_left_open_by_the_last_death_is_not_called_unreached():
    ages = tables.ages(analysed([plate((20, 20, 0), (24, 8, 0), (26, 2, 0))]))
    assert ages.rows[0][-2:] == ["24 (24 to ≥26)", "26"]
    assert ages.notes == [tables.AT_LEAST_NOTE]


def test_a_last_worm_that_crawls_off_does_not_cut_a_finished_comparison_short():
    short = [plate((10, 30, 0), (12, 29, 0), (14, 0, 1))]
    comparison = compare(observe(short), observe([plate((30, 30, 0), (32, 30, 0))]))
    assert (comparison.cut_short, comparison.common_day, comparison.mean_b) == (False, 32, 31)
    assert comparison.mean_a == observe(short).summary.mean
    assert compare(observe(short, halted=True), observe(short)).cut_short


def test_an_arm_that_loses_more_worms_does_not_seem_to_die_sooner():
    few_lost = [plate((5, 20, 0), (6, 40, 0), (9, 40, 0))]
    many_lost = [plate((5, 200, 720), (6, 40, 0), (9, 40, 0))]
    assert full_results(analysed(few_lost, many_lost)).shape_tests[0].fisher_at_mortality[50].p == 1


def test_what_cannot_be_estimated_says_why():
    early, late, undying = (
        plate((4, 5, 0), (5, 5, 0)),
        plate((8, 5, 0), (9, 5, 0)),
        plate((3, 0, 5)),
    )
    results = full_results(analysed([late], [early], [undying], covariate=["condition"]))
    assert [row.hazard.why_none for row in results.hazard_ratios] == [
        "infinite",
        "cannot be estimated",
    ]
    assert [term.hazard.ratio for term in results.cox_model.terms] == [None, None]
    assert (results.fits[2].weibull, results.fits[2].why_none) == (None, "no deaths")
    tested, untested = results.comparisons
    assert (tested.p_corrected, tested.by_plate, untested.p) == (tested.p, None, None)


def test_with_no_control_a_few_conditions_are_all_compared_and_many_with_the_first():
    def compared(conditions):
        arms = [Arm(f"c{at}", observe([plate((5, 3, 0), (6, at, 0))])) for at in range(conditions)]
        return Analysis([Trial("", arms)], Choices()).results

    assert (len(compared(4).comparisons), len(compared(9).comparisons)) == (6, 8)
    assert compared(9).notes == ["No control is marked, so the first condition, c0, is used."]


def test_plates_that_differ_mislead_logrank_but_not_the_comparison_by_plate():
    random = np.random.default_rng(1)
    pairs = [Pair(*(simulated_arm(random, plate_spread=0.08) for _ in "ab")) for _ in range(400)]
    assert np.mean([pair.logrank.p < 0.05 for pair in pairs]) > 0.3
    assert 0.025 < np.mean([plate_test([pair]).p < 0.05 for pair in pairs]) < 0.075


def test_a_plate_lost_early_is_left_out_of_the_comparison_by_plate():
    whole = [plate((10, 5, 0), (day, 5, 0)) for day in (14, 15)]
    lost = plate((4, 1, 0), alive=9).halted()
    test = plate_test([Pair(observe([*whole, lost]), observe(whole))])
    assert (test.plates_a, test.plates_b, test.p) == (2, 2, 1)


def test_the_planned_number_of_plates_has_the_planned_power():
    needed, random = plan(Design(change_percent=10)).needed, np.random.default_rng(2)

    def arm(scale_days):
        return simulated_arm(random, DAILY, needed.plates, 0.04, scale_days, worms=30)

    found = [plate_test([Pair(arm(20), arm(22))]).p < 0.05 for _ in range(150)]
    assert needed.power_percent >= 80
    assert 100 * np.mean(found) == pytest.approx(needed.power_percent, abs=9)


def test_the_planner_says_when_no_number_of_plates_would_do():
    assert plan(Design(change_percent=0.2)).needed.plates is None
    assert plan(Design(change_percent=400)).needed.plates == 3

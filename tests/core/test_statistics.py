import csv
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lifelines import KaplanMeierFitter
from lifelines.statistics import logrank_test
from scipy.stats import fisher_exact

from app.imports.plain import read_plain_table
from app.survival.estimates import chance_of_at_least, life_table, logrank, median
from app.survival.ledger import Count, PlateCounts
from app.survival.summary import compare, observe


def plate(*events, alive=0):
    """Each event is a day, its deaths and its censored worms."""
    counts = [Count(day, dead=dead, censored=censored) for day, dead, censored in events]
    return PlateCounts("1", alive + sum(sum(event[1:]) for event in events), counts).ledger()


@pytest.mark.parametrize("source", ["wormscope_skn1b", "samuelson_rnai", "sengupta_bacteria"])
def test_estimates_agree_with_r(shared_data, source):
    folder, plates = shared_data / "lifespans", {}
    for condition in read_plain_table((folder / f"{source}.csv").read_bytes(), source):
        plates.setdefault(condition.name, []).extend(one.ledger() for one in condition.plates)
    arms = {name: observe(ledgers) for name, ledgers in plates.items()}

    def reference(name):
        rows = csv.DictReader((folder / "r_reference" / name).read_text().splitlines())
        return [row for row in rows if row["file"] == source]

    assert len(reference("conditions.csv")) == len(arms)
    for row in reference("conditions.csv"):
        for field in ("n", "dead", "mean", "mean_se", "median"):
            ours = getattr(arms[row["condition"]].summary, field)
            assert ours == pytest.approx(float(row[field]), abs=1e-6)
    for row in reference("comparisons.csv"):
        chi2 = compare(arms[row["a"]], arms[row["b"]]).logrank_chi2
        assert chi2 == pytest.approx(float(row["logrank_chi2"]), abs=1e-6)


cohorts = st.lists(
    st.tuples(st.integers(1, 15), st.integers(1, 5), st.integers(0, 3)),
    min_size=2,
    max_size=8,
    unique_by=lambda event: event[0],
)


@settings(max_examples=25)
@given(cohorts, cohorts)
def test_curves_and_logrank_agree_with_lifelines(first, second):
    def worms(events):
        rows = [(day, died) for day, *n in events for died in [True] * n[0] + [False] * n[1]]
        return tuple(map(list, zip(*rows, strict=True)))

    (days_a, died_a), (days_b, died_b) = worms(first), worms(second)
    a, b = life_table([plate(*first)]), life_table([plate(*second)])
    theirs = KaplanMeierFitter().fit(days_a, died_a).survival_function_at_times(a.days)
    assert a.survival == pytest.approx(theirs.to_numpy())
    assert logrank(a, b)[1] == pytest.approx(logrank_test(days_a, days_b, died_a, died_b).p_value)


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


def test_the_command_gives_the_papers_mean_and_says_how_losses_were_counted(wormcast, shared_data):
    result = json.loads(
        wormcast("stats", shared_data / "metformin_assay/counts.csv", "--json").stdout
    )
    (condition,) = result["conditions"]
    assert (condition["n"], round(condition["mean"], 2)) == (101, 18.64)
    assert "every loss was counted as a death" in result["notes"][0]


def test_the_command_refuses_a_likely_typo_in_one_line_until_it_is_confirmed(wormcast, tmp_path):
    table = tmp_path / "counts.csv"
    table.write_text("condition,day,alive\nN2,0,10\nN2,2,4\nN2,4,9\n")
    refused = wormcast("stats", table)
    assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (1, "", 1)
    assert "day 4: 9 worms counted, but only 4 on day 2" in refused.stderr
    (condition,) = json.loads(wormcast("stats", table, "--confirm-rises", "--json").stdout)[
        "conditions"
    ]
    assert (condition["dead"], condition["censored"], condition["median"]) == (1, 9, None)

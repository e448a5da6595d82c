"""Held to R's survival package: on published data, and on that of reference/statistics.R."""

import csv
from collections import defaultdict
from pathlib import Path

import pytest

from app.statistics.analysis import Analysis
from app.statistics.choices import Choices
from app.statistics.details import full_results
from app.statistics.trials import Arm, Trial
from app.survival.corrections import Correction, corrected
from app.survival.cox import cox
from app.survival.ledger import Count, PlateCounts
from app.survival.planner import Design, power_percent
from app.survival.rank_tests import excess, fleming_harrington_weights, stratified
from app.survival.summary import compare, observe

REFERENCE = Path(__file__).with_name("reference")
PAIR = ["N2 0", "N2 10"]


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def plates_in(path):
    """By assay and condition."""
    counts = defaultdict(list)
    for row in rows_of(path):
        count = Count(float(row["day"]), None, int(row["dead"]), int(row["censored"]))
        counts[row["assay"], row["condition"], row["plate"]].append(count)
    plates = defaultdict(lambda: defaultdict(list))
    for (assay, condition, label), own in counts.items():
        start = sum(count.dead + count.censored for count in own)
        plates[assay][condition].append(PlateCounts(label, start, own).ledger())
    return plates


def close_to(values):
    return pytest.approx([None if one == "NA" else float(one) for one in values], abs=1e-6)


def r_says(name):
    (row,) = (row for row in rows_of(REFERENCE / "answers.csv") if row["name"] == name)
    return close_to(row["values"].split())


def simulated(*assays, **choices):
    def arm(name, plates):
        strain, dose = name.split()
        return Arm(
            name, observe(plates), name == "N2 0", traits={"strain": strain, "dose": float(dose)}
        )

    plates = plates_in(REFERENCE / "simulated.csv")
    trials = [Trial(assay, [arm(*one) for one in plates[assay].items()]) for assay in assays]
    return full_results(Analysis(trials, Choices(**choices)))


@pytest.mark.parametrize("source", ["wormscope_skn1b", "samuelson_rnai", "sengupta_bacteria"])
def test_published_data(shared_data, source):
    folder = shared_data / "lifespans"
    plates = plates_in(folder / f"{source}.csv")
    conditions, comparisons = (
        [row for row in rows_of(folder / "r_reference" / name) if row["file"] == source]
        for name in ("conditions.csv", "comparisons.csv")
    )
    assert conditions and comparisons
    arms = {
        name: observe([plate for assay in plates.values() for plate in assay[name]])
        for name in (row["condition"] for row in conditions)
    }
    pooled = Analysis([Trial("", [Arm(*one) for one in arms.items()])], Choices())
    fields = ("n", "dead", "mean", "mean_se", "median", "median_lower", "median_upper")
    for ours, row in zip(pooled.conditions, conditions, strict=True):
        assert [getattr(ours, field) for field in fields] == close_to(
            row[field] for field in fields
        )
    for row in comparisons:
        a, b = arms[row["a"]], arms[row["b"]]
        by_assay = (
            excess([observe(one[row[side]]).table for side in "ab"]) for one in plates.values()
        )
        assert [
            compare(a, b).logrank_chi2,
            excess([a.table, b.table], fleming_harrington_weights(1, 0)).chi2,
            stratified(by_assay).chi2,
        ] == close_to(row[f"{test}_chi2"] for test in ("logrank", "rho1", "stratified_by_assay"))
        (hazard,) = cox([[(a, [0]), (b, [1])]]).terms
        if float(row["cox_se"]) > 1000:
            assert (hazard.why_none, hazard.ratio) == ("zero", None)
            assert cox([[(a, [1]), (b, [0])]]).terms[0].why_none == "infinite"
            continue
        assert [hazard.log_ratio, hazard.se, hazard.se_by_plate] == close_to(
            row[f"cox_{field}"] for field in ("log_hr_b", "se", "se_clustered_by_plate")
        )


def test_a_curve_its_ages_and_its_fits():
    results = simulated("T1", condition=["N2 0"])
    for field in ("survival", "lower", "upper"):
        assert [getattr(point, field) for point in results.curves[0].points] == r_says(field)
    ages = list(results.conditions[0].age_at_mortality.values())[:4]
    assert [day for age in ages for day in (age.day, age.lower, age.upper)] == r_says("ages")
    weibull, gompertz = results.fits[0].weibull, results.fits[0].gompertz
    assert list(vars(weibull).values()) == r_says("weibull")
    rates = [gompertz.initial_rate, gompertz.ageing_rate, gompertz.ageing_rate_se, gompertz.aic]
    assert rates == r_says("gompertz")
    control = observe(plates_in(REFERENCE / "simulated.csv")["T1"]["N2 0"])
    assert list(control.mean_up_to(18)) == r_says("mean to day 18")


@pytest.mark.parametrize(
    ("name", "assays", "choices"),
    [
        ("log-rank", ["T1"], {}),
        ("rho 0.5", ["T1"], {"test": "fleming-harrington", "rho": 0.5, "gamma": 0}),
        ("stratified", ["T1", "T2"], {}),
        ("stratified rho 1", ["T1", "T2"], {"test": "fleming-harrington", "rho": 1, "gamma": 0}),
    ],
)
def test_rank_tests(name, assays, choices):
    results = simulated(*assays, condition=PAIR, **choices)
    assert [row.chi2 for row in results.across_trials or results.comparisons] == r_says(name)


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_trend_across_trials_in_any_unit(unit):
    scores = [unit * dose for dose in (0, 1, 3, 7)]
    trend = simulated("T1", "T2", trend=[*PAIR, "mutant 0", "mutant 10"], trend_score=scores).trend
    assert ([trend.chi2], trend.lifespan_rises) == (r_says("trend"), True)


def test_corrections():
    p_values = r_says("p").expected
    for name, method in zip(["holm", "bonferroni", "BH", "p"], Correction, strict=True):
        *ours, untested = corrected([*p_values, None], method)
        assert (ours, untested) == (r_says(name), None)


def test_where_curves_differ():
    (tests,) = simulated("T2", condition=PAIR).shape_tests
    assert [one.p for one in tests.fisher_at_mortality.values()] == r_says("fisher")
    assert [tests.maximal_lifespan.p] == r_says("maximal")
    widest = tests.kolmogorov_smirnov
    assert [widest.gap, widest.p] == r_says("kolmogorov-smirnov")


def test_the_comparison_by_plate_and_its_power():
    results = simulated("T1", "T2", condition=PAIR, test="plates")
    first = results.comparisons[0]
    assert [first.p, first.by_plate.change_lower, first.by_plate.change_upper] == r_says("by plate")
    assert [results.across_trials[0].p] == r_says("by plate across trials")
    assert [power_percent(Design(), plates=5, worms_per_plate=30)] == r_says("power")


@pytest.mark.parametrize(
    ("name", "assays", "choices"),
    [
        ("cox pair", ["T1"], {"covariate": ["condition"], "condition": PAIR}),
        ("cox stratified", ["T1", "T2"], {"covariate": ["strain", "dose"], "interaction": True}),
        ("cox with trial", ["T1", "T2"], {"covariate": ["strain", "trial"]}),
    ],
)
def test_cox_models(name, assays, choices):
    model = simulated(*assays, **choices).cox_model
    hazards = [term.hazard for term in model.terms]
    assert [one.log_ratio for one in hazards] == r_says(f"{name} log ratio")
    assert [one.se for one in hazards] == r_says(f"{name} se")
    assert [one.se_by_plate for one in hazards] == r_says(f"{name} se by plate")
    assert [one.proportional_p for one in (*hazards, model)] == r_says(f"{name} proportional p")

"""The tables of the fitted curves, the further tests and the hazard ratios."""

from collections.abc import Sequence

from app.statistics import details, tables
from app.statistics.analysis import PERCENTS_DEAD, Analysis
from app.statistics.details import RANK_METHODS
from app.statistics.results import AcrossTrials, PairHazard, PairResult, RankTests, ShapeTests
from app.statistics.tables import (
    NOT_AVERAGED,
    NOT_REACHED,
    Table,
    change_cell,
    day_cell,
    marked,
    table,
    trial_cell,
)
from app.survival.cox import HazardRatio
from app.survival.shape_tests import OLDEST_MORTALITY, AtMortality
from app.wording import p_value

PAIR_HEADER = ["Condition", "Against", "Trial"]
HAZARD_HEADER = ["Hazard ratio (95% CI)", "p", "Proportional hazards p"]
UNCORRECTED = "These p-values are not corrected. Choose your test before you look at them."
HAZARD_NOTE = (
    "A ratio below 1 means longer life. A small p for proportional hazards means that the ratio "
    "changes with age, and is only an average."
)
NO_OVERLAP_NOTE = "A ratio is infinite or zero where one group's deaths all precede the other's."
WITHHELD = "withheld"


def _pair_cells(analysis: Analysis, row: RankTests | ShapeTests | PairHazard) -> list[str]:
    return [row.b, row.a, trial_cell(analysis, row.assay)]


def _totals(rows: Sequence[RankTests | PairHazard]) -> list[int]:
    return [at for at, row in enumerate(rows) if row.assay is None]


def fits(analysis: Analysis) -> Table:
    rows = []
    for row in details.fits(analysis):
        weibull = gompertz = [row.why_none or "no fit", "", ""]
        if fit := row.weibull:
            shape = f"{fit.shape:.2f} ± {fit.shape_se:.2f}"
            weibull = [shape, f"{fit.scale_days:.2f}", f"{fit.aic:.1f}"]
        gompertz = [*gompertz, ""]
        if rates := row.gompertz:
            gompertz = [
                f"{rates.ageing_rate:.3f} ± {rates.ageing_rate_se:.3f}",
                f"{rates.initial_rate:.2g}",
                f"{rates.doubling_days:.2f}",
                f"{rates.aic:.1f}",
            ]
        rows.append([trial_cell(analysis, row.assay), row.name, *weibull, *gompertz])
    cut_short = any(row.cut_short for row in analysis.conditions)
    return table(
        "Fitted curves",
        ["Trial", "Condition"],
        [
            *("Weibull shape ± SE", "Scale, days", "Weibull AIC"),
            *("Gompertz rate ± SE, per day", "Initial mortality, per day", "Doubling time, days"),
            "Gompertz AIC",
        ],
        rows,
        [
            "Fitted to the days as recorded. Within a row, the lower AIC is the better fit.",
            "A condition that was cut short is fitted to its early deaths only." * cut_short,
        ],
    )


def rank_tests(analysis: Analysis) -> Table:
    results = details.all_rank_tests(analysis)
    names = [analysis.choices.name_of(method) for method in RANK_METHODS]
    return table(
        "Log-rank and its weighted forms: p (χ²)",
        PAIR_HEADER,
        [name[0].upper() + name[1:] for name in names],
        (
            _pair_cells(analysis, row)
            + [
                p_value(None)
                if test.chi2 is None
                else marked(f"{p_value(test.p)} ({test.chi2:.2f})", row.on_intervals)
                for test in row.tests.values()
            ]
            for row in results
        ),
        [
            "Gehan-Breslow-Wilcoxon and Tarone-Ware give more weight to early deaths, and "
            "Fleming-Harrington (0, 1) to late ones.",
            UNCORRECTED,
        ],
        _totals(results),
    )


def by_plate(analysis: Analysis) -> Table:
    results: list[tuple[str | None, PairResult | AcrossTrials]] = [
        *((row.assay, row) for row in analysis.comparisons),
        *((None, row) for row in analysis.across_trials),
    ]
    rows = []
    for assay, row in results:
        cells = ["", "", p_value(None)]
        if test := row.by_plate:
            p = marked(p_value(test.p), row.on_intervals)
            change = NOT_AVERAGED if tables.is_not_averaged(analysis, row) else change_cell(test)
            cells = [f"{test.plates_b} and {test.plates_a}", change, p]
        rows.append([row.b, row.a, trial_cell(analysis, assay), *cells])
    return table(
        "Allowing for differences between plates",
        PAIR_HEADER,
        ["Plates", "Change in mean (95% CI)", "p"],
        rows,
        ["A t-test on the log of each plate's mean lifespan. It needs two plates a condition."],
        range(len(analysis.comparisons), len(rows)),
    )


def shape_tests(analysis: Analysis) -> Table:
    def cell(row: ShapeTests, test: AtMortality | None, of_oldest: bool, absent: str) -> str:
        if test is None:
            return WITHHELD if of_oldest and row.oldest_withheld else absent
        return marked(f"{p_value(test.p)} (day {day_cell(test.day)})", row.on_intervals)

    results, rows = details.all_shape_tests(analysis), []
    for row in results:
        fisher = [
            cell(row, test, percent / 100 >= OLDEST_MORTALITY, NOT_REACHED)
            for percent, test in row.fisher_at_mortality.items()
        ]
        widest = p_value(None)
        if gap := row.kolmogorov_smirnov:
            widest = marked(f"{p_value(gap.p)} (D = {gap.gap:.2f})", row.on_intervals)
        oldest = cell(row, row.maximal_lifespan, True, p_value(None))
        rows.append([*_pair_cells(analysis, row), *fisher, widest, oldest])
    withheld = (
        "Tests of the oldest worms are withheld where a condition was halted or is still running."
    )
    return table(
        "Where the curves differ: p",
        PAIR_HEADER,
        [
            *(f"Fisher, {percent}% dead" for percent in PERCENTS_DEAD),
            *("Kolmogorov-Smirnov", "Maximal lifespan"),
        ],
        rows,
        [
            "Each day is the one by which that share of both conditions together had died. "
            "Maximal lifespan is a Mann-Whitney test on the ages beyond 90% mortality.",
            withheld * any(row.oldest_withheld for row in results),
        ],
    )


def _hazard_cells(hazard: HazardRatio, on_intervals: bool) -> list[str]:
    if hazard.why_none:
        return [hazard.why_none, "", ""]
    ratio = f"{hazard.ratio:#.3g} ({hazard.lower:#.3g} to {hazard.upper:#.3g})"
    return [marked(ratio, on_intervals), p_value(hazard.p), p_value(hazard.proportional_p)]


def _hazard_notes(hazards: Sequence[HazardRatio]) -> list[str]:
    return [HAZARD_NOTE, NO_OVERLAP_NOTE * any(hazard.is_unbounded for hazard in hazards)]


def hazard_ratios(analysis: Analysis) -> Table:
    results = details.hazard_ratios(analysis)
    return table(
        "Cox hazard ratios",
        PAIR_HEADER,
        HAZARD_HEADER,
        (
            _pair_cells(analysis, row) + _hazard_cells(row.hazard, row.on_intervals)
            for row in results
        ),
        [*_hazard_notes([row.hazard for row in results]), "The p-values are not corrected."],
        _totals(results),
    )


def cox_model(analysis: Analysis) -> Table | None:
    if not (model := details.cox_model(analysis)):
        return None
    return table(
        "Cox model" + ", stratified by trial" * model.stratified_by_trial,
        ["Term"],
        HAZARD_HEADER,
        ([term.name, *_hazard_cells(term.hazard, model.on_intervals)] for term in model.terms),
        [
            *_hazard_notes([term.hazard for term in model.terms]),
            f"Proportional hazards p, all terms together: {p_value(model.proportional_p)}.",
        ],
    )


def for_paper(analysis: Analysis) -> list[Table]:
    """With no control, the comparisons need a table of their own."""
    pairs = None if analysis.control else tables.comparisons(analysis)
    found = (tables.for_journal(analysis), pairs, tables.trend(analysis), cox_model(analysis))
    return [one for one in found if one and one.rows]


def ages_and_fits(analysis: Analysis) -> list[Table]:
    return [tables.ages(analysis), fits(analysis)]


def tests(analysis: Analysis) -> list[Table]:
    found = (rank_tests(analysis), by_plate(analysis), shape_tests(analysis))
    return [one for one in found if one.rows]


def hazards(analysis: Analysis) -> list[Table]:
    return [one for one in (cox_model(analysis), hazard_ratios(analysis)) if one and one.rows]


def every_table(analysis: Analysis) -> list[Table]:
    return [one for part in (tables.first, ages_and_fits, tests, hazards) for one in part(analysis)]

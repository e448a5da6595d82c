"""Results as tables of text, worded once for the page, the command and the downloads."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from app.statistics.analysis import PERCENTS_DEAD, Analysis
from app.statistics.choices import CORRECTION_NAMES, Method
from app.statistics.phrases import listed
from app.statistics.results import AcrossTrials, ConditionResult, PairResult
from app.survival.corrections import Correction
from app.survival.plate_test import PlateTest
from app.wording import p_value

NOT_REACHED = "not reached"
NOT_AVERAGED = "day 0 differs"
ENDED_EARLY = "ended too early"
AT_LEAST = "≥"
AT_LEAST_NOTE = (
    f"{AT_LEAST} The last worm died on that day, with the interval still open: its upper end "
    "cannot be estimated."
)
MEAN_HEADER = ("Mean ± SE, days", "Up to day", "Whole mean ± SE")
ALL_TRIALS = "All trials"
REGROUPED = "†"
REGROUPED_NOTE = (
    f"{REGROUPED} Scored by different methods or on different days, which makes one look "
    "longer-lived. These figures use the intervals that the conditions share, with each death at "
    "the middle of its interval."
)
CUT_SHORT_NOTE = (
    "Where a condition was halted, lost or is still running, means count the days lived up to the "
    "day shown, so they fall short of the whole lifespan."
)


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    name_columns: int = 1  # the rest hold figures
    totals: list[int] = field(default_factory=list)  # the rows that sum up those above them


def table(
    title: str,
    name_header: Sequence[str],
    figure_header: Sequence[str],
    rows: Iterable[Sequence[str]],
    notes: Iterable[str] = (),
    totals: Iterable[int] = (),
) -> Table:
    """Empty columns are left out, and a mark is explained if it is used."""
    header, rows = [*name_header, *figure_header], list(rows)
    used = [at for at in range(len(header)) if any(row[at] for row in rows)]
    notes = [note for note in notes if note]
    for mark, note in ((AT_LEAST, AT_LEAST_NOTE), (REGROUPED, REGROUPED_NOTE)):
        if any(mark in cell for row in rows for cell in row[len(name_header) :]):
            notes.append(note)
    return Table(
        title,
        [header[at] for at in used],
        [[row[at] for at in used] for row in rows],
        notes,
        sum(at < len(name_header) for at in used),
        list(totals),
    )


def trial_cell(analysis: Analysis, assay: str | None) -> str:
    if assay is None:
        return ALL_TRIALS
    if analysis.day_zero_differs():
        return f"{assay} ({analysis.age_words[assay]})"
    return assay * (len(analysis.trials) > 1)


def marked(cell: str, on_intervals: bool) -> str:
    return f"{cell}{REGROUPED * on_intervals}"


def day_cell(day: float | None) -> str:
    return NOT_REACHED if day is None else f"{round(day, 2):g}"


def _age(row: ConditionResult, percent: int) -> str:
    age, last_death = row.age_at_mortality[percent], row.age_at_mortality[100].day
    if age.day is None or age.lower is None:
        return day_cell(age.day)
    upper = day_cell(age.upper)
    if age.upper is None and last_death is not None:
        upper = f"{AT_LEAST}{day_cell(last_death)}"
    return f"{day_cell(age.day)} ({day_cell(age.lower)} to {upper})"


def change_cell(found: PairResult | AcrossTrials | PlateTest, interval: bool = True) -> str:
    if found.change_percent is not None:
        reach = f" ({found.change_lower:+.1f} to {found.change_upper:+.1f})" * interval
        return f"{found.change_percent:+.1f}%{reach}".replace("-", "−")
    if isinstance(found, PairResult) and math.isclose(
        found.mean_a + found.mean_b, 2 * found.common_day
    ):
        return f"no deaths before day {day_cell(found.common_day)}"
    return "cannot be estimated"


def is_not_averaged(analysis: Analysis, row: PairResult | AcrossTrials) -> bool:
    return isinstance(row, AcrossTrials) and analysis.day_zero_differs(row.assays)


def _change(analysis: Analysis, row: PairResult | AcrossTrials, interval: bool = True) -> str:
    if is_not_averaged(analysis, row):
        return NOT_AVERAGED
    return marked(change_cell(row, interval), row.on_intervals)


def is_corrected(analysis: Analysis) -> bool:
    return analysis.has_several_pairs and analysis.choices.correction is not Correction.NONE


def _p_note(analysis: Analysis) -> str:
    choices = analysis.choices
    note = f"p is from the two-sided {choices.name_of(choices.test)} test"
    if is_corrected(analysis):
        within = " in its trial" * (len(analysis.trials) > 1)
        method = CORRECTION_NAMES[choices.correction]
        note += f", with the {method} correction for the number of comparisons{within}"
    elif analysis.has_several_pairs:
        note += ", not corrected for the number of comparisons"
    if analysis.across_trials:
        note += f". For {ALL_TRIALS.lower()}, the test is stratified"
        if not all(is_not_averaged(analysis, row) for row in analysis.across_trials):
            note += " and the change is an average"
    return f"{note}."


def comparisons(analysis: Analysis) -> Table:
    """A pair's trials stand together, over their stratified test."""
    by_pair: dict[tuple[str, str], list[PairResult | AcrossTrials]] = defaultdict(list)
    results: list[PairResult | AcrossTrials] = [*analysis.comparisons, *analysis.across_trials]
    for result in results:
        by_pair[analysis.name_of(result.a), analysis.name_of(result.b)].append(result)
    results = [result for repeats in by_pair.values() for result in repeats]
    cut_short = any(result.cut_short for result in results)
    corrected = is_corrected(analysis)
    plate_column = analysis.choices.test is not Method.PLATES and any(
        result.by_plate for result in results
    )
    rows = []
    for result in results:
        assay, means = None, ["", "", "each trial's" * result.cut_short]
        if isinstance(result, PairResult):
            assay = result.assay
            day = _up_to(result.common_day, result.cut_short)
            means = [f"{result.mean_b:.2f}", f"{result.mean_a:.2f}", day * cut_short]
        by_plate = p_value(result.by_plate.p if result.by_plate else None)
        rows.append(
            [
                result.b,
                "" if analysis.control else result.a,
                trial_cell(analysis, assay),
                *means,
                _change(analysis, result),
                marked(p_value(result.p_corrected), result.on_intervals),
                p_value(result.p) * corrected,
                by_plate * plate_column,
            ]
        )
    plate_note = (
        "p by plate is uncorrected, and takes plates as the unit rather than worms. Where it is "
        "much the larger, plates differ too much to rule them out as the cause."
    )
    return table(
        f"Against {analysis.control}" if analysis.control else "Every pair",
        ["Condition", "Against", "Trial"],
        [
            "Mean, days",
            "Control's mean" if analysis.control else "The other's mean",
            "Up to day",
            "Change in mean (95% CI)",
            "p, corrected" if corrected else "p",
            "p, uncorrected",
            "p by plate",
        ],
        rows,
        [_p_note(analysis), plate_note * plate_column, CUT_SHORT_NOTE * cut_short],
        (at for at, result in enumerate(results) if isinstance(result, AcrossTrials)),
    )


def trend(analysis: Analysis) -> Table | None:
    if not (found := analysis.trend):
        return None
    order = ", ".join(
        f"{name} ({score:g})" for name, score in zip(found.conditions, found.scores, strict=True)
    )
    direction = {True: "rises", False: "falls", None: ""}[found.lifespan_rises]
    chi2 = "" if found.chi2 is None else f"{found.chi2:.2f}"
    return table(
        "Trend",
        ["Conditions (score)"],
        ["As the score rises, lifespan", "χ²", "p"],
        [[order, direction, chi2, p_value(found.p)]],
        [f"Test for trend: {found.test}."],
    )


def _up_to(day: float, cut_short: bool) -> str:
    return day_cell(day) if cut_short else "the end"


def _mean_cells(row: ConditionResult, cut_short: set[str]) -> list[str]:
    """Under `MEAN_HEADER`."""
    if row.common_mean is None:
        return [ENDED_EARLY, "", ""]
    mean = marked(f"{row.common_mean:.2f} ± {row.common_mean_se:.2f}", row.on_intervals)
    return [
        mean,
        _up_to(row.common_day, row.assay in cut_short) * bool(cut_short),
        f"{row.mean:.2f} ± {row.mean_se:.2f}" * (row.assay in cut_short and not row.cut_short),
    ]


def _mean_notes(analysis: Analysis) -> list[str]:
    early = [
        f"{row.name}{f' in {row.assay}' * (len(analysis.trials) > 1)} "
        f"({row.mean:.2f} ± {row.mean_se:.2f} up to day {day_cell(row.mean_up_to_day)})"
        for row in analysis.conditions
        if row.common_mean is None
    ]
    return [
        CUT_SHORT_NOTE * bool(analysis.trials_cut_short),
        f"Ended too early for a mean that compares with the rest: {listed(early)}." * bool(early),
        _as_recorded_note(analysis.conditions),
    ]


def _as_recorded_note(rows: Sequence[ConditionResult]) -> str:
    note = (
        "Curves, medians and whole means are as recorded, so sparser scoring or a camera makes "
        "them later."
    )
    return note * any(row.on_intervals for row in rows)


def conditions(analysis: Analysis) -> Table:
    results = analysis.conditions
    cut_short = analysis.trials_cut_short
    any_alive = any(row.alive for row in results)
    rows = [
        [
            trial_cell(analysis, row.assay),
            row.name,
            *map(str, (row.n, row.dead, row.censored - row.alive)),
            str(row.alive) * any_alive,
            *_mean_cells(row, cut_short),
            _age(row, 50),
        ]
        for row in results
    ]
    return table(
        "Conditions",
        ["Trial", "Condition"],
        ["Worms", "Dead", "Censored", "Alive", *MEAN_HEADER, "Median (95% CI)"],
        rows,
        _mean_notes(analysis),
    )


def ages(analysis: Analysis) -> Table:
    percents = (*PERCENTS_DEAD, 100)
    return table(
        "Age at each mortality, in days (95% CI)",
        ["Trial", "Condition"],
        [f"{percent}% dead" for percent in percents],
        (
            [
                trial_cell(analysis, row.assay),
                row.name,
                *(_age(row, percent) for percent in percents),
            ]
            for row in analysis.conditions
        ),
        [_as_recorded_note(analysis.conditions)],
    )


def for_journal(analysis: Analysis) -> Table:
    """A row per trial and condition, and then each condition over all its trials."""
    results, control = analysis.conditions, analysis.control
    cut_short = analysis.trials_cut_short
    against = {(row.assay, row.b): row for row in analysis.comparisons if control}
    rows = []
    for row in results:
        compared = ["", ""]
        if pair := against.get((row.assay, row.name)):
            change = _change(analysis, pair, interval=False)
            day = _up_to(pair.common_day, pair.cut_short)
            is_own_day = day != _up_to(row.common_day, row.assay in cut_short)
            if is_own_day and pair.change_percent is not None:
                change += f" to {'day ' * pair.cut_short}{day}"
            compared = [change, marked(p_value(pair.p_corrected), pair.on_intervals)]
        rows.append(
            [
                trial_cell(analysis, row.assay),
                row.name,
                f"{row.dead}/{row.censored}/{row.n}",
                *_mean_cells(row, cut_short),
                _age(row, 50),
                day_cell(row.age_at_mortality[90].day),
                *compared,
            ]
        )
    for one in analysis.across_trials if control else ():
        p = marked(p_value(one.p_corrected), one.on_intervals)
        rows.append([ALL_TRIALS, one.b, *[""] * 6, _change(analysis, one, interval=False), p])
    halted = [
        analysis.title(trial, arm) for trial in analysis.trials for arm in trial.arms if arm.halted
    ]
    return table(
        "Summary of lifespans",
        ["Trial", "Condition"],
        [
            *("Dead/censored/total", *MEAN_HEADER, "Median (95% CI)"),
            *("90% dead, day", f"Change from {control}"),
            "p, corrected" if is_corrected(analysis) else "p",
        ],
        rows,
        [
            _p_note(analysis) * bool(against),
            *_mean_notes(analysis),
            f"Halted early: {listed(halted)}." * bool(halted),
            *analysis.notes,
        ],
        range(len(results), len(rows)),
    )


def first(analysis: Analysis) -> list[Table]:
    found = (comparisons(analysis), trend(analysis), conditions(analysis))
    return [one for one in found if one and one.rows]

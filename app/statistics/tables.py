"""Results as tables of text, worded once for the page, the command and the downloads."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from app.statistics.analysis import PERCENTS_DEAD, Analysis
from app.statistics.choices import CORRECTION_NAMES, Method
from app.statistics.results import AcrossTrials, Age, ConditionResult, PairResult
from app.survival.corrections import Correction
from app.survival.plate_test import PlateTest
from app.wording import list_some, p_value

NOT_REACHED = "not reached"
ALL_TRIALS = "All trials"
REGROUPED = "†"
REGROUPED_NOTE = (
    f"{REGROUPED} Scored by different methods or on different days, which makes one look "
    "longer-lived. These figures use the intervals that the conditions share, with each death at "
    "the middle of its interval."
)
CUT_SHORT_NOTE = (
    "Where a condition was halted or is still running, means count the days lived up to the day "
    "shown, so they fall short of the whole lifespan."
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
    if any(REGROUPED in cell for row in rows for cell in row[len(name_header) :]):
        notes.append(REGROUPED_NOTE)
    return Table(
        title,
        [header[at] for at in used],
        [[row[at] for at in used] for row in rows],
        notes,
        sum(at < len(name_header) for at in used),
        list(totals),
    )


def trial_cell(analysis: Analysis, assay: str | None) -> str:
    return ALL_TRIALS if assay is None else assay if len(analysis.trials) > 1 else ""


def marked(cell: str, on_intervals: bool) -> str:
    return f"{cell}{REGROUPED * on_intervals}"


def day_cell(day: float | None) -> str:
    return NOT_REACHED if day is None else f"{round(day, 2):g}"


def _age(age: Age) -> str:
    if age.day is None or age.lower is None:
        return day_cell(age.day)
    return f"{day_cell(age.day)} ({day_cell(age.lower)} to {day_cell(age.upper)})"


def change_cell(found: PairResult | AcrossTrials | PlateTest, interval: bool = True) -> str:
    if found.change_percent is None:
        return "no deaths yet"
    reach = f" ({found.change_lower:+.1f} to {found.change_upper:+.1f})" * interval
    return f"{found.change_percent:+.1f}%{reach}".replace("-", "−")


def _change(row: PairResult | AcrossTrials, interval: bool = True) -> str:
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
        note += f". For {ALL_TRIALS.lower()}, the test is stratified and the change is an average"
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
                _change(result),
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
    mean = marked(f"{row.common_mean:.2f} ± {row.common_mean_se:.2f}", row.on_intervals)
    return [mean, _up_to(row.common_day, row.assay in cut_short) * bool(cut_short)]


def _as_recorded_note(rows: Sequence[ConditionResult]) -> str:
    note = "Curves and medians are as recorded, so sparser scoring or a camera makes them later."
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
            f"{row.mean:.2f} ± {row.mean_se:.2f}" * (row.assay in cut_short and not row.cut_short),
            _age(row.age_at_mortality[50]),
        ]
        for row in results
    ]
    return table(
        "Conditions",
        ["Trial", "Condition"],
        [
            *("Worms", "Dead", "Censored", "Alive"),
            *("Mean ± SE, days", "Up to day", "Whole mean ± SE", "Median (95% CI)"),
        ],
        rows,
        [CUT_SHORT_NOTE * bool(cut_short), _as_recorded_note(results)],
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
                *(_age(row.age_at_mortality[percent]) for percent in percents),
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
            change = _change(pair, interval=False)
            if row.assay in cut_short and pair.common_day != row.common_day:
                change += f" to {'day ' * pair.cut_short}{_up_to(pair.common_day, pair.cut_short)}"
            compared = [change, marked(p_value(pair.p_corrected), pair.on_intervals)]
        rows.append(
            [
                trial_cell(analysis, row.assay),
                row.name,
                f"{row.dead}/{row.censored}/{row.n}",
                *_mean_cells(row, cut_short),
                _age(row.age_at_mortality[50]),
                day_cell(row.age_at_mortality[90].day),
                *compared,
            ]
        )
    for one in analysis.across_trials if control else ():
        p = marked(p_value(one.p_corrected), one.on_intervals)
        rows.append([ALL_TRIALS, one.b, *[""] * 5, _change(one, interval=False), p])
    halted = [
        analysis.title(trial, arm) for trial in analysis.trials for arm in trial.arms if arm.halted
    ]
    return table(
        "Summary of lifespans",
        ["Trial", "Condition"],
        [
            *("Dead/censored/total", "Mean ± SE, days", "Up to day", "Median (95% CI)"),
            *("90% dead, day", f"Change from {control}"),
            "p, corrected" if is_corrected(analysis) else "p",
        ],
        rows,
        [
            _p_note(analysis) * bool(against),
            CUT_SHORT_NOTE * bool(cut_short),
            f"Halted early: {list_some(halted, len(halted))}." * bool(halted),
            _as_recorded_note(results),
            *analysis.notes,
        ],
        range(len(results), len(rows)),
    )


def first(analysis: Analysis) -> list[Table]:
    found = (comparisons(analysis), trend(analysis), conditions(analysis))
    return [one for one in found if one and one.rows]

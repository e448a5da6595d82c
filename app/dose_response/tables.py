"""Results as text, worded once for the page, the command and the downloads."""

from collections.abc import Sequence

import numpy as np

from app.dose_response.analysis import Result
from app.dose_response.endpoint import Estimate
from app.dose_response.records import Share
from app.dose_response.validity import Validity
from app.statistics.tables import Table, table
from app.wording import list_some

BOUNDS_NOTE = (
    "Intervals are 95%. Where the counts cannot give a value, the tested concentrations that "
    "bound it are shown, each with 95% confidence."
)
OUTCOMES = {True: "Met", False: "Not met", None: "Open"}


def number(value: float) -> str:
    return np.format_float_positional(value, 4, fractional=False, trim="-")


def value(found: Estimate, unit: str = "") -> str:
    lower, upper = (limit and number(limit) for limit in (found.lower, found.upper))
    if found.estimate:
        text = number(found.estimate)
    elif lower and upper:
        text = f"between {lower} and {upper}"
    elif lower or upper:
        text = f"> {lower}" if lower else f"< {upper}"
    else:
        return "no value"
    return f"{text} {unit}".strip()


def interval(found: Estimate) -> str:
    if not found.estimate:
        return ""
    lower, upper = (limit and number(limit) for limit in (found.lower, found.upper))
    if lower and upper:
        return f"{lower} to {upper}"
    return f"{lower} or more" if lower else f"up to {upper}"


def cell(found: Estimate, unit: str = "") -> str:
    return value(found, unit) + f" ({interval(found)})" * bool(found.estimate)


def has_malformation(result: Result) -> bool:
    return any(row.malformed.of for row in result.doses)


def when(result: Result) -> str:
    return "" if result.hours is None else f" at {result.hours:g} hpf"


def summary(results: Sequence[Result]) -> Table:
    """A row for each compound."""

    def row(one: Result) -> list[str]:
        shown = [one.lc50, one.ec50, one.teratogenic_index][: 3 if has_malformation(one) else 1]
        cells = [*map(cell, shown), "", ""][:3]
        reasons = ". ".join(found.reason for found in shown[:2] if found.reason)
        hours = "" if one.hours is None else f"{one.hours:g}"
        verdict = one.validity.in_words if one.validity else ""
        return [one.name, one.unit, hours, *cells, verdict, reasons]

    figures = ["LC50", "EC50", "Teratogenic index", "OECD 236", "Why no value"]
    notes = [BOUNDS_NOTE, *(f"{one.name}: {text}" for one in results for text in one.warnings)]
    return table("Compounds", ["Compound", "Unit", "hpf"], figures, map(row, results), notes)


def details(result: Result) -> list[Table]:
    tables = [_estimates(result), _counts(result), _defects(result)]
    tables += [_validity(result.validity)] if result.validity else []
    return [one for one in tables if one.rows]


def _estimates(result: Result) -> Table:
    found = [("LC50", result.lc50, result.unit), ("LC10", result.lc10, result.unit)]
    if has_malformation(result):
        found += [("EC50", result.ec50, result.unit), ("EC10", result.ec10, result.unit)]
        found += [("Teratogenic index", result.teratogenic_index, "")]
    rows = [[name, value(one, unit), interval(one), one.reason or ""] for name, one, unit in found]
    slopes = [
        f"{fitted.slope:.3g} for {name}"
        for name, fitted in (("mortality", result.mortality), ("malformation", result.malformation))
        if fitted
    ]
    slope = f"Slope in {result.link}s per tenfold rise: {list_some(slopes)}." * bool(slopes)
    return table(
        f"{result.name}{when(result)}",
        ["Measure", "Value", "95% interval", "Why no value"],
        [],
        rows,
        [*result.warnings, *result.notes, slope, BOUNDS_NOTE],
    )


def _share(share: Share) -> str:
    return f"{share.count}/{share.of} ({share.count / share.of:.0%})" if share.of else ""


def _counts(result: Result) -> Table:
    rows = (
        [row.label, *map(_share, (row.dead, row.malformed, row.hatched)), str(row.unscored or "")]
        for row in result.doses
    )
    figures = ["Dead", "Malformed survivors", "Hatched", "Not scored"]
    return table("Counts by dose", ["Group"], figures, rows)


def _defects(result: Result) -> Table:
    rows = [[row.label, *map(_share, row.defects.values())] for row in result.doses]
    rows = rows if any(any(row[1:]) for row in rows) else []
    names = [name[:1].upper() + name[1:] for row in result.doses[:1] for name in row.defects]
    note = (
        "Of the survivors; one can have several. A cell is empty where none survived, or where the "
        "defects of a malformed one were not named."
    )
    return table("Defects by dose", ["Group"], names, rows, [note])


def _validity(validity: Validity) -> Table:
    rows = [[check.criterion, check.found, OUTCOMES[check.passed]] for check in validity.checks]
    return table(f"OECD 236: {validity.in_words}", ["Criterion", "Found", "Outcome"], [], rows)

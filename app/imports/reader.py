"""Reading a file of any layout into conditions, plates and counts."""

import gc
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath

from app import limits, names
from app.errors import InputError
from app.imports import headings, mapping, margins, oasis, wide
from app.imports.counts import read_counts
from app.imports.grid import UPLOADED, Bounds, grid_of, sheets_of
from app.imports.places import settle_names
from app.imports.plausibility import flag_implausible
from app.imports.reading import (
    ALL_SHEETS,
    ColumnUse,
    Findings,
    Layout,
    Question,
    Reading,
    Role,
    Unrecognised,
    choice,
)
from app.imports.sums import drop_sums
from app.imports.table import Column, Table, table_of
from app.imports.worms import read_worms
from app.survival.ledger import PlateCounts
from app.wording import list_some

EXAMPLES = 4
EXPORT_MARK = "died_after_day"  # a heading of Wormcast's own, whose other sheets restate this one


@contextmanager
def collector_paused() -> Iterator[None]:
    """A large table's counts hold no cycles, and searching them for any takes 40% of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def read_table(
    data: bytes,
    file_name: str,
    reading: Reading,
    findings: Findings | None = None,
    bounds: Bounds = UPLOADED,
) -> Findings:
    """`findings` is filled in as far as the reading gets, even if it then raises."""
    findings = Findings() if findings is None else findings
    if (
        reading.worms_per_plate is not None
        and not 0 < reading.worms_per_plate <= limits.MAX_WORMS_PER_PLATE
    ):
        raise InputError(f"A plate starts with 1 to {limits.MAX_WORMS_PER_PLATE:,} worms")
    if reading.year is not None and not 1970 <= reading.year <= 2200:
        raise InputError("The year must be from 1970 to 2200")
    sheets = sheets_of(data, file_name, bounds)
    del data  # which may be the last copy, and is as large as the text
    with collector_paused():
        return _read_sheets(sheets, file_name, reading, findings, bounds)


def _read_sheets(
    sheets: dict[str, str], file_name: str, reading: Reading, findings: Findings, bounds: Bounds
) -> Findings:
    findings.sheets = list(filter(None, sheets))
    if len(sheets) == 1 and reading.sheet in (None, ALL_SHEETS):
        _read_sheet(sheets, next(iter(sheets)), file_name, reading, findings, bounds)
    elif reading.sheet in (None, ALL_SHEETS):
        _read_workbook(sheets, file_name, reading, findings, bounds)
    elif sheet := next((s for s in sheets if names.key(s) == names.key(reading.sheet or "")), None):
        _read_sheet(sheets, sheet, file_name, reading, findings, bounds)
    else:
        has = f". It has {list_some(findings.sheets, 20)}" if findings.sheets else ""
        raise InputError(f'{file_name} has no sheet "{reading.sheet}"{has}')
    if not _is_our_export(findings.columns):
        drop_sums(findings, reading, file_name)
    if reading.survivors == "censored":
        findings.conditions = [
            replace(one, plates=list(map(_closed, one.plates))) for one in findings.conditions
        ]
    flag_implausible(findings)
    return findings


def _is_our_export(columns: Iterable[ColumnUse | Column]) -> bool:
    return any(column.label == EXPORT_MARK for column in columns)


def _read_workbook(
    sheets: dict[str, str], file_name: str, reading: Reading, findings: Findings, bounds: Bounds
) -> None:
    """Sheets that are not of lifespans are passed over."""
    tried: dict[str, tuple[Findings, InputError | None]] = {}
    for sheet in sheets:
        found = Findings(findings.sheets)
        try:
            _read_sheet(sheets, sheet, file_name, reading, found, bounds)
            tried[sheet] = found, None
        except InputError as error:
            if found.layout and not isinstance(error, Unrecognised):
                tried[sheet] = found, error
        if not tried.keys() - {sheet} and _is_our_export(found.columns):
            break
    if len(tried) != 1 and not (tried and reading.sheet == ALL_SHEETS):
        offered = [choice(sheet, sheet=sheet) for sheet in tried or sheets]
        raise Question(
            f"{file_name} has {len(tried)} sheets of lifespans. Which is to be read?"
            if tried
            else f"{file_name}: no sheet is plainly of lifespans. Which is to be read?",
            *offered,
            *([choice("All of them", sheet=ALL_SHEETS)] if tried else []),
        )
    for found, failure in tried.values():
        if failure or not findings.layout:
            vars(findings).update(vars(found))
        if failure:
            raise failure
    if len(tried) > 1:
        _join_sheets({sheet: found for sheet, (found, _) in tried.items()}, findings)


def _join_sheets(sheets: Mapping[str, Findings], findings: Findings) -> None:
    """Each sheet is a trial, unless each is one condition."""
    named = [[one.name for one in found.conditions] for found in sheets.values()]
    are_conditions = len({names.key(found[0]) for found in named if not found[1:]}) == len(sheets)
    joined = Findings()
    for sheet, found in sheets.items():
        for one in found.conditions:
            assay = one.assay if are_conditions else f"{sheet} {one.assay}".strip()
            joined.conditions.append(replace(one, assay=assay))
            if details := found.details.get((one.assay, one.name)):
                joined.details[assay, one.name] = details
            if start := found.start_dates.get(one.assay):
                joined.start_dates[assay] = start
            if meaning := found.day_zeros.get(one.assay):
                joined.day_zeros[assay] = meaning
        joined.remarks += [
            replace(remark, text=f"{sheet}: {remark.text}") if remark.is_warning else remark
            for remark in found.remarks
            if remark not in joined.remarks
        ]
    for field in ("conditions", "details", "start_dates", "day_zeros", "remarks"):
        setattr(findings, field, getattr(joined, field))
    findings.sheet = ALL_SHEETS


def _read_sheet(
    sheets: dict[str, str],
    sheet: str,
    file_name: str,
    reading: Reading,
    findings: Findings,
    bounds: Bounds,
) -> None:
    findings.sheet = sheet or None
    name = f"{file_name}, sheet {sheet}" if len(sheets) > 1 else file_name
    grid = grid_of(sheets[sheet], name, bounds=bounds)
    sheets[sheet] = ""  # each is read once, and memory is short
    if reading.layout is Layout.OASIS or (not reading.layout and oasis.is_oasis(grid)):
        findings.layout = Layout.OASIS
        findings.conditions = read_worms(_counted_only(oasis.as_table(grid, reading, findings)))
        return
    untitled = names.tidy(sheet if len(sheets) > 1 else PurePath(file_name).stem) or "Worms"
    table = table_of(grid, reading, findings, untitled[: limits.MAX_NAME_LENGTH])
    del grid
    table = wide.with_measures_in_headings(table)
    try:
        layout = mapping.assign_roles(table)
        table = _data_only(table, layout)
        if not table.lines:
            raise InputError(f"{name} has a header but no counts")
        table = margins.included_only(table) if layout in (Layout.COUNTS, Layout.WORMS) else table
        is_plain = layout is Layout.COUNTS and mapping.is_plain(table)
        margins.heed_notes(table, layout, is_plain=is_plain)
        if layout in (Layout.PRISM, Layout.LIFESPANS):
            long = wide.as_worms(table, layout)
        else:
            long = table = settle_names(table, is_plain=is_plain)
        if layout in (Layout.DAY_ROWS, Layout.DAY_COLUMNS):
            long = wide.as_counts(table, layout)
        if not (is_plain or _is_our_export(table.columns)):
            long = margins.with_sizes_from_names(long)
        is_of_worms = layout in (Layout.WORMS, Layout.PRISM, Layout.LIFESPANS)
        findings.conditions = read_worms(long) if is_of_worms else read_counts(long)
    finally:
        findings.columns = [
            ColumnUse(one.label, one.role, [names.tidy(c)[:30] for c in one.values[:EXAMPLES]])
            for one in table.columns
            if one.values or one.heading
        ]


def _data_only(table: Table, layout: Layout) -> Table:
    first, *others = table.columns
    used = [column for column in others if column.role not in (Role.IGNORE, Role.DETAIL)]
    table = table.without_totals([one for one in (first, *used) if one.role is not Role.MEASURE])
    if layout in (Layout.COUNTS, Layout.WORMS) and table.lines and not table.has_figures(0):
        time = table.having(*mapping.TIMES)[0]
        if not headings.is_blank(time.cells[0]):  # a row of units
            table = table.keeping(range(len(table.lines)))
    return _counted_only(table) if layout is Layout.COUNTS else table


def _counted_only(table: Table) -> Table:
    """A blank is a day off, not a zero."""
    columns = table.having(*mapping.COUNTED)
    blanks = {cell for column in columns for cell in set(column.cells) if headings.is_blank(cell)}
    rows = zip(*(column.cells for column in columns), strict=True)
    return table.keeping(not blanks.issuperset(row) for row in rows) if blanks else table


def _closed(plate: PlateCounts) -> PlateCounts:
    *earlier, last = plate.counts
    alive = plate.ledger().alive if last.alive is None else last.alive
    if not alive:
        return plate
    closing = replace(last, alive=0, censored=(last.censored or 0) + alive)
    return replace(plate, counts=[*earlier, closing])

"""From a file to a table whose columns each have a use."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from app import limits, names
from app.dose_response import columns
from app.dose_response.columns import Use
from app.errors import InputError, TooLargeError
from app.imports import headings
from app.imports.grid import MOST_TITLE_LINES, Grid, grid_of, sheets_of
from app.imports.reading import Findings, Reading
from app.imports.table import Column, Table, table_of
from app.schemas import Input, Text
from app.wording import list_some

REPEATABLE = (Use.COMPOUND, Use.PLATE, Use.DEFECT, Use.SETTING, Use.IGNORE)
MEASURES = (Use.N, Use.DEAD, Use.ALIVE, Use.MALFORMED, Use.HATCHED, Use.DEFECT, Use.PHENOTYPE)
FEWEST_IN_A_SERIES = 3
ADD_A_TOTAL = "Add a column dead, with the total that counts each embryo once, and ignore these"


class Choices(Input):
    """Whatever is left unset is worked out from the table, or asked."""

    sheet: Text | None = None
    column: dict[Text, Use] = Field(default={}, description="What a column holds, by heading.")
    blanks: Literal["zero", "unscored"] | None = Field(
        default=None, description="What an empty count means. Asked if a column has no zeros."
    )
    other_words: Literal["defects"] | None = Field(
        default=None, description="What a phenotype is that is not recognised. Otherwise refused."
    )


@dataclass
class Seen:
    """Filled in while reading, so that a preview can offer choices even after a refusal."""

    sheets: list[str] = field(default_factory=list)
    sheet: str = ""
    uses: dict[str, Use | None] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sheet:
    table: Table
    uses: dict[Column, Use]

    def having(self, use: Use) -> list[Column]:
        return [column for column, its in self.uses.items() if its is use]

    def one(self, use: Use) -> Column | None:
        return next(iter(self.having(use)), None)

    def hours_of(self, column: Column) -> float | None:
        return columns.hours_in(column.heading) if self.uses[column] in MEASURES else None


def open_sheet(data: bytes, file_name: str, choices: Choices, seen: Seen) -> Sheet:
    if len(data) > limits.MAX_DOSE_TABLE_BYTES:
        raise TooLargeError(f"{file_name} is larger than {limits.MAX_DOSE_TABLE_BYTES // 2**20} MB")
    grid = _grid(sheets_of(data, file_name), file_name, choices, seen)
    line = grid.lines[_header(grid)[1]]
    table = table_of(grid, Reading(header_line=line), Findings())
    labels = {names.key(column.label) for column in table.columns}
    if unknown := [label for label in choices.column if names.key(label) not in labels]:
        raise InputError(f"{table.name} has no column {list_some(unknown)}")
    chosen = {names.key(label): use for label, use in choices.column.items()}
    named = any(columns.use_of(one.heading) is Use.COMPOUND for one in table.columns)
    found = {one: chosen.get(names.key(one.label)) or _use(one, named) for one in table.columns}
    seen.uses = {column.label: use for column, use in found.items()}
    naming = (Use.COMPOUND, Use.CONCENTRATION, Use.PLATE, Use.WELL)
    kept = table.without_totals([column for column, use in found.items() if use in naming])
    found = dict(zip(kept.columns, found.values(), strict=True))
    sheet = Sheet(kept, {column: use for column, use in found.items() if use})
    _check_counts(sheet)
    _check_columns(sheet)
    unused = [column for column, use in found.items() if not use and column.values]
    for column in unused:
        _refuse_if_it_splits(sheet, column)
    if unused:
        seen.remarks.append(f"Not used: {list_some([one.label for one in unused], 12)}.")
    return sheet


def _use(column: Column, has_compounds: bool) -> Use | None:
    key = headings.key(column.heading)
    if key in ("mort", "mortality") and column.is_flag:  # otherwise it may be a percentage
        return Use.DEAD
    if key in ("treatment", "group") and column.values:
        if all(map(columns.control_of, column.values)):
            return Use.CONTROL
        if key == "treatment" and not has_compounds:
            return Use.CONCENTRATION if column.is_numeric else Use.COMPOUND
    use = columns.use_of(column.heading)
    # A plate map has its columns of scores before it has any score.
    return use if column.values or use in (*MEASURES, Use.CONCENTRATION) else None


def _header(grid: Grid) -> tuple[int, int]:
    """How many uses the likeliest header names, and its row."""
    rows = map(grid.row, range(min(len(grid.lines), MOST_TITLE_LINES)))
    known = [len(set(map(columns.use_of, map(names.tidy, row))) - {None}) for row in rows]
    return max(known), known.index(max(known))


def _grid(sheets: dict[str, str], file_name: str, choices: Choices, seen: Seen) -> Grid:
    if len(sheets) == 1:
        return _within_limits(next(iter(sheets.values())), file_name)
    seen.sheets = list(sheets)
    wanted = [name for name in sheets if names.key(name) == names.key(choices.sheet or name)]
    grids = {name: _within_limits(sheets[name], f"{file_name}, sheet {name}") for name in wanted}
    likely = [name for name, grid in grids.items() if choices.sheet or _header(grid)[0] >= 3]
    if len(likely) != 1:
        raise InputError(f"{file_name} has the sheets {list_some(seen.sheets, 12)}. Choose one")
    seen.sheet = likely[0]
    return grids[seen.sheet]


def _within_limits(text: str, name: str) -> Grid:
    if len(text) > limits.MAX_DOSE_TABLE_BYTES:
        raise TooLargeError(f"{name} holds more than {limits.MAX_DOSE_TABLE_BYTES // 2**20} MB")
    grid = grid_of(text, name)
    if len(grid.lines) > limits.MAX_DOSE_TABLE_ROWS:
        raise TooLargeError(f"{name} has more than {limits.MAX_DOSE_TABLE_ROWS:,} rows")
    return grid


def _check_counts(sheet: Sheet) -> None:
    """Neither a percentage nor one of several signs of death can stand for a count."""
    name = sheet.table.name
    for column, use in sheet.uses.items():
        is_share = re.search(r"%|percent|\bpct\b|proportion|fraction", column.heading, re.I)
        if is_share and use in MEASURES and not column.heading.startswith(columns.DEFECT_PREFIX):
            raise InputError(f"{name}: {column.label} is a share. Give the number of embryos")
    signs = [
        column
        for column in sheet.table.columns
        if columns.SIGN_OF_DEATH.fullmatch(headings.key(column.heading))
    ]
    totals = [one for use in (Use.DEAD, Use.ALIVE, Use.PHENOTYPE) for one in sheet.having(use)]
    if signs[1:] and set(totals) <= set(signs):
        labels = list_some([column.label for column in signs])
        raise InputError(f"{name}: {labels} are each a sign of death. {ADD_A_TOTAL}")


def _check_columns(sheet: Sheet) -> None:
    name, has = sheet.table.name, set(sheet.uses.values())
    needed = {"concentration": {Use.CONCENTRATION}, "dead": {Use.DEAD, Use.ALIVE, Use.PHENOTYPE}}
    if missing := [heading for heading, uses in needed.items() if not has & uses]:
        found = list_some([column.label[:40] for column in sheet.table.columns], 12)
        raise InputError(
            f"{name} has no column for {list_some(missing)}. It needs compound, concentration, "
            f"n and dead, and has {found}"
        )
    alike = defaultdict(list)
    for column, use in sheet.uses.items():
        if use not in REPEATABLE:
            alike[use, sheet.hours_of(column)].append(column.label)
    for (use, _), labels in alike.items():
        if labels[1:]:
            advice = "Ignore all but one"
            if use in (Use.DEAD, Use.MALFORMED):
                advice = ADD_A_TOTAL.replace("dead", use) + ". If one is that total, keep only it"
            raise InputError(f"{name}: {list_some(labels)} each look like {use}. {advice}")
    if re.search(r"log", sheet.having(Use.CONCENTRATION)[0].heading, re.IGNORECASE):
        raise InputError(f"{name}: give concentrations, not their logarithms")


def _refuse_if_it_splits(sheet: Sheet, column: Column) -> None:
    """Where each value has its own series of doses, pooling them could mix different tests."""
    if headings.is_bookkeeping(column.heading):
        return
    others = [*sheet.having(Use.COMPOUND), *sheet.having(Use.HOURS)]
    doses = sheet.having(Use.CONCENTRATION)[0].keys
    series: dict[tuple[str, ...], dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for dose, value, *test in zip(doses, column.keys, *(one.keys for one in others), strict=True):
        series[tuple(test)][value].add(dose)
    for by_value in series.values():
        long = [one for one in by_value.values() if len(one) >= FEWEST_IN_A_SERIES]
        is_repeated = sum(map(len, long)) > len(set().union(*long))
        if len(long) == len(by_value) > 1 and (is_repeated or not column.is_numeric):
            raise InputError(
                f'{sheet.table.name}: the column "{column.label}" may tell different tests apart. '
                "Say what it holds: compound, plate, defect or ignore"
            )

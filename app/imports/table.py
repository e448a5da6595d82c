"""The rows under a sheet's header, held as columns that each get a role."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import TypeVar

from app import limits, names
from app.errors import InputError
from app.imports import cells, headings
from app.imports.grid import MOST_TITLE_LINES, UPLOADED, Bounds, Grid, header_score
from app.imports.reading import Findings, Question, Reading, Role, Unrecognised, choice

Value = TypeVar("Value")

MOST_SAMPLED = 200
FEWEST_DAY_HEADINGS = 3
TITLES = "titles"  # the label of the column made from the titles of blocks
TITLE_HEADINGS: dict[Role | None, str] = {Role.PLATE: "plate", Role.REPEAT: "assay"}


@dataclass(eq=False)
class Column:
    heading: str
    cells: list[str]
    role: Role = Role.IGNORE
    label: str = ""  # the heading, made unique
    above: Sequence[str] = ()  # the cells over the heading, nearest first, carried to the right
    is_chosen: bool = False  # the user gave it its role
    is_typed: bool = False  # it stands in the file, so that a choice can name it

    def __post_init__(self) -> None:
        self.label = self.label or self.heading

    @cached_property
    def values(self) -> list[str]:
        """Its different cells in order, blanks aside."""
        return [cell for cell in dict.fromkeys(self.cells) if not headings.is_blank(cell)]

    def mostly(self, test: Callable[[str], object]) -> bool:
        """A slip in one cell should be reported as that, not change what the column is."""
        sample = self.values[:MOST_SAMPLED]
        return bool(sample) and 2 * sum(bool(test(cell)) for cell in sample) >= len(sample)

    @cached_property
    def is_numeric(self) -> bool:
        return self.mostly(cells.is_number)

    @cached_property
    def is_flag(self) -> bool:
        return 0 < len(self.values) < 10 and all(flag(cell) is not None for cell in self.values)

    @cached_property
    def keys(self) -> list[str]:
        """Each cell in the form that its other spellings share."""
        keys = {cell: names.key(cell) for cell in set(self.cells)}
        return list(map(keys.__getitem__, self.cells))


@dataclass(frozen=True)
class Table:
    name: str
    lines: list[int]
    columns: list[Column]
    reading: Reading = field(default_factory=Reading)
    findings: Findings = field(default_factory=Findings)
    untitled: str = ""  # the name of the condition, if the table gives none
    caption: str = ""  # all that stands over the header
    bounds: Bounds = UPLOADED

    def at(self, row: int) -> str:
        return f"{self.name}, line {self.lines[row]}"

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.at(row)}: {cause}")

    def having(self, *roles: Role) -> list[Column]:
        return [column for column in self.columns if column.role in roles]

    def one(self, *roles: Role) -> Column | None:
        return next(iter(self.having(*roles)), None)

    def unknown(self) -> list[Column]:
        """The columns with something in them that nobody has accounted for."""
        return [
            column
            for column in self.having(Role.IGNORE)
            if not (column.is_chosen or headings.role_of(column.heading))
            and not headings.is_bookkeeping(column.heading)
            and column.values
        ]

    def parsed(self, column: Column, parse: Callable[[str], Value]) -> list[Value]:
        known = {}
        for cell in dict.fromkeys(column.cells):
            try:
                known[cell] = parse(cell)
            except ValueError as expected:
                cause = f'{column.label} is "{names.tidy(cell)[:40]}"{expected}'
                raise self.error(column.cells.index(cell), cause) from None
        return list(map(known.__getitem__, column.cells))

    def worms(self, column: Column | None) -> list[int | None]:
        return self.parsed(column, cells.worms) if column else [None] * len(self.lines)

    def has_figures(self, row: int) -> bool:
        return any(cells.is_time(column.cells[row]) for column in self.columns)

    def keeping(self, wanted: Iterable[object]) -> "Table":
        wanted = list(wanted)
        if all(wanted):
            return self
        columns = [replace(one, cells=list(compress(one.cells, wanted))) for one in self.columns]
        return replace(self, lines=list(compress(self.lines, wanted)), columns=columns)

    def without_totals(self, among: Sequence[Column]) -> "Table":
        """Read as one more plate, a row of totals would count every worm twice."""
        wanted = [True] * len(self.lines)
        for column in among:
            totals = {c for c in column.values if c.strip(" :").lower() in headings.TOTALS}
            if column.role is Role.IGNORE and column.is_numeric:  # as "Mean lifespan" among ids
                words = (cell for cell in column.values if cell[:1].isalpha())
                totals |= {cell for cell in words if cell.split()[0].lower() in headings.TOTALS}
            for row, cell in enumerate(column.cells if totals else ()):
                is_spread = (
                    row and not wanted[row - 1] and headings.SPREADS.fullmatch(headings.key(cell))
                )
                wanted[row] &= not (cell in totals or is_spread)
        return self.keeping(wanted)


def flag(cell: str) -> bool | None:
    text = cells.plain(cell).lower().replace(",", ".")
    if text in ("yes", "y", "true", "t", "x", "no", "n", "false", "f"):
        return text[0] in "ytx"
    return {0.0: False, 1.0: True}.get(float(text)) if cells.is_number(text) else None


def name_in(cell: str) -> str:
    name = names.tidy(cell)
    if headings.SPREADSHEET_ERROR.fullmatch(name):
        raise ValueError(", a spreadsheet error")
    if "\n" in cell.strip() or "\r" in cell.strip():
        raise ValueError(", which runs over several lines. Is a quotation mark left open?")
    name = headings.unguarded(name)
    if len(name) > limits.MAX_NAME_LENGTH:
        raise ValueError(f", longer than {limits.MAX_NAME_LENGTH} characters")
    return name


def groups(columns: Sequence[Column], rows: int) -> list[tuple[str, ...]]:
    """For each row, what it has in those columns."""
    return list(zip(*(column.keys for column in columns), strict=True)) if columns else [()] * rows


def day_and_measure(heading: str) -> tuple[str, str]:
    """The two parts of a heading such as "Day 10 dead". The second may be empty."""
    parts = headings.name_and_measure(heading)
    return parts if parts and cells.is_time(parts[0]) else (heading, "")


def day_headings(row: Sequence[str]) -> list[int]:
    """The places of cells that, as headings, would be a run of days or dates."""
    parts = list(map(day_and_measure, row))
    if any(measure for _, measure in parts):
        days_once = list(dict.fromkeys(day for day, _ in parts))
        run = {days_once[at] for at in day_headings(days_once)}
        return [at for at, (day, _) in enumerate(parts) if day in run]
    dated = [at for at, cell in enumerate(row) if cells.is_date(cell)]
    numbered = [at for at, cell in enumerate(row) if cells.is_day(cell)]
    try:
        days = [cells.day(row[at]) or 0 for at in numbered]
    except ValueError:
        days, numbered = [], []
    is_a_run = {(a > b) - (a < b) for a, b in pairwise(days)} in ({-1}, {1})
    found = max(dated, numbered if is_a_run else [], key=len)
    return found if len(found) >= FEWEST_DAY_HEADINGS else []


def table_of(grid: Grid, reading: Reading, findings: Findings, untitled: str = "") -> Table:
    at = _header_row(grid, reading)
    findings.header_line = grid.lines[at] if at >= 0 else 0
    header = grid.row(at) if at >= 0 else [""] * len(grid.columns)
    above = [_carried_right(grid.row(row)) for row in range(at - 1, max(at - 3, -1), -1)]
    repeats = Counter(names.key(heading) for heading in header)
    columns = []
    for place, (cell, column) in enumerate(zip(header, grid.columns, strict=True)):
        heading, letter = names.tidy(cell), f"column {_letter(place)}"
        if heading or any(column[at + 1 :]):
            label = heading if repeats[names.key(cell)] == 1 else f"{heading} ({letter})"
            over = [row[place] for row in above]
            label = label if heading else letter
            columns.append(
                Column(heading, column[at + 1 :], label=label, above=over, is_typed=True)
            )
    caption = " ".join(filter(None, (cell for row in range(at) for cell in grid.row(row))))[:1000]
    lines = grid.lines[at + 1 :]
    table = Table(grid.name, lines, columns, reading, findings, untitled, caption, grid.bounds)
    if at >= 0 and all(header[: grid.widths[at]]):
        _refuse_overlong_rows(grid, at)
    table = _without_asides(table, _title(grid.row(at - 1)) if at > 0 else "")
    if not table.lines:
        raise Unrecognised(f"{grid.name} has a header but no counts: there are no rows under it")
    return table


def _header_row(grid: Grid, reading: Reading) -> int:
    """-1 where there is no header."""
    if reading.header_line is not None:
        if reading.header_line and reading.header_line not in grid.lines:
            raise InputError(f"{grid.name} has nothing on line {reading.header_line}")
        return grid.lines.index(reading.header_line) if reading.header_line else -1
    rows = [grid.row(at) for at in range(min(len(grid.lines), MOST_TITLE_LINES))]
    scores = list(map(header_score, rows))
    best = max(scores)
    if best < (1, 2):  # no heading for time, or one alone, as in a title "Date, 3 March"
        for at, row in enumerate(rows):
            if _heads_days(row):
                return at
    if best[0]:
        return scores.index(best)
    filled = [[cell for cell in row if cell.strip()] for row in rows]
    fullest = max(map(len, filled))
    for at, row in enumerate(filled):
        if 2 * len(row) > fullest:
            return at - 1 if all(map(cells.is_number, row)) else at
    return 0


def _heads_days(row: Sequence[str]) -> bool:
    """Rising numbers are a header only if they, or the cell before them, say so."""
    days = day_headings(row)
    if not days or not days[0]:
        return bool(days) and not cells.is_number(row[0]) and not cells.is_date(row[0])
    corner = row[days[0] - 1].strip()
    is_known = any(map(headings.role_of, row[: days[0]]))
    return is_known or not corner or not cells.is_number(row[days[0]])


def _refuse_overlong_rows(grid: Grid, at: int) -> None:
    """A separator inside a name or a number shifts the rest of its row."""
    width = grid.widths[at]
    for row in range(at + 1, len(grid.lines)) if len(grid.columns) > width else ():
        if "".join(grid.row(row)[width:]).strip():
            cause = f"{grid.widths[row]} cells under a header of {width}"
            raise InputError(f"{grid.name}, line {grid.lines[row]}: {cause}")


def _without_asides(table: Table, first_title: str) -> Table:
    """Drops comments, footnotes and repeats of the header. Titles over those name the blocks."""
    headed, rows = [column for column in table.columns if column.heading], len(table.lines)
    first = (headed or table.columns)[0] if table.columns else Column("", [])

    def title(row: int) -> str:
        return _title([column.cells[row] for column in table.columns])

    def is_header(row: int) -> bool:
        other = [c for c in headed if names.key(c.cells[row]) != names.key(c.heading)]
        if len(other) == 1 and len(headed) > 3:  # over numbers, another name is other worms
            return not (other[0].is_numeric and other[0].cells[row].strip())
        return bool(headed) and not other

    opening = names.key(first.heading)
    suspects = {c for c in set(first.cells) if c[:1] == "#" or names.key(c) == opening}
    wanted, titles = [True] * rows, {0: first_title}
    for row, cell in enumerate(first.cells if suspects else ()):
        if cell not in suspects:
            continue
        if is_header(row):
            wanted[row], titles[row] = False, title(row - 1) if row else ""
            wanted[row - 1] &= not titles[row]
        elif cell[:1] == "#" and not table.has_figures(row):
            wanted[row] = False
    while len(table.columns) > 1 and rows and title(rows - 1):
        rows -= 1
        wanted[rows] = False
    if len(titles) == 1 and len(headed) > 1 and rows and first.is_numeric and title(0):
        inner = {row: name for row in range(rows) if (name := title(row)) and wanted[row]}
        if len(inner) > 1:  # blocks under one header
            titles = inner
            _ask_if_comments(table, first, inner[0])
            wanted = [is_wanted and row not in inner for row, is_wanted in enumerate(wanted)]
    if len(titles) > 1 and all(titles.values()):
        block = _carried_right([titles.get(row, "") for row in range(len(table.lines))])
        kinds = {headings.role_of(name.rstrip("0123456789")) for name in titles.values()}
        heading = TITLE_HEADINGS.get(kinds.pop(), "group") if len(kinds) == 1 else "group"
        table = replace(table, columns=[Column(heading, block, label=TITLES), *table.columns])
    return table.keeping(wanted)


def _ask_if_comments(table: Table, first: Column, title: str) -> None:
    """Days that run on past a title may be those of one group."""
    days = [cells.amount(cell) for cell in first.cells if cells.is_number(cell)]
    runs_on = headings.role_of(first.heading) is Role.DAY and days == sorted(days)
    if runs_on and TITLES not in table.reading.column:
        raise Question(
            f'{table.name}: what are rows such as "{names.tidy(title)[:40]}"?',
            choice("Names of conditions", column={TITLES: Role.CONDITION}),
            choice("Comments", column={TITLES: Role.IGNORE}),
        )


def _title(row: Sequence[str]) -> str:
    filled = [cell for cell in row if cell.strip()]
    return filled[0] if len(filled) == 1 and not cells.is_time(filled[0]) else ""


def _carried_right(row: Sequence[str]) -> list[str]:
    last = ""
    return [last := names.tidy(cell) or last for cell in row]


def _letter(place: int) -> str:
    return (_letter(place // 26 - 1) if place >= 26 else "") + chr(ord("A") + place % 26)

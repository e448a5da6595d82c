"""Layouts with a column per plate, condition or day, rewritten as a row per count or worm."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from app import names
from app.errors import InputError
from app.imports import cells, headings
from app.imports.reading import Layout, Question, Role, choice
from app.imports.table import Column, Table, groups

PLATED = re.compile(
    r"(?:(?P<name>.+?)[\s_,.:(-]+)?(?:plate|dish|well|rep|replicate|p)[\s_#.-]*(?P<part>\d+)\)?",
    re.IGNORECASE,
)
# Not with a hyphen, as in daf-2.
NUMBERED = re.compile(r"(?P<name>.+?)[\s_.#]+(?P<part>\d{1,2})")
NAMING = (Role.ASSAY, Role.REPEAT, Role.CONDITION, Role.PLATE)

Point = tuple[str, str, int]  # the day and the number as typed, and their line


@dataclass
class Series:
    """One plate's numbers of one kind, over the days."""

    points: list[Point]
    name: list[str] = field(default_factory=list)
    plate: str = ""
    measure: str = ""
    row: int = 0  # a row of the table whose naming columns hold for it


def as_worms(table: Table, layout: Layout) -> Table:
    """From Prism's columns, or from columns of lifespans."""
    time = table.one(Role.DAY, Role.DATE) if layout is Layout.PRISM else None
    found, name = [], ""
    for column in table.having(Role.NUMBERS):
        name = column.heading or name or table.untitled
        for row, cell in enumerate(column.cells):
            if not headings.is_blank(cell):
                found.append((name, time.cells[row] if time else cell, cell, table.lines[row]))
    if not found:
        raise InputError(f"{table.name} has a header but no counts")
    conditions, days, codes, lines = map(list, zip(*found, strict=True))
    columns = [
        Column("condition", conditions, Role.CONDITION),
        replace(time, cells=days) if time else Column("lifespan", days, Role.DAY),
        *([Column("the code", codes, Role.STATUS)] if time else []),
    ]
    return replace(table, lines=lines, columns=columns)


def as_counts(table: Table, layout: Layout) -> Table:
    if layout is Layout.DAY_COLUMNS:
        series = list(_along_rows(table))
        is_dated = cells.is_date(table.having(Role.NUMBERS)[0].heading)
        time = Column("day", [], Role.DATE if is_dated else Role.DAY)
    else:
        series = list(_down_columns(table))
        time = table.having(Role.DAY, Role.DATE)[0]
    series = [one for one in series if one.points]
    if unsaid := [one for one in series if not one.measure]:
        measure = table.reading.cells or _what_cells_count(table, unsaid)
        for one in unsaid:
            one.measure = measure
    return _stacked(table, series, time)


def _along_rows(table: Table) -> Iterator[Series]:
    measure, start = table.one(Role.MEASURE), table.one(Role.START)
    days = table.having(Role.NUMBERS)
    if all(cells.is_day(day.heading) for day in days):
        days.sort(key=lambda day: cells.day(day.heading, math.inf) or 0)
    for row, line in enumerate(table.lines):
        points = [(day.heading, day.cells[row], line) for day in days]
        yield Series(_filled(points), measure=measure.cells[row] if measure else "", row=row)
        if start:
            yield Series(_filled([("", start.cells[row], line)]), measure="start", row=row)


def _filled(points: Sequence[Point]) -> list[Point]:
    return [point for point in points if not headings.is_blank(point[1])]


def _down_columns(table: Table) -> Iterator[Series]:
    columns = table.having(Role.NUMBERS)
    has_subheadings = _has_subheadings(table)
    titles = dict(zip(columns, _titles(_levels(columns, has_subheadings)), strict=True))
    if len({bool(title.name) for title in titles.values()}) > 1:
        unnamed = next(column for column, title in titles.items() if not title.name)
        raise Question(
            f'{table.name}: no name says which condition "{unnamed.label}" belongs to.',
            choice("Leave it out", column={unnamed.label: Role.IGNORE}),
        )
    blocks: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for row, key in enumerate(groups(table.having(*NAMING), len(table.lines))):
        if row or not has_subheadings:
            blocks[key].append(row)
    measure, times = table.one(Role.MEASURE), table.having(Role.DAY, Role.DATE)
    days = {
        time: _block_days(time, measure, blocks.values()) if measure else time.cells
        for time in times
    }
    time = times[0]
    for column in table.columns:
        time = column if column in days else time  # blocks side by side have their own
        for rows in blocks.values() if column in titles else ():
            by_measure: dict[str, list[Point]] = defaultdict(list)
            for row in rows:
                label = names.tidy(measure.cells[row]) if measure else titles[column].measure
                by_measure[label].append((days[time][row], column.cells[row], table.lines[row]))
            for label, points in by_measure.items():
                yield replace(titles[column], points=_filled(points), measure=label, row=rows[0])


def _has_subheadings(table: Table) -> bool:
    """Whether the first row has no day, and holds words or plates numbered from 1."""
    first = [column.cells[0] for column in table.having(Role.NUMBERS)]
    if table.one(Role.MEASURE) or table.having(Role.DAY, Role.DATE)[0].cells[0].strip():
        return False
    return not cells.is_number(first[0]) or names.key(first[0]) == "1"


def _levels(columns: Sequence[Column], has_subheadings: bool) -> list[list[str]]:
    """The headings of each column from the top, with as many rows as it takes to name it."""
    levels = [[c.heading, names.tidy(c.cells[0]) if has_subheadings else ""] for c in columns]
    for before, level in pairwise(levels):
        level[0] = level[0] or before[0]
    for depth in range(len(columns[0].above)):
        are_named = all(title.name and not title.name[0].isdigit() for title in _titles(levels))
        are_apart = len(set(map(tuple, levels))) == len(levels)
        above = [column.above[depth] for column in columns]
        if not (are_named and are_apart) and len(set(above)) > 1:
            levels = [[over, *level] for over, level in zip(above, levels, strict=True)]
    return levels


def _titles(levels: Sequence[Sequence[str]]) -> list[Series]:
    """What the headings over each column say of its condition, plate and measure."""
    titles = [Series([]) for _ in levels]
    for title, texts in zip(titles, levels, strict=True):
        for text in (text[: headings.LONGEST_HEADING] for text in texts if text):
            if headings.measure_of(text):
                title.measure = text
                continue
            text, title.measure = headings.name_and_measure(text) or (text, title.measure)
            if found := PLATED.fullmatch(text):
                text, title.plate = found["name"], found["part"]
            elif title.name and text.isdigit():
                text, title.plate = "", text
            if text and headings.role_of(text) is not Role.WEIGHT:
                title.name.append(text)
    numbered = [NUMBERED.fullmatch(" ".join(title.name)) for title in titles]
    numbers: dict[str, set[int]] = defaultdict(set)
    for match in filter(None, numbered):
        numbers[match["name"]].add(int(match["part"]))
    is_counted_off = all(
        len(ns) > 1 and ns == set(range(1, len(ns) + 1)) for ns in numbers.values()
    )
    if all(numbered) and is_counted_off and not any(title.plate for title in titles):
        for title, match in zip(titles, filter(None, numbered), strict=True):
            title.name, title.plate = [match["name"]], match["part"]
    keys = [(*title.name, title.plate, title.measure.lower()) for title in titles]
    twins, seen = {key[:-2] for key, times in Counter(keys).items() if times > 1}, Counter[object]()
    for title, key in zip(titles, keys, strict=True):
        if key[:-2] in twins:  # columns under one name are its plates
            seen[key] += 1
            title.plate = f"{title.plate}/{seen[key]}".lstrip("/")
    return titles


def _block_days(time: Column, measure: Column, plates: Iterable[Sequence[int]]) -> list[str]:
    """A day's rows of dead, censored and alive often give the day on only one of them."""
    blocks: list[dict[str, int]] = []
    for rows in plates:
        starts = [row for row in rows if headings.measure_of(measure.cells[row]) is Role.START]
        blocks.append({})
        day = ""
        for row in (row for row in rows if [row] != starts):
            label, given = headings.key(measure.cells[row]), time.keys[row]
            if label in blocks[-1] or (given and day and given != day):
                blocks.append({})
                day = ""
            blocks[-1][label], day = row, day or given
    days = list(time.cells)
    for block in blocks:
        given = next((days[row] for row in block.values() if time.keys[row]), "")
        for row in block.values():
            days[row] = given
    return days


def _what_cells_count(table: Table, series: Sequence[Series]) -> str:
    runs = [[_number(cell) for _, cell, _ in one.points] for one in series]
    if any(not number.is_integer() for run in runs for number in run):
        raise InputError(
            f"{table.name} holds fractions or percentages. Statistics need the numbers of worms"
        )
    ways = [
        choice("Worms alive", cells="alive"),
        choice("Each day's new deaths", cells="dead", losses="new"),
        choice("All the deaths so far", cells="dead", losses="running"),
    ]
    if all(run[0] == 100 for run in runs):
        raise Question(
            f"{table.name}: every curve starts at 100. Percentages cannot be used, as statistics "
            "need the numbers of worms.",
            choice("They are numbers of worms alive", cells="alive"),
        )
    steps = [later - earlier for run in runs for earlier, later in pairwise(run)]
    falls, rises = sum(step < 0 for step in steps), sum(step > 0 for step in steps)
    if falls < 3 or 4 * rises > falls or any(run[0] < max(max(run) - 2, 4) for run in runs):
        raise Question(f"{table.name} does not say what its numbers count.", *ways)
    table.findings.note("The numbers fall from day to day, so they are worms alive.", *ways[1:])
    return "alive"


def _number(cell: str) -> float:
    return float(cells.plain(cell).replace(",", ".")) if cells.is_number(cell) else 0.0


def _stacked(table: Table, series: Sequence[Series], time: Column) -> Table:
    naming = table.having(*NAMING, Role.DETAIL, Role.START_DATE)
    places = groups(table.having(*NAMING), len(table.lines))
    counts: dict[tuple[object, ...], tuple[Series, Point, dict[str, str]]] = {}
    starts: dict[tuple[object, ...], str] = {}
    measures = {}
    for one in series:
        place = (places[one.row], *one.name, one.plate)
        role = headings.measure_of(one.measure)
        if role is None:
            raise InputError(
                f'{table.name}, line {one.points[0][2]}: "{one.measure}" is not alive, '
                "dead or censored"
            )
        if role is Role.START:
            starts[place] = one.points[0][1] if len({p[1] for p in one.points}) == 1 else ""
            continue
        label = str(headings.reason_of(one.measure) or role)
        measures[label] = role
        for point in one.points:
            day, cell, line = point
            if not day.strip() and cells.is_number(cell) and not _number(cell):
                continue  # a template's unused rows
            numbers = counts.setdefault((*place, names.key(day)), (one, point, {}))[2]
            if label in numbers:
                raise InputError(
                    f'{table.name}, line {line}: "{day}" comes twice for this plate. Give each '
                    "plate its own name"
                )
            numbers[label] = cell
    if not counts:
        raise InputError(f"{table.name} has a header but no counts")
    found = list(counts.values())
    columns = [replace(c, cells=[c.cells[one.row] for one, _, _ in found]) for c in naming]
    for role, texts in (
        (Role.CONDITION, [" ".join(one.name) for one, _, _ in found]),
        (Role.PLATE, [one.plate for one, _, _ in found]),
        (Role.START, [starts.get(key[:-1], "") for key in counts]),
    ):
        if any(texts):
            columns.append(Column(role, texts, role))
    columns.append(replace(time, cells=[day for _, (day, _, _), _ in found]))
    for label, role in measures.items():
        columns.append(Column(label, [numbers.get(label, "") for _, _, numbers in found], role))
    return replace(table, lines=[line for _, (_, _, line), _ in found], columns=columns)

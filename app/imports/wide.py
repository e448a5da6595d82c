"""Layouts with a column per plate, condition or day, rewritten as a row per count or worm."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

from app import names
from app.errors import InputError
from app.imports import cells, headings
from app.imports.reading import Layout, Question, Role, choice
from app.imports.table import Column, Table, day_and_measure, day_headings, groups

PLATED = re.compile(
    r"(?:(?P<name>.+?)[\s_,.:(-]+)?(?:plate|dish|well|rep|replicate|p)[\s_#.-]*(?P<part>\d+)\)?",
    re.IGNORECASE,
)
# Not with a hyphen, as in daf-2.
NUMBERED = re.compile(r"(?P<name>.+?)[\s_.#]+(?P<part>\d{1,2})")
STRAIN_NAME = re.compile(r"[A-Z]{1,3}\d+|[a-z]{3,4}-\d+.*|(?i:wt|wild[ -]?type|control|ctrl)")
NAMING = (Role.ASSAY, Role.REPEAT, Role.CONDITION, Role.PLATE)

Point = tuple[str, str, int]  # the day and the number as typed, and their line


@dataclass
class Series:
    """One plate's numbers of one kind, over the days."""

    points: list[Point]
    name: list[str] = field(default_factory=list)
    plate: str = ""
    measure: str = ""
    size: str = ""  # the n that its heading gives
    row: int = 0  # a row of the table whose naming columns hold for it


def with_measures_in_headings(table: Table) -> Table:
    """Joins a header of days, each merged over its "dead" and "censored", with the row under it."""
    under = [names.tidy(column.cells[0]) for column in table.columns]
    days = day_headings([column.heading for column in table.columns])
    if not days or not all(headings.measure_of(under[at]) for at in days):
        return table
    columns, day = [], ""
    for at, (column, word) in enumerate(zip(table.columns, under, strict=True)):
        day = column.heading if at in days else "" if column.heading else day
        heading = f"{day} {word}" if day and word else column.heading or word
        columns.append(replace(column, heading=heading, label=heading or column.label))
    return replace(table, columns=columns).keeping(range(len(table.lines)))


def as_worms(table: Table, layout: Layout) -> Table:
    """From Prism's columns, or from columns of lifespans."""
    time = table.one(Role.DAY, Role.DATE) if layout is Layout.PRISM else None
    found, name = [], ""
    for column in table.having(Role.NUMBERS):
        name = column.heading or name or table.untitled
        for row, cell in enumerate(column.cells):
            if not headings.is_blank(cell):
                found.append((name, time.cells[row] if time else cell, cell, table.lines[row]))
        table.bounds.check_rows(len(found), table.name)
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
    numbers = table.having(Role.NUMBERS)
    table.bounds.check_rows(
        sum(len(one.cells) - one.cells.count("") for one in numbers), table.name
    )
    if layout is Layout.DAY_COLUMNS:
        series = list(_along_rows(table))
        is_dated = cells.is_date(day_and_measure(numbers[0].heading)[0])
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
    by_measure: dict[str, list[tuple[str, Column]]] = defaultdict(list)
    for column in table.having(Role.NUMBERS):
        day, said = day_and_measure(column.heading)
        by_measure[said.lower()].append((day, column))
    for days in by_measure.values():
        if all(cells.is_day(day) for day, _ in days):
            days.sort(key=lambda pair: cells.day(pair[0], math.inf) or 0)
    for row, line in enumerate(table.lines):
        for said, days in by_measure.items():
            points = _filled([(day, column.cells[row], line) for day, column in days])
            yield Series(points, measure=said or (measure.cells[row] if measure else ""), row=row)
        if start:
            yield Series(_filled([("", start.cells[row], line)]), measure="start", row=row)


def _filled(points: Sequence[Point]) -> list[Point]:
    return [point for point in points if not headings.is_blank(point[1])]


def _down_columns(table: Table) -> Iterator[Series]:
    columns = table.having(Role.NUMBERS)
    has_subheadings = _has_subheadings(table)
    levels = _levels(table, columns, has_subheadings)
    titles = dict(zip(columns, _titles(levels, partial(_are_plates, table)), strict=True))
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


def _levels(table: Table, columns: Sequence[Column], has_subheadings: bool) -> list[list[str]]:
    """The headings of each column from the top, with as many rows as it takes to name it."""
    levels = [[c.heading, names.tidy(c.cells[0]) if has_subheadings else ""] for c in columns]
    for before, level in pairwise(levels):
        level[0] = level[0] or before[0]
    owners = [level[0] for level in levels if not headings.measure_of(level[0])]
    typed = Counter(names.key(column.heading) for column in table.columns)
    for before, level in pairwise(levels) if owners else ():
        # A bare "censored" is of the column before it, unless it may be of them all.
        is_bare = headings.measure_of(level[0]) and not level[1]
        if is_bare and before[0] in owners and (typed[names.key(level[0])] > 1 or not owners[1:]):
            level[:] = before[0], level[0]
    for depth in range(len(columns[0].above)):
        titles = _titles(levels, lambda _: True)
        are_named = all(title.name and not title.name[0].isdigit() for title in titles)
        are_apart = len(set(map(tuple, levels))) == len(levels)
        above = [column.above[depth] for column in columns]
        if not (are_named and are_apart) and len(set(above)) > 1:
            levels = [[over, *level] for over, level in zip(above, levels, strict=True)]
    return levels


def _are_plates(table: Table, stems: Sequence[str]) -> bool:
    """N2 1 and N2 2 are plates of a strain, but Line 1 and Line 2 may be two strains."""
    if table.reading.numbered:
        return table.reading.numbered == "plates"
    doubtful = [
        stem
        for stem in stems
        if headings.role_of(stem) or not (stems[1:] or STRAIN_NAME.fullmatch(stem))
    ]
    apart = choice("Different conditions", numbered="conditions")
    stem = (doubtful or stems)[0]
    if doubtful:
        raise Question(
            f'{table.name}: what are "{stem} 1" and "{stem} 2"?',
            apart,
            choice("Plates of one condition", numbered="plates"),
        )
    table.findings.note(f'Columns such as "{stem} 1" and "{stem} 2" are plates of "{stem}".', apart)
    return True


def _titles(
    levels: Sequence[Sequence[str]], are_plates: Callable[[Sequence[str]], bool]
) -> list[Series]:
    """What the headings over each column say of its condition, plate and measure."""
    titles = [Series([]) for _ in levels]
    for title, texts in zip(titles, levels, strict=True):
        last = next(filter(None, reversed(texts)), "")
        for text in (text[: headings.LONGEST_HEADING] for text in texts if text):
            text, size = headings.name_and_size(text)
            title.size = size or title.size
            is_over_a_sum = headings.names_a_sum(text) and headings.measure_of(last)
            if headings.measure_of(text) and (text == last or not is_over_a_sum):
                title.measure = text
                continue
            text, title.measure = headings.name_and_measure(text) or (text, title.measure)
            if found := PLATED.fullmatch(text):
                text, title.plate = found["name"], found["part"]
            elif title.name and text.isdigit():
                text, title.plate = "", text
            if text and headings.role_of(text) is not Role.WEIGHT:
                title.name.append(text)
    sums = [(title, headings.name_and_sum(" ".join(title.name))) for title in titles]
    parts = [title for title, summed in sums if not summed]
    numbered = [NUMBERED.fullmatch(" ".join(title.name)) for title in parts]
    numbers: dict[str, set[int]] = defaultdict(set)
    for match in filter(None, numbered):
        numbers[match["name"]].add(int(match["part"]))
    is_counted_off = all(
        len(ns) > 1 and ns == set(range(1, len(ns) + 1)) for ns in numbers.values()
    )
    may_be_plates = parts and all(numbered) and is_counted_off
    if may_be_plates and not any(title.plate for title in titles) and are_plates(list(numbers)):
        for title, match in zip(parts, filter(None, numbered), strict=True):
            title.name, title.plate = [match["name"]], match["part"]
    plated = {" ".join(title.name): title.name for title in parts if title.plate}
    for title, summed in sums:
        if summed and summed[0] in plated:  # to be checked against the plates beside it
            title.name, title.plate = plated[summed[0]], summed[1]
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
    runs = [[cells.amount(cell) for _, cell, _ in one.points] for one in series]
    if any(not number.is_integer() for run in runs for number in run):
        raise InputError(
            f"{table.name} holds fractions or percentages. Statistics need the numbers of worms"
        )
    ways = [
        choice("Worms alive", cells="alive"),
        choice("Each day's new deaths", cells="dead", losses="new"),
        choice("All the deaths so far", cells="dead", losses="running"),
    ]
    tops = [max(run) for run in runs]
    is_titled = re.search("%|percent", table.caption.lower())
    if max(tops) == 100 and (is_titled or 2 * tops.count(100) >= len(tops)):
        which = "every" if set(tops) == {100} else "a"
        raise Question(
            f"{table.name}: {which} curve starts at 100. Percentages cannot be used, as "
            "statistics need the numbers of worms.",
            choice("They are numbers of worms alive", cells="alive"),
        )
    steps = [later - earlier for run in runs for earlier, later in pairwise(run)]
    falls, rises = sum(step < 0 for step in steps), sum(step > 0 for step in steps)
    is_doubted = is_titled or re.search(r"\b(dead|deaths|died)\b", table.caption.lower())
    if (
        is_doubted
        or falls < 3
        or 4 * rises > falls
        or any(run[0] < max(max(run) - 2, 4) for run in runs)
    ):
        raise Question(f"{table.name} does not say what its numbers count.", *ways)
    table.findings.note("The numbers fall from day to day, so they are worms alive.", *ways[1:])
    return "alive"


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
        if one.size:
            starts.setdefault(place, one.size)
        label = str(headings.reason_of(one.measure) or role)
        measures[label] = role, one.measure
        for point in one.points:
            day, cell, line = point
            if not day.strip() and cells.is_number(cell) and not cells.amount(cell):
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
    for label, (role, heading) in measures.items():
        columns.append(Column(heading, [numbers.get(label, "") for _, _, numbers in found], role))
    return replace(table, lines=[line for _, (_, _, line), _ in found], columns=columns)

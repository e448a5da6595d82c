"""Where each row belongs: its assay, its condition and its plate."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from app import limits, names
from app.imports import cells, headings
from app.imports.reading import Question, Role, choice
from app.imports.table import Column, Table, flag, groups, name_in
from app.survival.ledger import ConditionCounts, PlateCounts
from app.wording import list_some

Place = tuple[str, str, str]  # assay, condition, plate

ONLY_PLATE = "1"
PLAIN_HEADINGS = ("assay", "condition", "plate")
MOST_LEVELS = 12  # a column with more values than this is not taken for a factor


def settle_names(table: Table, *, is_plain: bool) -> Table:
    """Decide which columns name the condition, and which of several name the plate."""
    table = _with_names_filled(table, is_plain)
    plates = table.having(Role.PLATE)
    for column in plates[1:] if plates and not plates[0].is_chosen else ():
        if is_plain or not _splits(table, column, [*table.having(Role.CONDITION), plates[0]]):
            column.role = Role.IGNORE
    candidates = table.having(Role.CONDITION)
    used = [column for column in candidates if column.is_chosen]
    free = [column for column in candidates if not column.is_chosen]
    # A column that calls itself the condition comes first, so that others need only add to it.
    for column in sorted(free, key=lambda one: (one.is_numeric, "condition" not in _key(one))):
        if is_plain and _key(column) == "condition":
            used.append(column)
        elif is_plain or not _splits(table, column, used):
            column.role = Role.DETAIL
        elif used and column.is_numeric and _key(column) in ("group", "cohort"):
            column.role = Role.REPEAT
        elif _describes_plates(table, column, used):
            column.role = Role.IGNORE
        else:
            used.append(column)
    for column in table.having(Role.REPEAT) if is_plain else ():
        column.role = Role.REPEAT if column.is_chosen else Role.IGNORE
    if not used:
        _name_by_what_is_left(table, [column for column in free if column.values])
    _check_unused(table, is_plain)
    return table


def _key(column: Column) -> str:
    return headings.key(column.heading)


def _splits(table: Table, column: Column, by: Sequence[Column]) -> bool:
    """Whether the column varies among rows that agree in the others."""
    if len(column.values) < 2 and len(set(column.cells)) < 2:
        return False
    by, rows = [*table.having(Role.ASSAY), *by], len(table.lines)
    return len(set(groups([*by, column], rows))) > len(set(groups(by, rows)))


def _describes_plates(table: Table, column: Column, used: Sequence[Column]) -> bool:
    """A spare field, as "Condition 3", with a number that differs from plate to plate."""
    plate = table.one(Role.PLATE)
    if not (plate and used and column.is_numeric and re.fullmatch(r"condition\d", _key(column))):
        return False
    plates = Counter(row[:-1] for row in set(groups([*used, column, plate], 0)))
    if "0" in column.keys or 2 * list(plates.values()).count(1) <= len(plates):
        return False
    table.findings.warn(
        f'"{column.label}" has a different number on nearly every plate, so it is not taken as '
        "part of the condition.",
        choice("It is part of the condition", column={column.label: Role.CONDITION}),
    )
    return True


def _name_by_what_is_left(table: Table, constant: Sequence[Column]) -> None:
    words = [one for one in table.unknown() if not one.is_numeric and len(set(one.keys)) > 1]
    words = [one for one in words if not _is_sparse(one) and not one.mostly(cells.is_date)]
    if len(words) == 1 and 2 * len(set(words[0].keys)) <= len(table.lines):
        words[0].role = Role.CONDITION
        return
    plain = [column for column in constant if _key(column) == "condition"]
    for column in plain or [one for one in constant if not one.is_numeric][:2]:
        column.role = Role.CONDITION


def _is_sparse(column: Column) -> bool:
    return 2 * column.keys.count("") > len(column.cells)


def _check_unused(table: Table, is_plain: bool) -> None:
    """Worms that differ in a column left out may be two groups, pooled."""
    used = table.having(Role.CONDITION)
    details = [one for one in table.having(Role.DETAIL) if is_plain and not one.is_chosen]
    for column in [*details, *table.unknown()]:
        if not 1 < len(column.values) <= MOST_LEVELS:
            continue
        unspaced = table.parsed(column, lambda cell: "".join(cell.split()))
        if not _splits(table, replace(column, cells=unspaced), used):
            continue
        values = list_some([f'"{names.tidy(value)[:30]}"' for value in column.values], 3)
        text = f'"{column.label}" differs within a condition: {values}.'
        split = choice("Make it part of the condition", column={column.label: Role.CONDITION})
        is_sparse = _is_sparse(column) and bool(used)
        if not (is_plain or column.is_numeric or is_sparse):
            pool = choice("Pool them", column={column.label: Role.IGNORE})
            raise Question(f"{table.name}: {text}", split, pool)
        if column in details or not (is_plain or is_sparse):
            table.findings.warn(f"{text} They are pooled.", split)
    for column in table.having(Role.REPEAT):
        if not table.one(Role.ASSAY) and len(set(column.keys)) > 1:
            table.findings.note(
                f'The {len(set(column.keys))} repeats in "{column.label}" are pooled.',
                choice("Keep them apart as trials", column={column.label: Role.ASSAY}),
            )
            break


def _with_names_filled(table: Table, is_plain: bool) -> Table:
    """A name typed, or merged, only on the first row of its block would split that block."""
    naming = table.having(Role.ASSAY, Role.REPEAT, Role.CONDITION, Role.PLATE)
    for column in naming:
        if not column.values or "" not in column.keys or not column.keys[0]:
            continue
        if table.reading.empty_names == "above":
            last = ""
            filled = [last := cell if cell.strip() else last for cell in column.cells]
            columns = [replace(c, cells=filled) if c is column else c for c in table.columns]
            table = replace(table, columns=columns)
        elif not table.reading.empty_names and (not is_plain or _key(column) in PLAIN_HEADINGS):
            heads_blocks = not any(a and a == b for a, b in pairwise(column.keys))
            if heads_blocks and (not is_plain or column.role is Role.CONDITION):
                raise _ask_to_fill(table, column.keys.index(""), f"{column.label} is empty", True)
    return table


def _ask_to_fill(table: Table, row: int, cause: str, may_stay: bool = False) -> Question:
    return Question(
        f"{table.at(row)}: {cause}.",
        choice("An empty name repeats the one above", empty_names="above"),
        *([choice("It is meant to be empty", empty_names="keep")] if may_stay else []),
    )


def places_of(table: Table) -> list[Place]:
    """Every name gets its first spelling in the file."""
    assays = _joined(table, table.having(Role.ASSAY))
    conditions = _joined(table, table.having(Role.CONDITION))
    if not table.one(Role.CONDITION):
        conditions = [table.untitled] * len(table.lines)
    rows = list(zip(assays, conditions, _plate_labels(table), strict=True))
    spellings: dict[tuple[str, ...], str] = {}
    keys = {name: names.key(name) for name in {name for row in set(rows) for name in row}}
    known: dict[Place, Place] = {}
    for row in dict.fromkeys(rows):
        assay = spellings.setdefault((keys[row[0]],), row[0])
        condition = spellings.setdefault((assay, keys[row[1]]), row[1])
        known[row] = (
            assay,
            condition,
            spellings.setdefault((assay, condition, keys[row[2]]), row[2]),
        )
    any_assay = any(assay for assay, _, _ in known.values())
    with_plates = {place[:2] for place in known.values() if place[2]}
    for row, place in known.items():
        if not place[1]:
            raise _ask_to_fill(table, rows.index(row), "condition is empty")
        if (any_assay and not place[0]) or (not place[2] and place[:2] in with_plates):
            what = "plate" if place[0] or not any_assay else "assay"
            raise _ask_to_fill(table, rows.index(row), f"{what} is empty here but given elsewhere")
    places = list(map(known.__getitem__, rows))
    _describe(table, places)
    return places


def _joined(table: Table, columns: Sequence[Column], *, drop_blanks: bool = False) -> list[str]:
    if len(columns) == 1 and not drop_blanks:
        return table.parsed(columns[0], name_in)
    parts = []
    for column in columns:
        named = table.parsed(column, _part_of_a_name)
        if len(columns) > 1:  # parts recur in many names, so they take their commonest spelling
            spelling: dict[str, str] = {}
            for (key, name), _ in Counter(zip(column.keys, named, strict=True)).most_common():
                spelling.setdefault(key, name)
            named = list(map(spelling.__getitem__, column.keys))
        parts.append(named)
    rows = list(zip(*parts, strict=True)) if parts else [()] * len(table.lines)
    joined = {row: " ".join(filter(None, row)) for row in set(rows)}
    for row, name in joined.items():
        if len(name) > limits.MAX_NAME_LENGTH:
            cause = f"its name would be longer than {limits.MAX_NAME_LENGTH} characters"
            raise table.error(rows.index(row), cause)
    return list(map(joined.__getitem__, rows))


def _part_of_a_name(cell: str) -> str:
    name = name_in(cell)
    return "" if headings.is_blank(cell) else name


def _plate_labels(table: Table) -> list[str]:
    """Plate 1 of one repeat is not plate 1 of the next."""
    used = table.having(Role.PLATE)
    apart = table.having(Role.REPEAT)
    if table.one(Role.DATE):
        apart += table.having(Role.START_DATE)
    prefixes: list[Column] = []
    for column in apart:
        if _splits(table, column, [*table.having(Role.CONDITION), *prefixes, *used]):
            prefixes.append(column)
    if not prefixes:
        return _joined(table, used, drop_blanks=True)
    parts = [_joined(table, columns, drop_blanks=True) for columns in (prefixes, used)]
    return [
        f"{a}/{b}"[-limits.MAX_NAME_LENGTH :] if a and b else a or b
        for a, b in zip(*parts, strict=True)
    ]


def _describe(table: Table, places: Sequence[Place]) -> None:
    """A strain or treatment is kept if it is the same on all of a condition's rows."""
    described = table.having(Role.CONDITION, Role.DETAIL)
    kinds = [
        [column for column in described if is_kind(column.heading) and column.values]
        for is_kind in (headings.is_strain, headings.is_treatment)
    ]
    if not any(kinds):
        return
    found: dict[tuple[str, str], set[tuple[str, ...]]] = defaultdict(set)
    texts = [_joined(table, columns, drop_blanks=True) for columns in (kinds[0][:1], kinds[1])]
    for place, strain, treatment in set(zip(places, *texts, strict=True)):
        found[place[:2]].add((strain, treatment))
    for condition, pairs in found.items():
        strains, treatments = zip(*sorted(pairs), strict=True)
        table.findings.details[condition] = _shared(strains), _shared(treatments)


def _shared(texts: Sequence[str]) -> str:
    return texts[0] if len(set(map(names.key, texts))) == 1 else ""


def as_conditions(
    table: Table, places: Iterable[Place], plates: Mapping[Place, PlateCounts]
) -> list[ConditionCounts]:
    """Conditions and plates come in the order of the file."""
    controls = set()
    if column := table.one(Role.CONTROL):
        marks = table.parsed(column, flag)
        controls = {place[:2] for place, mark in zip(places, marks, strict=True) if mark}
    conditions: dict[tuple[str, str], list[PlateCounts]] = defaultdict(list)
    for (assay, name, _), plate in plates.items():
        conditions[assay, name].append(plate)
    return [
        ConditionCounts(
            assay, name, found, (assay, name) in controls, (assay, name, "") not in plates
        )
        for (assay, name), found in conditions.items()
    ]

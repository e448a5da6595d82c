"""OASIS text: "% name [n]" starts a condition, then rows of day, newly dead, newly censored."""

import re
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from app import names
from app.errors import InputError
from app.imports import cells, headings
from app.imports.grid import MOST_TITLE_LINES, Grid, header_score
from app.imports.reading import Findings, Question, Reading, Role
from app.imports.running import ARE_NEW, MOST_RISING_NEW_LOSSES
from app.imports.table import Column, Table

BLOCK = re.compile(r"%\s*(.*?)\s*(?:\[\s*(\d+)\s*\])?")
ROLES = (Role.CONDITION, Role.START, Role.DAY, Role.DEAD, Role.CENSORED)


def is_oasis(grid: Grid) -> bool:
    """Whether a line that starts with % leads to rows of numbers, with no other header."""
    is_in_block = False
    for at in range(min(len(grid.lines), MOST_TITLE_LINES)):
        row = _trimmed(grid.row(at))
        if row[0].startswith("%") and not header_score(row)[0]:
            is_in_block = True
        elif not _is_aside(row) and (is_in_block or header_score(row)[0]):
            return is_in_block and cells.is_number(row[0])
    return is_in_block


def as_table(grid: Grid, reading: Reading, findings: Findings) -> Table:
    rows, lines, seen = [], [], dict[str, int]()
    name = size = ""
    for at, line in enumerate(grid.lines):
        row = _trimmed(grid.row(at))
        where = f"{grid.name}, line {line}"
        if block := BLOCK.fullmatch(names.tidy(grid.separator.join(row))):
            name, size = block[1], block[2] or ""
            if not name or (first := seen.setdefault(names.key(name), line)) != line:
                cause = f"{name} already began on line {first}" if name else "% has no name"
                raise InputError(f"{where}: {cause}")
        elif _is_aside(row) or not (name or cells.is_number(row[0])):
            continue
        elif not name:
            raise InputError(f'{where}: counts come before any line such as "% N2"')
        elif len(row) > 3:
            raise InputError(f"{where}: OASIS text has only the day, the dead and the censored")
        elif len(row) == 1 and not cells.is_number(row[0]) and at == len(grid.lines) - 1:
            continue  # a footnote
        else:
            rows.append((name, size, *row, "", "")[:5])
            lines.append(line)
    if not rows:
        raise InputError(f"{grid.name} has no counts under its lines that start with %")
    if not reading.losses:
        _ask_if_running(rows, grid.name)
    columns = [
        Column(role, list(texts), role, is_chosen=True)
        for role, texts in zip(ROLES, zip(*rows, strict=True), strict=True)
    ]
    table = Table(grid.name, lines, columns, reading, findings)
    return table.without_totals(table.having(Role.DAY))


def _ask_if_running(rows: Sequence[tuple[str, ...]], file_name: str) -> None:
    """With no [n] to check against, running totals would pass as many more worms."""
    for name, block in groupby((row for row in rows if not row[1]), key=itemgetter(0)):
        dead = [cells.amount(row[3]) for row in block]
        if dead == sorted(dead) and len(set(dead)) > MOST_RISING_NEW_LOSSES:
            raise Question(
                f"{file_name}: the deaths of {name} never fall. OASIS text takes each day's new "
                "deaths, and not running totals.",
                ARE_NEW,
            )


def _trimmed(row: list[str]) -> list[str]:
    filled = [at for at, cell in enumerate(row) if cell.strip()]
    return [cell.strip() for cell in row[filled[0] : filled[-1] + 1]]


def _is_aside(row: list[str]) -> bool:
    roles = list(map(headings.role_of, row))
    return row[0].startswith("#") or roles in (list(ROLES[2:]), list(ROLES[2:4]))

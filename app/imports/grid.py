"""A file as its sheets, and a sheet as columns of text."""

import csv
import json
import logging
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path

from bs4.dammit import UnicodeDammit

from app import limits
from app.errors import InputError, TooLargeError
from app.imports import cells
from app.imports.headings import role_of
from app.imports.reading import Role

SEPARATORS = "\t;|,"
MOST_TITLE_LINES = 50
MOST_COLUMNS = 16_384
ROWS_AT_ONCE = 1000
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
WORKBOOK_SECONDS = 60
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")  # StringIO would copy it all, four bytes wide

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # our own message says it better


@dataclass(frozen=True)
class Bounds:
    size_bytes: int
    cells: int
    rows: int
    values: int

    def check_rows(self, rows: int, name: str) -> None:
        if rows > self.rows:
            raise TooLargeError(f"{name} has more than {self.rows:,} rows or counts. Split it")


UPLOADED = Bounds(
    limits.MAX_TABLE_BYTES, limits.MAX_TABLE_CELLS, limits.MAX_TABLE_ROWS, limits.MAX_TABLE_VALUES
)
# A command has the machine's memory to itself.
LOCAL = Bounds(limits.MAX_LOCAL_TABLE_BYTES, *[limits.MAX_LOCAL_TABLE_CELLS] * 3)


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty."""

    name: str
    separator: str
    lines: list[int]  # of each row, in the file
    widths: list[int]  # the cells that each row came with
    columns: list[list[str]]
    bounds: Bounds = UPLOADED

    def row(self, at: int) -> list[str]:
        return [column[at] for column in self.columns]


def sheets_of(data: bytes, file_name: str, bounds: Bounds = UPLOADED) -> dict[str, str]:
    """The text of each sheet by its name. A text file is one sheet, with no name."""
    if len(data) > bounds.size_bytes:
        raise TooLargeError(f"{file_name} is larger than {bounds.size_bytes // 2**20} MB")
    if data.startswith(WORKBOOK_SIGNATURES):
        sheets = _workbook(data, file_name, bounds.size_bytes)
    else:
        text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
        if text is None or "\0" in text:
            raise InputError(f"{file_name} is not a text table or a workbook. Save it as CSV")
        sheets = {"": text.removesuffix("\x1a")} if text.strip() else {}
    if not sheets:
        raise InputError(f"{file_name} is empty")
    return sheets


def _workbook(data: bytes, file_name: str, most_text_bytes: int) -> dict[str, str]:
    bounds = limits.MAX_WORKBOOK_UNPACKED_BYTES, limits.MAX_WORKBOOK_MEMORY_BYTES, most_text_bytes
    script = Path(__file__).with_name("workbook.py")
    command = [sys.executable, "-P", str(script), *map(str, bounds)]
    too_large = TooLargeError(
        f"{file_name} is too large a workbook to open. Delete any stray cells far from the "
        "table, or save its sheet as CSV"
    )
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=WORKBOOK_SECONDS)
    except subprocess.TimeoutExpired:
        raise too_large from None
    if done.returncode == 1:
        raise InputError(
            f"{file_name} is not a text table, nor a workbook that opens: it may be damaged or "
            "have a password. Save it as CSV"
        )
    if done.returncode:
        raise too_large
    sheets: dict[str, str] = json.loads(done.stdout)
    return sheets


def grid_of(text: str, name: str, separator: str | None = None, bounds: Bounds = UPLOADED) -> Grid:
    grid = Grid(name, separator or _separator(text, name), [], [], [], bounds)
    rows = _rows(text, grid.separator, name)
    values: dict[str, str] = {}  # kept once each, as most repeat and a copy takes some sixty bytes
    while chunk := list(islice(rows, ROWS_AT_ONCE)):
        before = len(grid.lines)
        grid.lines.extend(line for line, _ in chunk)
        grid.widths.extend(len(row) for _, row in chunk)
        width = max(len(grid.columns), *grid.widths[before:])
        if width > MOST_COLUMNS or width * len(grid.lines) > bounds.cells:
            raise TooLargeError(
                f"{name} has more than {bounds.cells:,} cells or {MOST_COLUMNS:,} columns"
            )
        bounds.check_rows(len(grid.lines), name)
        grid.columns.extend([""] * before for _ in range(width - len(grid.columns)))
        added = zip_longest(*(row for _, row in chunk), fillvalue="")
        for column in grid.columns:
            texts = next(added, [""] * len(chunk))
            column.extend(map(values.setdefault, texts, texts))
        if len(values) > bounds.values:
            raise TooLargeError(
                f"{name} has more than {bounds.values:,} different values. Split it, or delete "
                "columns that are not needed"
            )
    if not grid.lines:
        raise InputError(f"{name} is empty")
    return grid


def header_score(row: Sequence[str]) -> tuple[int, int]:
    """How much a row is like a header: its known headings if one is a time, then its words."""
    words = [cell for cell in map(str.strip, row) if cell and not cell.endswith(":")]
    roles = set(filter(None, map(role_of, words)))
    if len(words) < 2 or not roles & {Role.DAY, Role.DATE}:
        return 0, 0
    return len(roles), sum(not (cells.is_number(word) or cells.is_date(word)) for word in words)


def _separator(text: str, name: str) -> str:
    """The one that shows a header, or else that splits the most rows alike."""

    def score(separator: str) -> tuple[int, int]:
        rows = []
        with suppress(InputError):  # quotation marks make sense only with the right separator
            for _, row in islice(_rows(text, separator, name), MOST_TITLE_LINES):
                rows.append(row[:MOST_COLUMNS])
        widths = Counter(len(row) for row in rows if len(row) > 1)
        known = max((header_score(row)[0] for row in rows), default=0)
        return known, max(widths.values(), default=0)

    scores = {separator: score(separator) for separator in SEPARATORS + " "}
    best = max(SEPARATORS, key=scores.__getitem__)
    return " " if 2 * scores[best][1] < scores[" "][1] and not scores[best][0] else best


def _rows(text: str, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    lines = map(re.Match.group, LINE.finditer(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = width = 0
    try:
        for row in reader:
            if reader.line_num > line + 1 and any(_holds_rows(c, separator, width) for c in row):
                raise csv.Error("a cell runs over several lines. Is a quotation mark left open?")
            if "".join(row).strip():
                yield line + 1, row
                width = len(row)
            line = reader.line_num
    except csv.Error as error:
        raise InputError(f"{name}, line {line + 1}: {error}") from error


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    return width > 1 and any(line.count(separator) >= width - 1 for line in cell.splitlines()[1:])

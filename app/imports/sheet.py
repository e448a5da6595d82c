"""Delimited text as people save it, read as rows under named columns."""

import csv
import logging
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from unicodedata import normalize

from bs4.dammit import UnicodeDammit

from app import limits, names
from app.errors import InputError, TooLargeError
from app.wording import list_some

SEPARATORS = ",;\t|"
MOST_TITLE_LINES = 50
BLANKS = frozenset(["", "-", "–", "na", "n/a", "#n/a", "nan", "null", "none"])
TOTALS = frozenset(["total", "totals", "grand total", "subtotal", "sum", "mean", "average"])
SPREADSHEET_ERROR = re.compile(r"#(N/A|REF!|DIV/0!|VALUE!|NAME\?|NUM!)")
NUMBER = re.compile(r"\+?([0-9]+[.,]?[0-9]*|[.,][0-9]+)(e[+-]?[0-9]{1,2})?", re.IGNORECASE)
THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,]000")

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # our own message says it better


@dataclass(slots=True)
class Row:
    file_name: str
    line: int
    cells: Mapping[str, str]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.file_name}, line {self.line}: {cause}")

    def name(self, column: str) -> str:
        name = names.tidy(self.cells.get(column, ""))
        if SPREADSHEET_ERROR.fullmatch(name):
            raise self.error(f'{column} is the spreadsheet error "{name}"')
        if len(name) > limits.MAX_NAME_LENGTH:
            raise self.error(f"{column} is longer than {limits.MAX_NAME_LENGTH} characters")
        return name

    def number(self, column: str, most: float) -> float | None:
        """A number from zero to `most`, with a decimal point or comma. None where blank."""
        text = normalize("NFKC", self.cells.get(column, "")).strip()
        if text.lower() in BLANKS:
            return None
        value = float(text.replace(",", ".")) if NUMBER.fullmatch(text) else -1
        if not 0 <= value <= most:
            raise self.error(f'{column} is "{text[:40]}", not a number from 0 to {most:g}')
        return value

    def required_number(self, column: str, most: float) -> float:
        value = self.number(column, most)
        if value is None:
            raise self.error(f"{column} is empty")
        return value

    def worms(self, column: str) -> int | None:
        value = self.number(column, limits.MAX_WORMS_PER_PLATE)
        if value is None:
            return None
        text = self.cells[column].strip()
        if not value.is_integer() or THOUSANDS.fullmatch(text):
            raise self.error(f'{column} is "{text}": write a whole number with no separator')
        return int(value)


@dataclass(frozen=True)
class Sheet:
    columns: Collection[str]  # the known columns that the header has
    ignored: Collection[str]  # its other headings
    rows: Iterator[Row]


def read_sheet(
    data: bytes, file_name: str, spellings: Mapping[str, str], required: Collection[str]
) -> Sheet:
    """Find the header by its `required` columns. `spellings` maps each heading to its column."""
    text = _text(data, file_name)
    best: set[str] = set()
    for separator in SEPARATORS:
        lines = _lines(text, separator, file_name)
        for line, cells in islice(lines, MOST_TITLE_LINES):
            header = [spellings.get(_heading(cell)) for cell in cells]
            found = [column for column in header if column]
            if set(required) <= set(found):
                if twice := [column for column in found if found.count(column) > 1]:
                    raise InputError(f"{file_name}, line {line}: two columns mean {twice[0]}")
                ignored = [cell for cell, column in zip(cells, header, strict=True) if not column]
                return Sheet(found, ignored, _rows(lines, header, cells, file_name))
            best = max(best, set(found), key=len)
    missing = [column for column in required if column not in best]
    columns = "columns" if missing[1:] else "a column"
    raise InputError(f"{file_name}: found no header row with {columns} named {list_some(missing)}")


def _text(data: bytes, file_name: str) -> str:
    if len(data) > limits.MAX_TABLE_BYTES:
        raise TooLargeError(f"{file_name} is larger than {limits.MAX_TABLE_BYTES // 2**20} MB")
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError(f"{file_name} is not a text table. Save it as CSV and try again")
    if not text.strip():
        raise InputError(f"{file_name} is empty")
    return text


def _heading(cell: str) -> str:
    """Drop case, punctuation and a unit in brackets, as in "Age (days)"."""
    return re.sub(r"\((days?|d|n|worms)\)|[\W_]", "", cell.casefold())


def _lines(text: str, separator: str, file_name: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{file_name}, line {reader.line_num}: {error}") from error


def _rows(
    lines: Iterator[tuple[int, list[str]]],
    header: list[str | None],
    headings: list[str],
    file_name: str,
) -> Iterator[Row]:
    for line, cells in lines:
        if cells == headings:  # tables pasted one under another
            continue
        row = Row(file_name, line, {c: cell for c, cell in zip(header, cells, strict=False) if c})
        if any(cell.strip(" :").lower() in TOTALS for cell in row.cells.values()):
            continue  # read as one more plate, it would count every worm twice
        if "".join(cells[len(header) :]).strip():
            raise row.error(f"{len(cells)} cells under a header of {len(header)}")
        if any("\n" in cell or "\r" in cell for cell in map(str.strip, row.cells.values())):
            raise row.error("a cell runs over several lines. Is a quotation mark left open?")
        yield row

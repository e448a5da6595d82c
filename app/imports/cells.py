"""The numbers and dates in single cells. A ValueError says what was expected instead."""

import re
from datetime import UTC, datetime, timedelta
from unicodedata import normalize

from dateutil import parser

from app import limits
from app.imports.headings import is_blank

NUMBER = re.compile(r"\+?([0-9]++[.,]?[0-9]*+|[.,][0-9]+)(e[+-]?[0-9]{1,2})?", re.IGNORECASE)
THOUSANDS = re.compile(r"[1-9][0-9]{0,2}[.,]000")
WORDED_DAY = re.compile(r"(?:day|d)[ _.]?([0-9.,]+)|([0-9.,]+) ?(?:d|days?)", re.IGNORECASE)
TWO_NUMBERS = re.compile(r"(\d{1,2})([./-])(\d{1,2})(\2\d\d|\2\d{4}|\2)?([ T,].*)?")
DATE_SHAPE = re.compile(
    r"\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d\d|^\d\d?/\d\d?$"
    r"|(?=.*\d).*(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)",
    re.IGNORECASE,
)
EXCEL_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
EXCEL_SERIALS = (25_000, 80_000)  # from 1968 to 2119
NO_YEAR = 1904  # stands in where a date gives none. A leap year, so that 29 February is a date


def plain(cell: str) -> str:
    return normalize("NFKC", cell).strip().removeprefix("'")


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(plain(cell)))


def is_day(cell: str) -> bool:
    return is_number(cell) or bool(WORDED_DAY.fullmatch(plain(cell)))


def is_date(cell: str) -> bool:
    return len(cell) < 50 and bool(DATE_SHAPE.match(plain(cell)))


def is_time(cell: str) -> bool:
    return is_day(cell) or is_date(cell)


def number(cell: str, most: float) -> float | None:
    """From zero to `most`, with a decimal point or comma. None where blank."""
    text = plain(cell)
    if is_blank(text):
        return None
    value = float(text.replace(",", ".")) if NUMBER.fullmatch(text) else -1
    if not 0 <= value <= most:
        raise ValueError(f", not a number from 0 to {most:g}")
    return value


def amount(cell: str) -> float:
    """For judging a shape. What is no number is reported later, and is zero here."""
    return float(plain(cell).replace(",", ".")) if is_number(cell) else 0.0


def day(cell: str, most: float = limits.MAX_DAY) -> float | None:
    worded = WORDED_DAY.fullmatch(plain(cell))
    return number(worded[1] or worded[2] if worded else cell, most)


def worms(cell: str) -> int | None:
    value = number(cell, limits.MAX_WORMS_PER_PLATE)
    if value is None:
        return None
    if not value.is_integer() or THOUSANDS.fullmatch(plain(cell)):
        raise ValueError(": write a whole number with no separator")
    return int(value)


def two_numbers(cell: str) -> tuple[int, int] | None:
    """The day and the month, in an order that the cell does not state."""
    found = TWO_NUMBERS.fullmatch(plain(cell))
    return (int(found[1]), int(found[3])) if found else None


def moment(cell: str, day_first: bool) -> datetime | None:
    """In the year NO_YEAR if it gives none."""
    text = plain(cell)
    if is_blank(text):
        return None
    if NUMBER.fullmatch(text) and EXCEL_SERIALS[0] < (serial := number(text, 1e99) or 0) < 1e6:
        if serial < EXCEL_SERIALS[1]:
            return EXCEL_EPOCH + timedelta(days=serial)
    elif is_date(text) or re.fullmatch(r"\d{8}|\d\d?[.-]\d\d?\.", text):
        pair = two_numbers(text)
        try:
            found: datetime = parser.parse(
                text.rstrip("."),
                default=datetime(NO_YEAR, 1, 1, tzinfo=UTC),
                dayfirst=bool(pair) and day_first,
            )
            # The parser swaps the two rather than fail.
            if not pair or found.day == pair[0 if day_first else 1]:
                return found.astimezone(UTC)
        except (ValueError, OverflowError):
            pass
    raise ValueError(", not a date")

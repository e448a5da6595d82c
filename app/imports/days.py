"""The day of each row, from ages in any unit or from dates."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from statistics import median

from app import limits
from app.errors import InputError
from app.imports import cells, headings
from app.imports.reading import Question, Role, choice
from app.imports.table import Column, Table

IN_A_DAY = {"days": 1, "hours": 24, "minutes": 24 * 60, "weeks": 1 / 7}
UNITS = [choice(unit.capitalize(), time_unit=unit) for unit in IN_A_DAY]
OLDEST_LIKELY_MEDIAN_DAYS = 100
ONE_DAY = timedelta(days=1)


def days_in(table: Table, column: Column) -> list[float | None]:
    if column.role is Role.DATE or column.mostly(cells.is_date):
        return _from_dates(table, column)
    unit = table.reading.time_unit or headings.time_unit(column.heading)
    if unit is None:
        if (said := headings.time_unit(table.caption)) not in (None, "days"):
            raise Question(
                f'{table.name}: the title speaks of {said}. What is the unit of "{column.label}"?',
                *UNITS,
            )
        ages = [
            float(cells.plain(c).replace(",", ".")) for c in column.values if cells.is_number(c)
        ]
        if ages and median(ages) > OLDEST_LIKELY_MEDIAN_DAYS:
            raise Question(
                f'{table.name}: "{column.label}" runs to {max(ages):g}. What is its unit?',
                *UNITS,
            )
    if unit in (None, "days"):
        return table.parsed(column, cells.day)
    table.findings.note(f'"{column.label}" is in {unit}, and is turned into days.')
    ages_in_unit = table.parsed(column, partial(cells.day, most=limits.MAX_DAY * IN_A_DAY[unit]))
    return [age and round(age / IN_A_DAY[unit], 6) for age in ages_in_unit]


def note_start_dates(table: Table, assays: Sequence[str]) -> None:
    """Each assay's earliest day 0, to offer as its date. Ages do not rest on it."""
    _note_meanings(table, assays)
    column, known = table.one(Role.START_DATE), table.findings.start_dates
    if table.reading.day_zero:
        known.update(dict.fromkeys(assays, table.reading.day_zero))
    elif column:
        with suppress(InputError):
            for assay, start in set(zip(assays, _moments(table, [column])[0], strict=True)):
                if start and (start.year != cells.NO_YEAR or table.reading.year):
                    day = _in_year(start, _year(table, start)).date()
                    known[assay] = min(day, known.get(assay, date.max))


def _note_meanings(table: Table, assays: Sequence[str]) -> None:
    """From a column that says it, or from a heading such as "Days since L4"."""
    if column := table.one(Role.DAY_ZERO):
        said = dict(zip(assays, column.cells, strict=True))
    else:
        time = table.one(Role.DAY) or table.one(Role.START_DATE)
        said = dict.fromkeys(assays, time.heading if time else "")
    for assay, text in said.items():
        if meaning := headings.day_zero_in(text):
            table.findings.day_zeros[assay] = meaning


def _from_dates(table: Table, column: Column) -> list[float | None]:
    start_column, day_zero = table.one(Role.START_DATE), table.reading.day_zero
    if start_column and not day_zero:
        ends, starts = _moments(table, [column, start_column])
    else:
        (ends,) = _moments(table, [column])
        if not day_zero:
            raise _ask_for_day_zero(table, column, ends)
        starts = [datetime.combine(day_zero, time(), UTC)] * len(ends)
    days: dict[tuple[datetime | None, datetime | None], float] = {}
    for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
        if end and (start, end) not in days:
            if start is None:
                raise table.error(row, "the date of day 0 is empty")
            days[start, end] = day = round(_days_between(table, row, start, end), 6)
            if not 0 <= day <= limits.MAX_DAY:
                raise table.error(
                    row,
                    f'{column.label} is "{column.cells[row]}", {abs(day):g} days '
                    f"{'before' if day < 0 else 'after'} day 0",
                )
    return [days.get(pair) for pair in zip(starts, ends, strict=True)]


def _ask_for_day_zero(table: Table, column: Column, ends: Sequence[datetime | None]) -> Question:
    first = min(filter(None, ends), default=None)
    offered = [first.date()] if first and first.year != cells.NO_YEAR else []
    return Question(
        f'{table.name}: "{column.label}" holds dates, so ages need the date of day 0.',
        *(choice(f"The earliest date, {day}, is day 0", day_zero=day) for day in offered),
        takes="day_zero",
    )


def _days_between(table: Table, row: int, start: datetime, end: datetime) -> float:
    if cells.NO_YEAR not in (start.year, end.year):
        return (end - start) / ONE_DAY
    is_next_year = (end.month, end.day) < (start.month, start.day)

    def between(year: int) -> float:
        try:
            return (end.replace(year=year + is_next_year) - start.replace(year=year)) / ONE_DAY
        except ValueError:
            raise table.error(row, f"29 February is not a date around {year}") from None

    if start.year != cells.NO_YEAR or table.reading.year:
        days = between(_year(table, start))
    elif end.year != cells.NO_YEAR:
        days = between(end.year - is_next_year)
    elif (2, 29) in ((start.month, start.day), (end.month, end.day)):
        days = between(cells.NO_YEAR - (is_next_year and end.month == 2))
    else:
        days = between(cells.NO_YEAR + 1)
        if days < 300 and days != between(cells.NO_YEAR - is_next_year):
            raise Question(
                f"{table.at(row)}: the dates have no year and span the end of February. "
                "In which year was day 0?",
                takes="year",
            )
    # With no year, a date shortly before day 0 is a slip and not a life of eleven months.
    return days - 365 if is_next_year and days >= 300 else days


def _year(table: Table, start: datetime) -> int:
    return (table.reading.year or start.year) if start.year == cells.NO_YEAR else start.year


def _in_year(moment: datetime, year: int) -> datetime:
    return moment.replace(year=year, day=1) + (moment.day - 1) * ONE_DAY


def _moments(table: Table, columns: Sequence[Column]) -> list[list[datetime | None]]:
    parse = partial(cells.moment, day_first=_is_day_first(table))
    return [table.parsed(column, parse) for column in columns]


def _is_day_first(table: Table) -> bool:
    if table.reading.date_order:
        return table.reading.date_order == "dmy"
    dated = table.having(Role.DATE, Role.START_DATE, Role.CENSORED_ON)
    texts = (cell for column in dated for cell in column.values if not cells.is_number(cell))
    pairs = {cell: pair for cell in texts if (pair := cells.two_numbers(cell))}
    if any(max(pair) > 12 for pair in pairs.values()):
        return any(first > 12 for first, _ in pairs.values())
    for cell, (first, second) in pairs.items():
        if first != second:
            raise Question(
                f'{table.name}: in a date such as "{cell}", which comes first?',
                choice("The day", date_order="dmy"),
                choice("The month", date_order="mdy"),
            )
    return True

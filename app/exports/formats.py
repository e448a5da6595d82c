"""The raw data in each layout. Every one imports again to the same numbers."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from io import TextIOWrapper
from typing import IO

from app.errors import TooLargeError
from app.exports.raw import Cohort, RawData
from app.imports.headings import guarded
from app.survival.ledger import CensorReason, PlateLedger, Visit

Row = Sequence[str | float | date | None]
Guard = Callable[[str], str]

PLACE = ("assay", "condition", "strain", "treatment", "is_control", "plate", "start_date")
MOST_EXCEL_ROWS = 1_048_576


def count_rows(data: RawData, guard: Guard = guarded) -> Iterator[Row]:
    """A row per visit, quiet ones too, since they say when each death can have happened."""
    yield (
        *(*PLACE, "start", "day", "alive", "dead", "censored"),
        *(f"censored_{reason.replace(' ', '_')}" for reason in CensorReason),
        *("method", "died_after_day", "last_photographed", "assumed_dead", "halted_after_day"),
        "day_0_means",
    )
    for cohort, plate, place in _plates(data, guard):
        for visit in _visits(plate):
            by_reason = Counter[CensorReason]()
            for reason, worms in visit.reasons:
                by_reason[reason] += worms
            yield (
                *(*place, plate.start, visit.day, visit.alive, visit.dead, visit.censored),
                *(by_reason[reason] for reason in CensorReason),
                *(visit.method, visit.died_after_day, visit.lost, visit.assumed_dead),
                *(cohort.halted_after_day, data.day_zero),
            )


def worm_rows(data: RawData, guard: Guard = guarded) -> Iterator[Row]:
    yield (*PLACE, "worm", "day", "status", "reason", "method", "died_after_day", "day_0_means")
    for _, plate, place in _plates(data, guard):
        for worm, (visit, status, reason) in enumerate(_worms(plate), start=1):
            since = visit.died_after_day if status == "dead" else None
            yield (*place, worm, visit.day, status, reason, visit.method, since, data.day_zero)


def prism_rows(data: RawData) -> Iterator[Row]:
    """Prism has no worm that is still alive: it is censored at its last count."""
    yield ("Days elapsed", *(guarded(cohort.name, as_heading=True) for cohort in data.cohorts))
    for at, cohort in enumerate(data.cohorts):
        before, after = [None] * at, [None] * (len(data.cohorts) - at - 1)
        for day, dead, censored in _pooled(cohort):
            for code in [1] * dead + [0] * censored:
                yield (day, *before, code, *after)


def write_oasis(data: RawData, file: IO[bytes]) -> None:
    """Survivors are censored at their last count, so that each block adds up to its [n]."""
    lines = [f"# {' '.join(line.split())}" for line in (data.name, *data.caveats)]
    for cohort in data.cohorts:
        worms = sum(plate.start for plate in cohort.plates)
        lines += ["", f"% {guarded(cohort.name, from_formulas=False)} [{worms}]"]
        lines += ["#days\tdead\tcensored"]
        lines += ["\t".join(str(_whole(number)) for number in row) for row in _pooled(cohort)]
    file.write("".join(f"{line}\n" for line in lines).encode())


def write_csv(rows: Iterable[Row], file: IO[bytes]) -> None:
    text = TextIOWrapper(file, "utf-8", newline="")
    csv.writer(text).writerows(map(_whole, row) for row in rows)
    text.detach()


def write_excel(data: RawData, file: IO[bytes]) -> None:
    from xlsxwriter import Workbook

    guard = lru_cache(None)(lambda name: guarded(name, from_formulas=False))
    about: list[Row] = [("About",), (data.name,), *((caveat,) for caveat in data.caveats)]
    sheets = {"Counts": count_rows(data, guard), "Worms": worm_rows(data, guard), "About": about}
    with Workbook(file, {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        bold = book.add_format({"bold": True})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            for at, row in enumerate(rows):
                if at == MOST_EXCEL_ROWS:
                    raise TooLargeError("This assay has more rows than Excel holds. Export CSV")
                for column, cell in enumerate(row):
                    if not at:
                        sheet.set_column(column, column, max(len(str(cell)) + 2, 12))
                    if isinstance(cell, str) and cell:  # never as a formula or a link
                        sheet.write_string(at, column, cell, None if at else bold)
                    elif isinstance(cell, date):
                        sheet.write_datetime(at, column, cell)
                    elif isinstance(cell, int | float):
                        sheet.write_number(at, column, cell)


@dataclass(frozen=True)
class Format:
    title: str
    summary: str
    media_type: str
    write: Callable[[RawData, IO[bytes]], None]


FORMATS = {
    "raw-data.xlsx": Format(
        "Excel",
        "The counts, the source data per worm, and a sheet that names exclusions and halts.",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        write_excel,
    ),
    "counts.csv": Format(
        "Tidy CSV",
        "A row per plate and day, with reasons for censoring and how each count was made.",
        "text/csv",
        lambda data, file: write_csv(count_rows(data), file),
    ),
    "worms.csv": Format(
        "Source data per worm",
        "A row per worm, for a journal or for R.",
        "text/csv",
        lambda data, file: write_csv(worm_rows(data), file),
    ),
    "oasis.txt": Format(
        "OASIS text", "A block per condition, with its plates pooled.", "text/plain", write_oasis
    ),
    "prism.csv": Format(
        "Prism columns",
        "For a survival table: a row per worm and a column per condition, 1 dead and 0 censored.",
        "text/csv",
        lambda data, file: write_csv(prism_rows(data), file),
    ),
}


def _whole(cell: object) -> object:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def _plates(data: RawData, guard: Guard) -> Iterator[tuple[Cohort, PlateLedger, Row]]:
    for cohort in data.cohorts:
        named = [guard(text) for text in (data.name, cohort.name, cohort.strain, cohort.treatment)]
        for plate in cohort.plates:
            yield (
                cohort,
                plate,
                (*named, int(cohort.is_control), guard(plate.label), data.start_date),
            )


def _visits(plate: PlateLedger) -> list[Visit]:
    return plate.visits or [Visit(0, alive=plate.start)]


def _worms(plate: PlateLedger) -> Iterator[tuple[Visit, str, str]]:
    for visit in _visits(plate):
        for status, worms, reasons in (
            ("dead", visit.dead, visit.dead_by_rule),
            ("censored", visit.censored, visit.reasons),
        ):
            given = [str(reason) for reason, some in reasons for _ in range(some)]
            for reason in [""] * (worms - len(given)) + given:
                yield visit, status, reason
    yield from [(visit, "alive", "")] * plate.alive


def _pooled(cohort: Cohort) -> list[tuple[float, int, int]]:
    dead, censored = Counter[float](), Counter[float]()
    for plate in cohort.plates:
        censored[plate.last_day] += plate.alive
        for visit in plate.visits:
            dead[visit.day] += visit.dead
            censored[visit.day] += visit.censored
    return [(day, dead[day], censored[day]) for day in sorted(censored)]

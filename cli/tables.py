"""The table argument, and the options for reading it, that the commands share."""

import math
import shlex
from collections.abc import Callable, Iterator
from dataclasses import fields
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from app import limits
from app.errors import InputError
from app.imports.reading import Fate, Findings, Layout, Question, Reading, Remark, Role
from app.survival.ledger import ConditionCounts, PlateLedger

Command = Callable[..., Any]

TYPED_ANSWERS = {"day_zero": "YYYY-MM-DD", "year": "YYYY", "worms_per_plate": "N"}


def _pairs(
    name: str, metavar: str, allowed: list[str], summary: str
) -> Callable[[Command], Command]:
    def as_dict(
        _context: click.Context, _option: click.Parameter, given: list[str]
    ) -> dict[str, str]:
        pairs = {key: value.strip() for key, _, value in (one.rpartition("=") for one in given)}
        if not set(pairs.values()) <= set(allowed):
            raise click.BadParameter(f"write {metavar}, ending in one of {', '.join(allowed)}")
        return pairs

    summary = f"{summary}: {', '.join(allowed)}. Can be repeated."
    return click.option(name, metavar=metavar, multiple=True, callback=as_dict, help=summary)


def _one_of(name: str, allowed: str, summary: str) -> Callable[[Command], Command]:
    return click.option(name, type=click.Choice(allowed.split()), help=summary)


OPTIONS = [
    click.argument("table", type=click.Path(exists=True, dir_okay=False, path_type=Path)),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet, or '*' for all."),
    click.option("--header-line", type=click.IntRange(0), help="The header's line; 0 for none."),
    _one_of("--layout", " ".join(Layout), "The shape of the table."),
    _pairs("--column", "HEADING=ROLE", list(Role), "What a column holds"),
    _pairs("--status", "VALUE=FATE", list(get_args(Fate)), "What a worm's status means"),
    _one_of("--cells", "alive dead", "What a column per plate, condition or day counts."),
    _one_of("--losses", "new running", "Whether dead and censored are new or running totals."),
    _one_of("--censoring", "new running", "The same for the censored alone."),
    _one_of("--unexplained", "censored", "What a fall in live worms beyond the dead is."),
    _one_of("--sums", "skip keep", "What to do with a plate or column that totals others."),
    _one_of("--numbered", "plates conditions", "What columns such as Line 1 and Line 2 are."),
    _one_of("--reasons", "within extra", "Whether columns such as bagged are part of censored."),
    _one_of("--empty-names", "above keep", "Whether an empty name repeats the one above."),
    _one_of("--time-unit", "days hours minutes weeks", "The unit of ages."),
    _one_of("--date-order", "dmy mdy", "Whether the day or the month comes first."),
    click.option("--year", type=int, help="The year of day 0, for dates that give none."),
    click.option(
        "--day-zero", type=click.DateTime(["%Y-%m-%d"]), metavar="YYYY-MM-DD", help="Its date."
    ),
    click.option("--worms-per-plate", type=int, help="The start, if only losses are listed."),
    _one_of("--survivors", "alive censored", "What worms left at a plate's last count are."),
    click.option(
        "--confirm-rises",
        is_flag=True,
        help="Take a live count that rises by more than two, or falls steeply, as true.",
    ),
]


def read_limited(path: Path) -> bytes:
    """One byte past the limit is enough for the reader to refuse the file."""
    with path.open("rb") as file:
        return file.read(limits.MAX_LOCAL_TABLE_BYTES + 1)


def reading_options(command: Command) -> Command:
    """Adds TABLE and the options for reading it. The command gets the `findings`."""

    @wraps(command)
    def with_findings(table: Path, **options: Any) -> Any:
        from app.imports.grid import LOCAL
        from app.imports.reader import read_table

        given = {field.name: options.pop(field.name) for field in fields(Reading)}
        given["layout"] = given["layout"] and Layout(given["layout"])
        given["column"] = {heading: Role(role) for heading, role in given["column"].items()}
        given["day_zero"] = given["day_zero"] and datetime.date(given["day_zero"])
        try:
            findings = read_table(read_limited(table), table.name, Reading(**given), bounds=LOCAL)
        except Question as question:
            raise InputError(with_options(question.remark)) from None
        return command(findings=findings, **options)

    for option in reversed(OPTIONS):
        with_findings = option(with_findings)  # type: ignore[assignment]
    return with_findings


def table_options(command: Command) -> Command:
    """The same, for a command that wants only the `conditions`."""

    @wraps(command)
    def with_conditions(findings: Findings, **options: Any) -> None:
        command(conditions=findings.conditions, **options)
        # Only afterwards, so that an error is the only line.
        for remark in findings.remarks:
            click.echo(as_line(remark), err=True)

    return reading_options(with_conditions)


def as_line(remark: Remark) -> str:
    line = f"{'Check' if remark.is_warning else 'Note'}: {with_options(remark)}"
    return "".join(filter(str.isprintable, line))


def with_options(remark: Remark) -> str:
    ways = []
    for one in remark.choices:
        words = list(_options(one.changes))
        ways.append(shlex.join(words) + ("" if one.label in words else f" ({one.label})"))
    if remark.takes:
        ways.append(f"--{remark.takes.replace('_', '-')} {TYPED_ANSWERS[remark.takes]}")
    return f"{remark.text} Pass {' or '.join(ways)}" if ways else remark.text


def _options(changes: dict[str, Any]) -> Iterator[str]:
    for field, value in changes.items():
        values = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else [value]
        for one in values:
            yield from (f"--{field.replace('_', '-')}", str(one))


def settled(condition: ConditionCounts, as_of: float = math.inf) -> list[PlateLedger]:
    """The plates as known on `as_of`. Nobody can be asked here, so a doubtful count is an error."""
    days = (count.day for plate in condition.plates for count in plate.counts)
    last_day = max((day for day in days if day <= as_of), default=None)
    if last_day is None:
        return []
    ledgers = [plate.with_quiet_days({last_day}).ledger(as_of) for plate in condition.plates]
    for ledger in ledgers:
        for doubt in ledger.doubts:
            place = ", ".join(filter(None, [condition.assay, condition.name]))
            advice = " or pass --confirm-rises" if doubt.confirmable else ""
            raise InputError(
                f"{place}, plate {ledger.label}, day {doubt.day:g}: {doubt.reason}. "
                f"Correct the table{advice}"
            )
    return [ledger for ledger in ledgers if ledger.visits]

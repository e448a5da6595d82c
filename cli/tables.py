"""The table argument that `stats`, `forecast` and `backtest` share."""

import math
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from app import limits
from app.errors import InputError
from app.survival.ledger import ConditionCounts, PlateLedger

table_argument = click.argument(
    "table", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
confirm_rises_option = click.option(
    "--confirm-rises",
    is_flag=True,
    help="Take a live count that rises by more than two, or falls steeply, as true.",
)


def read_limited(path: Path) -> bytes:
    """One byte past the limit is enough for the reader to refuse the file."""
    with path.open("rb") as file:
        return file.read(limits.MAX_TABLE_BYTES + 1)


def load_conditions(path: Path, confirm_rises: bool) -> list[ConditionCounts]:
    from app.imports.plain import read_plain_table

    return read_plain_table(read_limited(path), path.name, confirm_rises=confirm_rises)


def table_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds TABLE and the options for reading it. The command gets the table as `conditions`."""

    @wraps(command)
    def with_conditions(table: Path, confirm_rises: bool, **others: Any) -> Any:
        return command(conditions=load_conditions(table, confirm_rises), **others)

    return table_argument(confirm_rises_option(with_conditions))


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

"""Telling a replica set, which scores fresh worms each day, from the counts of a cohort."""

from collections.abc import Sequence
from itertools import pairwise

from app.errors import InputError
from app.imports.reading import Role
from app.imports.table import Table
from app.imports.tallies import Rows, gone
from app.survival.ledger import LARGEST_UNASKED_RISE, Count

FEWEST_WELLS = 6


def refuse_replica_set(
    table: Table, rows: Rows, counts: Sequence[Count], sizes: Sequence[int | None]
) -> None:
    if not table.one(Role.DEAD) or not table.one(Role.ALIVE, Role.START):
        return
    seen = [
        size if count.alive is None else count.alive + gone(count)
        for count, size in zip(counts, sizes, strict=True)
    ]
    if all(worms in (None, gone(count)) for worms, count in zip(seen, counts, strict=True)):
        return  # the total is only that of the day's losses
    if len(rows) == len(counts):  # no plate is looked at twice
        is_replica = len({count.day for count in counts}) >= FEWEST_WELLS
    else:
        is_replica = _jumps_about(rows, seen) and not _dwindles(counts, seen)
    if is_replica:
        raise InputError(
            f"{table.name} is a replica set: each day scores a different well, so it does not "
            "follow a cohort of worms, and Kaplan-Meier curves do not apply to it"
        )


def _jumps_about(rows: Rows, seen: Sequence[int | None]) -> bool:
    runs = ([n for row in found if (n := seen[row]) is not None] for found in rows.values())
    steps = [later - earlier for run in runs for earlier, later in pairwise(run)]
    rises = sum(step > LARGEST_UNASKED_RISE for step in steps)
    falls = sum(-step > LARGEST_UNASKED_RISE for step in steps)
    return min(rises, falls) >= max(FEWEST_WELLS, len(steps) / 8) and len(set(seen)) > FEWEST_WELLS


def _dwindles(counts: Sequence[Count], seen: Sequence[int | None]) -> bool:
    """Plates that were merely left unnamed also jump about, but their late rows hold few worms."""
    by_day = sorted((count.day, worms) for count, worms in zip(counts, seen, strict=True) if worms)
    third = len(by_day) // 3
    early, late = (sum(worms for _, worms in part) for part in (by_day[:third], by_day[-third:]))
    return 2 * late <= early

"""Deaths and censored worms that are written as running totals."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from app.imports import headings
from app.imports.mapping import is_plain
from app.imports.reading import Question, Role, choice
from app.imports.table import Table
from app.imports.tallies import Rows, as_reasons, first_misfit, gone
from app.survival.ledger import Count, Reasons
from app.wording import list_some, plural

MOST_RISING_NEW_DEATHS = 4
ARE_RUNNING = choice("The losses are running totals", losses="running")
ARE_NEW = choice("The losses are new each day", losses="new")


def are_running(table: Table, rows: Rows, counts: Sequence[Count]) -> bool:
    dead = table.one(Role.DEAD)
    if table.reading.losses or dead is None:
        return table.reading.losses == "running"
    if headings.is_running_total(dead.heading):
        return True
    plates = ([counts[row] for row in found] for found in rows.values())
    if table.one(Role.ALIVE):
        fit_as_new = not any(first_misfit(found, counts) for found in rows.values())
        return not fit_as_new and all(map(_has_one_sum, plates))
    runs = [[count.dead for count in plate if count.dead is not None] for plate in plates]
    steps = [later - earlier for run in runs for earlier, later in pairwise(run)]
    rises, falls = sum(step > 0 for step in steps), sum(step < 0 for step in steps)
    if rises < 2 or 8 * falls > rises:
        return False
    doubt = f'"{dead.label}" hardly ever falls.'
    # The plain table's deaths are new by definition, so it takes more to doubt them.
    if all(len(set(run)) <= MOST_RISING_NEW_DEATHS for run in runs) and is_plain(table):
        table.findings.warn(f"{doubt} It is taken as each day's new deaths.", ARE_RUNNING)
        return False
    raise Question(f"{table.name}: {doubt} What does it count?", ARE_RUNNING, ARE_NEW)


def _has_one_sum(plate: Sequence[Count]) -> bool:
    sums = {c.alive + gone(c) for c in plate if c.alive is not None and c.dead is not None}
    return len(sums) <= 1


def make_new(table: Table, rows: Rows, counts: list[Count]) -> None:
    """Turns the totals in `counts` into each day's losses."""
    table.findings.note("The dead and the censored are running totals.", ARE_NEW)
    fallen = set()
    for found in rows.values():
        totals = [counts[row] for row in found]
        dead = _carried([count.dead for count in totals])
        censored = _carried([count.censored for count in totals])
        fallen |= {table.lines[found[at]] for at in (*_falls(dead), *_falls(censored))}
        new_dead, new_censored = _increments(dead), _increments(censored)
        new_by_reason = {
            reason: _increments([dict(count.reasons).get(reason, 0) for count in totals])
            for reason in {reason for count in totals for reason, _ in count.reasons}
        }
        start, lost = None, 0
        for at, (row, count) in enumerate(zip(found, totals, strict=True)):
            if count.alive is not None:
                worms = count.alive + dead[at] + censored[at]
                if start not in (None, worms):
                    cause = f"alive, dead and censored make {worms}, but the plate had {start}"
                    raise table.error(row, cause)
                start = worms
            lost += new_dead[at] + new_censored[at]
            reasons = as_reasons((why, new[at]) for why, new in new_by_reason.items())
            counts[row] = replace(
                count,
                alive=None if start is None else max(start - lost, 0),
                dead=new_dead[at],
                censored=new_censored[at],
                reasons=_at_most(reasons, new_censored[at]),
            )
    if lines := list_some([str(line) for line in sorted(fallen)]):
        table.findings.warn(
            f"A running total falls on {plural(len(fallen), 'row')} (line {lines}). The later, "
            "lower total is taken as a correction of the days before."
        )


def _carried(totals: Sequence[int | None]) -> list[int]:
    last = 0
    return [last := last if total is None else total for total in totals]


def _falls(totals: Sequence[int]) -> list[int]:
    return [at for at in range(1, len(totals)) if totals[at] < totals[at - 1]]


def _increments(totals: Sequence[int]) -> list[int]:
    corrected = list(accumulate(reversed(totals), min))[::-1]
    return [later - earlier for earlier, later in pairwise([0, *corrected])]


def _at_most(reasons: Reasons, worms: int) -> Reasons:
    kept = []
    for reason, some in reasons:
        kept.append((reason, min(some, worms)))
        worms -= kept[-1][1]
    return as_reasons(kept)

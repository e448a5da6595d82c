"""Deaths and censored worms that are written as running totals. Each column is judged alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, product

from app.imports import headings
from app.imports.mapping import is_plain
from app.imports.reading import Question, Role, choice
from app.imports.table import Column, Table
from app.imports.tallies import Rows, as_reasons, first_misfit
from app.survival.ledger import Count, Reasons
from app.wording import list_some, plural

MOST_RISING_NEW_LOSSES = 4
ARE_RUNNING = choice("The losses are running totals", losses="running")
ARE_NEW = choice("The losses are new each day", losses="new")
CENSORED_RUNNING = choice("All the worms censored so far", censoring="running")
CENSORED_NEW = choice("The worms censored that day", censoring="new")


@dataclass(frozen=True)
class Shape:
    """What a column does from one visit to the next, once it is above zero."""

    rises: int
    holds: int  # steps on which it does not fall
    falls: int
    most_levels: int  # different numbers on one plate

    @property
    def may_be_running(self) -> bool:
        return 4 * self.falls <= self.holds


def _shape(table: Table, rows: Rows, column: Column, *, blank_is_zero: bool = False) -> Shape:
    rises = holds = falls = most_levels = 0
    worms = table.worms(column)
    for found in rows.values() if any(worms) else ():
        run = [worms[row] or 0 for row in found if blank_is_zero or worms[row] is not None]
        most_levels = max(most_levels, len(set(run)))
        for earlier, later in pairwise(run):
            rises += later > earlier
            holds += later >= earlier > 0
            falls += later < earlier
    return Shape(rises, holds, falls, most_levels)


def running_columns(table: Table, rows: Rows, counts: Sequence[Count]) -> list[Column]:
    dead, censored = table.having(Role.DEAD), table.having(Role.CENSORED)
    reading = table.reading
    if dead and table.one(Role.ALIVE) and not (reading.losses or reading.censoring):
        if not any(first_misfit(found, counts) for found in rows.values()):
            return []
        for kinds in list(product((True, False), repeat=2))[:-1]:
            if all(_has_one_sum([counts[row] for row in found], *kinds) for found in rows.values()):
                return dead * kinds[0] + censored * kinds[1]
        return [one for one in (*dead, *censored) if headings.is_running_total(one.heading)]
    found = [one for one in dead if _are_deaths_running(table, rows, one)]
    totals = [one for one in censored if headings.is_a_total(one.heading) and not reading.censoring]
    if any(_sums_new_reasons(table, rows, total) for total in totals):
        return found
    return found + [one for one in censored if _is_running(table, rows, counts, one, found)]


def _has_one_sum(plate: Sequence[Count], dead_running: bool, censored_running: bool) -> bool:
    dead, censored = (
        _carried(run) if is_running else list(accumulate(worms or 0 for worms in run))
        for run, is_running in (
            ([count.dead for count in plate], dead_running),
            ([count.censored for count in plate], censored_running),
        )
    )
    whole = zip(plate, dead, censored, strict=True)
    return len({c.alive + died + lost for c, died, lost in whole if c.alive is not None}) <= 1


def _are_deaths_running(table: Table, rows: Rows, dead: Column) -> bool:
    if table.reading.losses == "new":
        return False
    if headings.is_running_total(dead.heading):
        return True
    shape = _shape(table, rows, dead)
    if table.reading.losses:  # which may be meant for the censored alone
        others = (_shape(table, rows, one) for one in table.having(Role.CENSORED))
        return shape.may_be_running or not any(one.holds and not one.falls for one in others)
    is_total = headings.is_a_total(dead.heading) and shape.holds and shape.may_be_running
    if not is_total and (shape.rises < 2 or 8 * shape.falls > shape.rises):
        return False
    doubt = f'"{dead.label}" hardly ever falls.'
    # The plain table's losses are new by definition, so it takes more to doubt them.
    if shape.most_levels <= MOST_RISING_NEW_LOSSES and not is_total and is_plain(table):
        table.findings.warn(f"{doubt} It is taken as each day's new deaths.", ARE_RUNNING)
        return False
    raise Question(f"{table.name}: {doubt} What does it count?", ARE_RUNNING, ARE_NEW)


def _is_running(
    table: Table, rows: Rows, counts: Sequence[Count], censored: Column, running: Sequence[Column]
) -> bool:
    """`running` holds the column of deaths, if that is a running total."""
    reading, dead = table.reading, table.one(Role.DEAD)
    if reading.censoring:
        return reading.censoring == "running"
    if headings.is_running_total(censored.heading):
        return reading.losses != "new" or bool(dead and not headings.is_running_total(dead.heading))
    if reading.losses == "new":
        return False
    is_total = headings.is_a_total(censored.heading)
    is_expected = bool(running or reading.losses or is_total)
    shape = _shape(table, rows, censored, blank_is_zero=not is_expected)
    if not shape.may_be_running:
        shape = _shape(table, rows, censored)  # a total may be written only when it changes
        if shape.falls or shape.rises < shape.holds or shape.most_levels < MOST_RISING_NEW_LOSSES:
            return False
    if reading.losses or not shape.holds:
        return bool(running or reading.losses)
    if is_total and (running or shape.holds > 2):
        return True
    if not dead and _outruns_the_living(rows, counts) and shape.holds > 2:
        return True
    if not is_expected and (shape.holds < 2 or 8 * shape.falls > shape.holds):
        return False
    doubt = f'"{censored.label}" hardly ever falls.'
    is_slight = shape.holds < MOST_RISING_NEW_LOSSES or shape.most_levels < 2
    if is_slight and not is_expected and is_plain(table):
        table.findings.warn(f"{doubt} It is taken as each day's new losses.", CENSORED_RUNNING)
        return False
    raise Question(f"{table.name}: {doubt} What does it count?", CENSORED_RUNNING, CENSORED_NEW)


def _sums_new_reasons(table: Table, rows: Rows, total: Column) -> bool:
    parts = [column for column in table.having(Role.CENSORED) if column is not total]
    each_row = zip(*map(table.worms, (total, *parts)), strict=True)
    adds_up = all((whole or 0) == sum(filter(None, some)) for whole, *some in each_row)
    return adds_up and any(_shape(table, rows, one, blank_is_zero=True).falls for one in parts)


def _outruns_the_living(rows: Rows, counts: Sequence[Count]) -> bool:
    """Whether, more than once, more worms are censored than the live count falls by."""
    steps = (step for found in rows.values() for step in pairwise(counts[row] for row in found))
    return (
        sum(
            0 <= before.alive - after.alive < (after.censored or 0)
            for before, after in steps
            if before.alive is not None and after.alive is not None
        )
        > 1
    )


def all_running(table: Table, rows: Rows, running: Sequence[Column]) -> Table:
    """Adds up the columns of new losses too, so that all can be turned back alike."""
    new = [one for one in table.having(Role.DEAD, Role.CENSORED) if one not in running]
    labels = list_some([f'"{column.label}"' for column in running])
    are_new = choice(ARE_NEW.label, losses="new", censoring="new")
    table.findings.note(f"The numbers under {labels} are running totals.", are_new)
    summed = {}
    for column in new:
        worms, cells = table.worms(column), list(column.cells)
        for found in rows.values():
            for row, total in zip(found, accumulate(worms[at] or 0 for at in found), strict=True):
                cells[row] = str(total)
        summed[column] = replace(column, cells=cells)
    return replace(table, columns=[summed.get(column, column) for column in table.columns])


def make_new(table: Table, rows: Rows, counts: list[Count]) -> None:
    """Turns the totals in `counts` into each day's losses."""
    fallen, has_dead = set(), table.one(Role.DEAD) is not None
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
            if has_dead and count.alive is not None:
                worms = count.alive + dead[at] + censored[at]
                if start not in (None, worms):
                    cause = f"alive, dead and censored make {worms}, but the plate had {start}"
                    raise table.error(row, cause)
                start = worms
            lost += new_dead[at] + new_censored[at]
            reasons = as_reasons((why, new[at]) for why, new in new_by_reason.items())
            counts[row] = replace(
                count,
                alive=count.alive if start is None else max(start - lost, 0),
                dead=new_dead[at] if has_dead else None,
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

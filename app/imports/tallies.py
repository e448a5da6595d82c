"""Small sums over the counts of a table's rows."""

from collections import Counter
from collections.abc import Iterable, Sequence

from app.imports.places import Place
from app.survival.ledger import CensorReason, Count, PlateCounts, Reasons

Rows = dict[Place, list[int]]  # each plate's rows, in order of day


def gone(count: Count) -> int:
    return (count.dead or 0) + (count.censored or 0)


def losses_by_day(plates: Iterable[PlateCounts]) -> Counter[float]:
    """The worms last seen on each day, survivors included."""
    lost: Counter[float] = Counter()
    for plate in plates:
        alive = plate.start
        for count in plate.counts:
            left = alive - gone(count) if count.alive is None else count.alive
            if left < alive:
                lost[count.day] += alive - left
            alive = left
        lost[plate.counts[-1].day] += alive
    return lost


def as_reasons(worms: Iterable[tuple[CensorReason | None, int | None]]) -> Reasons:
    total: dict[CensorReason, int] = {}
    for reason, some in worms:
        if reason and some:
            total[reason] = total.get(reason, 0) + some
    return tuple(sorted(total.items()))


def first_misfit(found: Sequence[int], counts: Sequence[Count]) -> tuple[int, int] | None:
    """The first row whose numbers do not follow from the worms alive before, and those worms."""
    alive = None
    for row in found:
        count = counts[row]
        if alive is None:
            alive = count.alive
            continue
        left = alive - gone(count)
        is_found_again = left == alive and (count.alive or 0) > alive
        if count.dead is not None and count.alive not in (None, left) and not is_found_again:
            return row, alive
        alive = left if count.alive is None else count.alive
    return None

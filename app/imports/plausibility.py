"""What can be read, but is unlikely to be true."""

import re
from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise
from statistics import median

from app.imports.reading import Findings, choice
from app.imports.tallies import losses_by_day
from app.survival.ledger import ConditionCounts, PlateCounts
from app.wording import list_some, plural

MOST_STRAGGLERS = 3
STRAGGLER_AGE_RATIO = 2
FEWEST_TO_JUDGE = 10  # worms


def flag_implausible(findings: Findings) -> None:
    conditions = findings.conditions
    checks: list[tuple[str, Callable[[ConditionCounts], str | None]]] = [
        ("Far older than all the rest", stragglers),
        ("More than half censored", _mostly_censored),
        ("Dead on day 0", _dead_at_the_start),
    ]
    for what, check in checks:
        if found := [f"{_title(one)} ({how})" for one in conditions if (how := check(one))]:
            findings.warn(f"{what}: {list_some(found)}.")
    for what, key in (
        ("Names that differ only in punctuation", _bare_name),
        ("The very same counts", _counts),
    ):
        alike = defaultdict(list)
        for condition in conditions:
            alike[condition.assay, key(condition)].append(condition)
        if found := [
            " = ".join(map(_title, same)) for (_, k), same in alike.items() if k and same[1:]
        ]:
            findings.warn(f"{what}: {list_some(found)}.")
    sizes = [sum(plate.start for plate in one.plates) for one in conditions]
    few = [
        _title(one) for one, size in zip(conditions, sizes, strict=True) if size <= MOST_STRAGGLERS
    ]
    if few and median(sizes) >= 2 * FEWEST_TO_JUDGE:
        findings.warn(f"So few worms that the name may be mistyped: {list_some(few)}.")
    _flag_abandoned(findings)


def _title(condition: ConditionCounts) -> str:
    return ", ".join(filter(None, [condition.assay, condition.name]))


def stragglers(condition: ConditionCounts) -> str | None:
    lost = losses_by_day(condition.plates)
    days, worms = sorted(+lost, reverse=True), 0
    for day, before in pairwise(days):
        worms += lost[day]
        if worms > MOST_STRAGGLERS or lost.total() - worms < FEWEST_TO_JUDGE:
            break
        if day >= STRAGGLER_AGE_RATIO * before > 0:
            return f"{plural(worms, 'worm')} on day {day:g} or later, the rest by day {before:g}"
    return None


def _mostly_censored(condition: ConditionCounts) -> str | None:
    start = sum(plate.start for plate in condition.plates)
    censored = sum(count.censored or 0 for plate in condition.plates for count in plate.counts)
    return f"{censored} of {start}" if 2 * censored > start >= FEWEST_TO_JUDGE else None


def _dead_at_the_start(condition: ConditionCounts) -> str | None:
    dead = sum(plate.counts[0].dead or 0 for plate in condition.plates if not plate.counts[0].day)
    return plural(dead, "worm") if dead else None


def _bare_name(condition: ConditionCounts) -> object:
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)|[.,;:]$", "", condition.name.casefold())


def _counts(condition: ConditionCounts) -> object:
    counts = tuple(count for plate in condition.plates for count in plate.counts if count.dead)
    return counts if len(counts) >= 5 else None


def _flag_abandoned(findings: Findings) -> None:
    """Plates that stop with worms alive, while others of their assay are followed to the end."""
    last_days: dict[str, float] = defaultdict(float)
    for condition in findings.conditions:
        ends = (plate.counts[-1].day for plate in condition.plates if not _left(plate))
        last_days[condition.assay] = max([last_days[condition.assay], *ends])
    early = [
        _title(condition) + (f" plate {plate.label}" if condition.plates_named else "")
        for condition in findings.conditions
        for plate in condition.plates
        if _left(plate) and plate.counts[-1].day < last_days[condition.assay]
    ]
    if early:
        findings.note(
            f"Counting stops early, with worms alive, on {list_some(early)}. Statistics "
            "censor them on their last day, and the plates stay open for counts.",
            choice("Close them: censor all survivors", survivors="censored"),
        )


def _left(plate: PlateCounts) -> bool:
    return bool(plate.counts[-1].alive)

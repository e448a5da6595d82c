"""The days on which an assay's plates are to be scored."""

import re
from collections.abc import Iterable
from itertools import pairwise
from statistics import median_low

from sqlalchemy import ColumnElement, and_, func

from app import limits
from app.assays.models import Assay, Condition, Plate
from app.db import today

VISITS_THAT_SET_THE_PACE = 6
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


IS_RUNNING = and_(Plate.alive > 0, Condition.halted_after_day.is_(None))


def is_due() -> ColumnElement[bool]:
    return and_(IS_RUNNING, func.coalesce(Plate.due_on, Assay.start_date) <= today())


def is_scoring_day(assay: Assay, day: int) -> bool:
    return day in assay.scoring_days or assay.date_of(day).weekday() in assay.scoring_weekdays


def next_visit_day(assay: Assay, counted_days: Iterable[float]) -> int:
    """The assay's next scoring day or, where it sets none, the plate's usual gap later."""
    recent = sorted(set(map(int, counted_days)))[-VISITS_THAT_SET_THE_PACE:]
    last = recent[-1] if recent else -1
    planned = [day for day in assay.scoring_days if day > last]
    planned += [day for day in range(last + 1, last + 8) if is_scoring_day(assay, day)]
    gaps = [later - earlier for earlier, later in pairwise(recent)]
    return min(planned, default=last + median_low(gaps or [1]))


def read_days(text: str) -> set[int]:
    """As in "1, 3, 10-30/2": days 1 and 3, then every second day from 10 to 30."""
    days: set[int] = set()
    for part in re.sub(r"\s*([-–/])\s*", r"\1", re.sub("[,;]", " ", text)).split():
        found = re.fullmatch(r"([0-9]{1,4})(?:[-–]([0-9]{1,4})(?:/([1-9][0-9]?))?)?", part)
        if not found or not int(found[1]) <= int(found[2] or found[1]) <= limits.MAX_DAY:
            raise ValueError(
                f'"{part[:20]}" is not a day up to {limits.MAX_DAY}, or a rising range'
            )
        days.update(range(int(found[1]), int(found[2] or found[1]) + 1, int(found[3] or 1)))
    return days


def write_days(days: Iterable[int]) -> str:
    """The text that `read_days` reads, with even runs of four or more as ranges."""
    rest, parts = sorted(days), []
    while rest:
        run = 1
        while run < len(rest) and rest[run] - rest[run - 1] == rest[1] - rest[0] < 100:
            run += 1
        if run < 4:
            run, part = 1, str(rest[0])
        else:
            part = f"{rest[0]}-{rest[run - 1]}/{rest[1] - rest[0]}".removesuffix("/1")
        parts.append(part)
        rest = rest[run:]
    return ", ".join(parts)

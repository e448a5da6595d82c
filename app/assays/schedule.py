"""The days on which an assay's plates are to be scored."""

from collections.abc import Iterable
from itertools import pairwise
from statistics import median_low

from app.assays.models import Assay

VISITS_THAT_SET_THE_PACE = 6
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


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

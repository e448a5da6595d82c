"""The observed numbers that a condition, or a pair of them, is reported by."""

from collections.abc import Sequence
from dataclasses import dataclass

from app.survival.estimates import LifeTable, life_table, logrank, median, restricted_mean
from app.survival.ledger import PlateLedger

ASSUMED_DEAD_NOTE = "Where only live counts were given, every loss was counted as a death."


@dataclass(frozen=True)
class Summary:
    """`censored` includes the `alive`, so that n = dead + censored."""

    n: int
    dead: int
    censored: int
    alive: int
    assumed_dead: int  # deaths known only from a fall in a live count
    mean: float  # restricted to `mean_up_to_day`
    mean_se: float
    mean_up_to_day: float
    median: float | None


@dataclass(frozen=True)
class Comparison:
    """Both means end on `common_day`: cut at their own last days, a gain can read as a loss."""

    logrank_chi2: float | None
    logrank_p: float | None
    common_day: float
    mean_a: float
    mean_b: float


@dataclass(frozen=True)
class Observed:
    table: LifeTable
    summary: Summary

    @property
    def is_complete(self) -> bool:
        """Whether the curve reaches zero, so that its mean is the whole mean."""
        return bool(self.table.survival.min(initial=1) == 0)


def observe(plates: Sequence[PlateLedger]) -> Observed:
    table = life_table(plates)
    dead = round(float(table.dead.sum()))
    mean, mean_se = restricted_mean(table)
    summary = Summary(
        n=table.worms,
        dead=dead,
        censored=table.worms - dead,
        alive=sum(plate.alive for plate in plates),
        assumed_dead=sum(visit.assumed_dead for plate in plates for visit in plate.visits),
        mean=mean,
        mean_se=mean_se,
        mean_up_to_day=float(table.days.max(initial=0)),
        median=median(table),
    )
    return Observed(table, summary)


def compare(a: Observed, b: Observed) -> Comparison:
    """Up to the first day on which a curve ends above zero, or else to the last death."""
    open_ends = [arm.summary.mean_up_to_day for arm in (a, b) if not arm.is_complete]
    day = min(open_ends, default=max(a.summary.mean_up_to_day, b.summary.mean_up_to_day))
    chi2, p = logrank(a.table, b.table) or (None, None)
    return Comparison(
        chi2, p, day, restricted_mean(a.table, day)[0], restricted_mean(b.table, day)[0]
    )

"""The observed numbers that a condition, or a pair of them, is reported by."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from app.survival.estimates import (
    Z_95,
    LifeTable,
    life_table,
    median,
    pool,
    restricted_mean,
)
from app.survival.ledger import PlateLedger
from app.survival.looks import Looks, looks_at
from app.survival.rank_tests import excess
from app.survival.schedules import dated_alike, on_shared_intervals

ASSUMED_DEAD_NOTE = "Where only live counts were given, every loss was counted as a death."
ON_INTERVALS = "on shared intervals"

# A finished condition whose last worm or two were censored has not been cut short.
MOST_STRAGGLERS = 2
MOST_SURVIVAL_OF_STRAGGLERS = 0.05
LEAST_SHARE_OF_DEATHS_BY_A_COMMON_DAY = 0.25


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

    logrank_chi2: float | None  # on the days as recorded
    logrank_p: float | None
    test: str  # the name of the test to show
    p: float | None
    on_intervals: bool  # method or schedule differ, which `p`, the means and the change allow for
    cut_short: bool  # one of the two was halted or is still running
    common_day: float
    mean_a: float
    mean_b: float
    change_percent: float | None  # of b's mean from a's, with its 95% interval
    change_lower: float | None
    change_upper: float | None


@dataclass(frozen=True)
class Observed:
    table: LifeTable
    summary: Summary  # always of the days as recorded
    plates: Sequence[PlateLedger]
    cut_short: bool  # halted or still running, so that its oldest ages are not known
    regrouped: list[LifeTable] | None = None  # by plate, where `table` is on shared intervals
    _plate_means: dict[float, list[float]] = field(default_factory=dict, init=False)

    @property
    def is_complete(self) -> bool:
        """Whether the curve reaches zero, so that its mean is the whole mean."""
        return bool(self.table.survival.min(initial=1) == 0)

    @cached_property
    def by_plate(self) -> list[LifeTable]:
        return self.regrouped or [life_table([plate]) for plate in self.plates]

    @cached_property
    def looks(self) -> Looks:
        return looks_at(self.plates)

    def mean_up_to(self, day: float) -> tuple[float, float]:
        """With its standard error. A straggler's share of the curve ends on its last day."""
        return restricted_mean(self.table, min(day, self.table.last_day))

    def plate_means_up_to(self, day: float) -> list[float]:
        day = min(day, self.table.last_day)
        if day not in self._plate_means:
            means = (_plate_mean(plate, self.table, day) for plate in self.by_plate)
            self._plate_means[day] = [mean for mean in means if mean]
        return self._plate_means[day]


def _plate_mean(plate: LifeTable, condition: LifeTable, up_to_day: float) -> float | None:
    """A plate whose counting ended first goes on at its condition's death rate.

    One that was lost with most of its worms and of its condition's deaths to come says too little.
    """
    end = min(plate.last_day, up_to_day)
    mean, left = restricted_mean(plate, end)[0], plate.survival_after(end)
    if end == up_to_day or not left:
        return mean
    condition_left = condition.survival_after(end)
    if not end or (left > 0.5 and condition_left > (1 + condition.survival_after(up_to_day)) / 2):
        return None
    to_come = restricted_mean(condition, up_to_day)[0] - restricted_mean(condition, end)[0]
    return mean + left / condition_left * to_come


def observe(plates: Sequence[PlateLedger], *, halted: bool = False) -> Observed:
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
        mean_up_to_day=table.last_day,
        median=median(table),
    )
    return Observed(table, summary, plates, summary.alive > 0 or _stops_early(table, halted))


def _stops_early(table: LifeTable, halted: bool) -> bool:
    """A table does not say that it was halted, but ends with its survivors censored."""
    left = table.survival.min(initial=1)
    outlived_the_deaths = table.censored[table.survival == left].sum()
    stragglers = outlived_the_deaths <= MOST_STRAGGLERS and left <= MOST_SURVIVAL_OF_STRAGGLERS
    return bool(left > 0 and (halted or not stragglers))


def common_day(arms: Sequence[Observed]) -> float:
    """The first day on which a curve was cut short, or else the last death."""
    open_ends = [arm.table.last_day for arm in arms if arm.cut_short and not arm.is_complete]
    return min(open_ends, default=max(arm.table.last_day for arm in arms))


def ended_early(arms: Sequence[Observed]) -> list[bool]:
    """Which were cut short too soon to set the day for the two or more that went on."""
    ends = [
        arm.table.last_day if arm.cut_short and not arm.is_complete else math.inf for arm in arms
    ]
    too_soon = -math.inf
    for day in sorted(set(ends)):
        rest = [arm.table for arm in arms if arm.table.last_day > day]
        if len(rest) < 2:
            break
        later = pool(rest)
        if later.dead_by(day) >= LEAST_SHARE_OF_DEATHS_BY_A_COMMON_DAY * later.dead.sum():
            break
        too_soon = day
    return [end <= too_soon for end in ends]


def comparable(arms: Sequence[Observed]) -> list[Observed]:
    """As they are, or on shared intervals if any differs from the first in method or schedule."""
    first, *others = arms
    if not all(arm.plates for arm in arms) or all(
        dated_alike(first.looks, other.looks) for other in others
    ):
        return list(arms)
    return regroup(arms)


def regroup(arms: Sequence[Observed]) -> list[Observed]:
    tables = on_shared_intervals([arm.looks for arm in arms])
    return [
        replace(arm, table=pool(by_plate), regrouped=by_plate)
        for arm, by_plate in zip(arms, tables, strict=True)
    ]


@dataclass(frozen=True)
class Change:
    """The log of a ratio of means, and its standard error."""

    log_ratio: float
    se: float

    def percent(self, reach: float = Z_95) -> tuple[float, float, float]:
        """The estimate, then the ends of its interval."""
        estimate, lower, upper = (
            100 * math.expm1(self.log_ratio + side * reach * self.se) for side in (0, -1, 1)
        )
        return estimate, lower, upper


class Pair:
    """Two conditions of one trial. `a` and `b` are on shared intervals where they need to be."""

    def __init__(self, a: Observed, b: Observed) -> None:
        self.as_recorded = a.table, b.table
        self.a, self.b = comparable([a, b])
        self.tables = self.a.table, self.b.table
        self.on_intervals = self.a.regrouped is not None
        self.cut_short = a.cut_short or b.cut_short
        self.common_day = common_day([self.a, self.b])
        self.logrank = excess(self.tables)
        (self.mean_a, se_a), (self.mean_b, se_b) = (
            arm.mean_up_to(self.common_day) for arm in (self.a, self.b)
        )
        self.change = None
        if self.mean_a and self.mean_b and (se_a or se_b or not self.cut_short):
            se = math.hypot(se_a / self.mean_a, se_b / self.mean_b)
            self.change = Change(math.log(self.mean_b / self.mean_a), se)

    def comparison(self) -> Comparison:
        plain = excess(self.as_recorded) if self.on_intervals else self.logrank
        return Comparison(
            plain.chi2,
            plain.p,
            f"log-rank {ON_INTERVALS}" if self.on_intervals else "log-rank",
            self.logrank.p,
            self.on_intervals,
            self.cut_short,
            self.common_day,
            self.mean_a,
            self.mean_b,
            *(self.change.percent() if self.change else (None, None, None)),
        )


def compare(a: Observed, b: Observed) -> Comparison:
    return Pair(a, b).comparison()

"""Comparing conditions that were scored by different methods or on different days.

A ledger dates a death to the visit that booked it, so a camera or sparse visits make a condition
look longer-lived. Such conditions are regrouped into the intervals that the sparsest one resolves.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from app.survival.estimates import Floats, LifeTable
from app.survival.looks import Flags, Looks

HARMLESS_LAG_DAYS = 0.05  # a tenth of the standard error of a difference at 100 worms each
LOG_ODDS_OF_SKIPPED_DAYS = 2  # low, since regrouping alike conditions costs only a little power
DEATHS_WITHIN_USUAL_GAP = 0.9


@dataclass(frozen=True)
class _Known:
    """A condition's looks laid out on the days of all the conditions compared."""

    looks: Looks
    booked_on: Floats  # by plate and day; NaN where the plate's deaths so far are not known

    @property
    def known(self) -> Flags:
        return np.asarray(~np.isnan(self.booked_on))

    def next_look(self) -> NDArray[np.intp]:
        """The column of each plate's first look on or after each day; past the end if none."""
        columns = self.booked_on.shape[1]
        own = np.where(self.known, np.arange(columns), columns)
        return np.minimum.accumulate(own[:, ::-1], axis=1)[:, ::-1]

    def dating(self) -> Floats:
        """The mean day that a death just before each day would be booked on; NaN past the end."""
        padded = np.concatenate([self.booked_on, np.zeros((len(self.booked_on), 1))], axis=1)
        next_look = self.next_look()
        followed = np.sum(next_look < self.booked_on.shape[1], axis=0)
        total = np.take_along_axis(padded, next_look, axis=1).sum(axis=0)
        return np.asarray(total / np.where(followed, followed, np.nan))


def dated_alike(a: Looks, b: Looks) -> bool:
    """Whether the same deaths would have been booked on much the same days in both."""
    shared = min(len(a.days), len(b.days))
    if a.is_in_step and b.is_in_step and _same_record(a, b, shared):
        return True
    _, dead, (known_a, known_b) = _lay_out([a, b], known_to_differ=False)
    lag = np.nan_to_num(np.abs(known_a.dating() - known_b.dating()))
    return bool(lag @ dead <= HARMLESS_LAG_DAYS * dead.sum())


def _same_record(a: Looks, b: Looks, shared: int) -> bool:
    """The same days, with too few deaths on days that are quiet in the other to suggest a gap."""
    if not np.array_equal(a.days[:shared], b.days[:shared]):
        return False
    dead_a, dead_b = a.dead[:shared], b.dead[:shared]
    after_a_quiet_day = [
        own[1:] @ ((own[:-1] == 0) & (other[:-1] > 0))
        for own, other in ((dead_a, dead_b), (dead_b, dead_a))
    ]
    return bool(max(after_a_quiet_day) <= LOG_ODDS_OF_SKIPPED_DAYS)


def on_shared_intervals(conditions: Sequence[Looks]) -> list[list[LifeTable]]:
    """By condition and plate. Deaths are dated to mid-interval, and censoring to its end."""
    days, _, laid_out = _lay_out(conditions, known_to_differ=True)
    ends = _interval_ends(laid_out)
    regrouped = [_regroup(one, days, ends) for one in laid_out]
    end_days = days[ends]
    all_dead = np.sum([dead.sum(axis=0) for dead, _ in regrouped], axis=0)
    # A long gap is quiet days that were left out, and its deaths belong near its end.
    widths = np.minimum(np.diff(end_days), _usual_gap(end_days[1:], all_dead[1:]) or np.inf)
    new_days = np.zeros(2 * len(ends) - 1)
    new_days[1::2], new_days[2::2] = end_days[1:] - widths / 2, end_days[1:]
    tables = []
    for dead, censored in regrouped:
        new_dead, new_censored = np.zeros((2, len(dead), len(new_days)))
        new_dead[:, 0], new_dead[:, 1::2], new_censored[:, ::2] = dead[:, 0], dead[:, 1:], censored
        plates = zip(new_dead, new_censored, new_dead + new_censored > 0, strict=True)
        tables.append([LifeTable(new_days[on], d[on], c[on]) for d, c, on in plates])
    return tables


def _lay_out(
    conditions: Sequence[Looks], known_to_differ: bool
) -> tuple[Floats, Floats, list[_Known]]:
    """The days of any look, from day 0; the deaths on each; and what each condition knows."""
    days, column = np.unique(np.concatenate([one.days for one in conditions]), return_inverse=True)
    dead = np.bincount(column, np.concatenate([one.dead for one in conditions])).astype(float)
    return days, dead, [_what_is_known(one, days, dead > 0, known_to_differ) for one in conditions]


def _what_is_known(looks: Looks, days: Floats, anyone_died: Flags, known_to_differ: bool) -> _Known:
    """A table of losses leaves out quiet days, so a day that is not listed may be known too.

    Such a table gets the benefit of the doubt only while the question is whether schedules differ.
    """
    own = np.searchsorted(days, looks.days)
    listed = np.zeros(len(days), dtype=bool)
    listed[own] = True
    if looks.lists_quiet_days:
        condition_knows = listed | _before_usual_gap(days, looks.days, looks.dead)
    else:
        condition_knows = np.ones(len(days), dtype=bool)
    loss_days, dead = looks.days[looks.lost_any], looks.dead[looks.lost_any]
    as_listed = known_to_differ and not looks.lists_quiet_days
    if as_listed or _skipped_days(loss_days, dead, days[condition_knows & anyone_died]):
        condition_knows &= np.isin(days, loss_days) | _before_usual_gap(days, loss_days, dead)
    booked_on = np.tile(days, (len(looks.booked_on), 1))
    unlisted = np.where(looks.plate_lists_quiet_days[:, None], np.nan, looks.days)
    booked_on[:, own] = np.where(np.isnan(looks.booked_on), unlisted, looks.booked_on)
    booked_on[(days > looks.last_days[:, None]) | ~(condition_knows | (days == 0))] = np.nan
    return _Known(looks, booked_on)


def _skipped_days(loss_days: Floats, dead: Floats, others_days: Floats) -> bool:
    """Whether deaths pile up after days on which only other conditions had any.

    Had somebody looked on those days, the deaths of each gap would all have had to fall after the
    last of them. That chance is set against the price of assuming a visit at just that spacing.
    """
    starts, ends = loss_days[:-1], loss_days[1:]
    before_end = np.searchsorted(others_days, ends)
    within = before_end - np.searchsorted(others_days, starts, side="right")
    if not within.any():
        return False
    last_look = np.where(within > 0, others_days[before_end - 1], starts)
    surprise = dead[1:] @ np.log((ends - starts) / (ends - last_look))
    return bool(surprise - np.log(2 * (within + 1)).sum() > LOG_ODDS_OF_SKIPPED_DAYS)


def _usual_gap(look_days: Floats, dead: Floats) -> float:
    """The longest wait for a look that any but a few of the deaths had."""
    if not dead[1:].any():
        return 0
    gaps = np.diff(look_days)
    return float(
        np.quantile(gaps, DEATHS_WITHIN_USUAL_GAP, weights=dead[1:], method="inverted_cdf")
    )


def _before_usual_gap(days: Floats, look_days: Floats, dead: Floats) -> Flags:
    """The early part of a long gap, such as the weeks before a long-lived strain's first count."""
    next_look = np.append(look_days, math.inf)[np.searchsorted(look_days, days)]
    return np.asarray(next_look - days >= _usual_gap(look_days, dead))


def _interval_ends(conditions: Sequence[_Known]) -> list[int]:
    """From day 0, each interval runs until most plates of every condition were looked at again."""
    columns = np.arange(conditions[0].booked_on.shape[1])
    latest = columns
    for condition in conditions:
        next_look = np.sort(condition.next_look(), axis=0)
        followed = np.sum(next_look < len(columns), axis=0)
        latest = np.maximum(latest, np.where(followed, next_look[followed // 2, columns], 0))
    ends = [0]
    while ends[-1] + 1 < len(columns):
        ends.append(int(latest[ends[-1] + 1]))
    return ends


def _regroup(condition: _Known, days: Floats, ends: list[int]) -> tuple[Floats, Floats]:
    """The dead and the censored, by plate and interval."""
    looks = condition.looks
    own = np.searchsorted(looks.days, days, side="right") - 1
    dead, censored = (
        np.cumsum(worms, axis=1)[:, own] for worms in (looks.plate_dead, looks.plate_censored)
    )
    worms = dead[:, -1:] + censored[:, -1:]
    if np.all(condition.known[:, ends] | (days[ends] > looks.last_days[:, None])):
        dead, censored = dead[:, ends], censored[:, ends]
    else:
        dead = _read_between_looks(condition, dead, _pace(condition, dead, days), ends)
        censored = _read_between_looks(condition, censored, days, ends)
    # Survivors seen part of the way through an interval are known only up to its start.
    last = np.searchsorted(days[ends], looks.last_days, side="right")[:, None] - 1
    stopped = looks.has_survivors[:, None] & (np.arange(len(ends)) >= last)
    dead = np.where(stopped, np.take_along_axis(dead, last, axis=1), dead)
    censored = np.where(stopped, worms - dead, censored)
    return np.diff(dead, prepend=0), np.diff(censored, prepend=0)


def _pace(condition: _Known, dead_so_far: Floats, days: Floats) -> Floats:
    """The condition's deaths so far as a smooth curve. Straight lines would widen its spread."""
    known = condition.known
    looked = known.any(axis=0)
    if looked.sum() < 2:
        return days
    total = sum(
        np.interp(days[looked], days[on], dead[on])
        for on, dead in zip(known, dead_so_far, strict=True)
    )
    curve = scipy.interpolate.PchipInterpolator(days[looked], total)
    return np.asarray(curve(np.minimum(days, days[looked][-1])))


def _read_between_looks(condition: _Known, so_far: Floats, pace: Floats, ends: list[int]) -> Floats:
    """Losses so far at each interval's end, in whole worms, for plates not looked at just then."""
    columns = np.arange(len(pace))
    before = np.maximum.accumulate(np.where(condition.known, columns, 0), axis=1)[:, ends]
    after = np.minimum(condition.next_look()[:, ends], columns[-1])
    span = pace[after] - pace[before]
    share = np.divide(pace[ends] - pace[before], span, out=np.zeros(span.shape), where=span > 0)
    part = share.clip(0, 1) * (np.take_along_axis(so_far, after, axis=1) - so_far[:, ends])
    # Fractions carry from plate to plate, so that the condition's total is off by half at most.
    whole = np.floor(part)
    whole += np.diff(np.floor(np.cumsum(part - whole, axis=0) + 0.5), axis=0, prepend=0)
    return np.asarray(np.maximum.accumulate(so_far[:, ends] + whole, axis=1))

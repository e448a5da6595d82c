"""The days on which each plate's deaths so far are known, whenever they were written down.

A person who prods a worm knows at once. A camera calls a worm dead when it lies as it did in the
photo before, so each photo settles the deaths up to that earlier photo.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from app.survival.estimates import Floats
from app.survival.ledger import Method, PlateLedger

Flags = NDArray[np.bool_]

DECIMALS_OF_A_DAY = 1  # or a scanner's times would need a column for every worm
QUIET_DAYS_OF_A_FULL_RECORD = 2  # one may be just the row that opens a table


@dataclass(frozen=True)
class Looks:
    """One condition's looks, with a row per plate and a column per day."""

    days: Floats
    plate_dead: Floats  # since the plate's look before
    plate_censored: Floats
    booked_on: Floats  # the day that the ledger gives those deaths; NaN where there was no look
    has_survivors: Flags  # by plate: its counting stopped with worms left

    @cached_property
    def dead(self) -> Floats:
        return np.asarray(self.plate_dead.sum(axis=0))

    @cached_property
    def lost_any(self) -> Flags:
        return np.asarray(self.dead + self.plate_censored.sum(axis=0) > 0)

    @cached_property
    def last_days(self) -> Floats:
        return np.asarray(np.where(np.isnan(self.booked_on), 0, self.days).max(axis=1, initial=0))

    @cached_property
    def plate_lists_quiet_days(self) -> Flags:
        """Where it does, a day that it leaves out is a day on which nobody looked."""
        quiet = (self.booked_on > 0) & (self.plate_dead + self.plate_censored == 0)
        return np.asarray((quiet.sum(axis=1) >= QUIET_DAYS_OF_A_FULL_RECORD) | self._by_camera)

    @cached_property
    def lists_quiet_days(self) -> bool:
        quiet_days = np.sum(~self.lost_any & (self.days > 0))
        return bool(quiet_days >= QUIET_DAYS_OF_A_FULL_RECORD or self._by_camera.any())

    @cached_property
    def is_in_step(self) -> bool:
        """Whether a person counted every plate on every one of `days` until its end."""
        ended = self.days > self.last_days[:, None]
        return bool(np.all((self.booked_on == self.days) | ended))

    @cached_property
    def _by_camera(self) -> Flags:
        return np.asarray((self.booked_on > self.days).any(axis=1))


@dataclass(slots=True)
class _Look:
    day: float
    booked_on: float
    dead: int
    censored: int


def looks_at(plates: Sequence[PlateLedger]) -> Looks:
    by_plate = [_plate_looks(plate) for plate in plates]
    rows = [
        (at, look.day, look.booked_on, look.dead, look.censored)
        for at, looks in enumerate(by_plate)
        for look in looks
    ]
    plate, day, booked, *losses = np.array(rows, dtype=float).round(DECIMALS_OF_A_DAY).T
    days, column = np.unique(day, return_inverse=True)
    cell = plate.astype(int), column
    dead, censored = np.zeros((2, len(plates), len(days)))
    np.add.at(dead, cell, losses[0])
    np.add.at(censored, cell, losses[1])
    booked_on = np.full(dead.shape, np.nan)
    booked_on[cell] = booked
    # One worm censored at the end is a last worm that crawled off, not a plate cut short.
    has_survivors = [
        plate.alive > 0 or looks[-1].censored > 1
        for plate, looks in zip(plates, by_plate, strict=True)
    ]
    return Looks(days, dead, censored, booked_on, np.array(has_survivors, dtype=bool))


def _plate_looks(plate: PlateLedger) -> list[_Look]:
    looks = [_Look(0, 0, 0, 0)]
    dead = censored = lost = 0  # waiting for the next look
    photo_day = None
    for visit in plate.visits:
        dead += visit.dead
        # A person would have missed a vanished worm one visit after it was last in a photo.
        gone, lost = visit.censored - visit.lost + lost, visit.lost
        if visit.method is Method.HAND:
            looks.append(_Look(visit.day, visit.day, dead, censored + gone))
            dead, censored, photo_day = 0, 0, None
            continue
        if photo_day is not None:
            looks.append(_Look(photo_day, visit.day, dead, censored))
            dead = censored = 0
        censored, photo_day = censored + gone, visit.day
    if dead:
        looks.append(_Look(plate.last_day, plate.last_day, dead, 0))
    looks[-1].censored += censored + lost + plate.alive
    return looks

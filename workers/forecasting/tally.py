"""A condition's counts as arrays, the one form in which real and simulated data reach the model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from app.survival.estimates import Floats, LifeTable
from app.survival.ledger import PlateLedger

MOST_DAYS = 1000  # a scanner dates each death to the minute; more columns would add only cost
NEARLY_ALL_COUNTED = 0.85


@dataclass(frozen=True)
class Tally:
    """A row per plate and a column per day on which any plate was counted."""

    days: Floats
    start: Floats
    dead: Floats
    censored: Floats
    lagged: bool = False  # deaths show one visit late, as they do in photos

    @cached_property
    def alive(self) -> Floats:
        """By plate, after each visit."""
        return self.start[:, None] - np.cumsum(self.dead + self.censored, axis=1)

    @cached_property
    def at_risk(self) -> Floats:
        """By plate, going into each visit."""
        return self.alive + self.dead + self.censored

    @cached_property
    def death_rate(self) -> Floats:
        """The share of the pooled worms at risk that each visit found dead."""
        rate: Floats = self.dead.sum(axis=0) / np.maximum(self.at_risk.sum(axis=0), 1e-9)
        return rate

    @cached_property
    def survival(self) -> Floats:
        return np.cumprod(1 - self.death_rate)

    @cached_property
    def table(self) -> LifeTable:
        censored = self.censored.sum(axis=0)
        censored[-1] += self.alive[:, -1].sum()
        followed = self.at_risk.any(axis=0)
        return LifeTable(self.days[followed], self.dead.sum(axis=0)[followed], censored[followed])

    @property
    def age_days(self) -> float:
        return float(self.days[-1])

    @property
    def left_alive(self) -> int:
        return round(float(self.alive[:, -1].sum()))

    @property
    def deaths(self) -> int:
        return round(float(self.dead.sum()))

    def first(self, visits: int) -> "Tally":
        return replace(
            self,
            days=self.days[:visits],
            dead=self.dead[:, :visits],
            censored=self.censored[:, :visits],
        )

    def plate_effects(self) -> tuple[float, float]:
        """How far the plates disagree, and how frail the survivors' plates have been.

        The first is a log-rank chi-squared per degree of freedom, near 1 for like plates. The
        second is the log of observed over expected deaths, averaged over the live worms.
        """
        expected = self.at_risk @ self.death_rate
        observed = self.dead.sum(axis=1)
        alive = self.alive[:, -1]
        disagreement = ((observed - expected) ** 2 / (expected + 0.5)).sum()
        frailty = alive @ np.log((observed + 2) / (expected + 2)) / max(alive.sum(), 1)
        return float(disagreement / max(len(alive) - 1, 1)), float(frailty)


def tally_plates(plates: Sequence[PlateLedger], *, whole_days: bool = False) -> Tally:
    """Worms on a plate that was not counted on a day stay at risk through that day."""
    rows = [
        (number, visit.day, visit.dead, visit.censored)
        for number, plate in enumerate(plates)
        for visit in plate.visits
    ]
    number, day, *losses = np.array(rows, dtype=float).reshape(-1, 4).T
    if whole_days:
        day = np.ceil(day)
    elif len(np.unique(day)) > MOST_DAYS:
        day = np.ceil(day / day.max() * MOST_DAYS) / MOST_DAYS * day.max()
    days, column = np.unique(day, return_inverse=True)
    cell = number.astype(int) * len(days) + column
    dead, censored = (
        np.bincount(cell, worms, len(plates) * len(days))
        .reshape(len(plates), len(days))
        .astype(float)
        for worms in losses
    )
    lagged = any(
        len(plate.visits) > 1 and plate.visits[-1].died_after_day < plate.visits[-2].day
        for plate in plates
    )
    start = np.array([plate.start for plate in plates], dtype=float)
    return Tally(days, start, dead, censored, lagged)


def tally_so_far(plates: Sequence[PlateLedger]) -> Tally:
    """What a running assay can be forecast from. Every plate must have been counted.

    A plate that has dropped out of the counting is censored at its last visit, as in the observed
    curve. A half-entered visit is left out, since its few plates would pass for the whole.
    """
    tally = tally_plates(plates)
    before_newest = tally.days[max(len(tally.days) - 2, 0)]
    for row, plate in enumerate(plates):
        if plate.alive and plate.last_day < before_newest:
            longest_gap = np.diff([visit.day for visit in plate.visits]).max(initial=0)
            if tally.age_days - plate.last_day > longest_gap:
                tally.censored[row, np.searchsorted(tally.days, plate.last_day)] += plate.alive
    while len(tally.days) > 1 and _share_counted(plates, tally) < NEARLY_ALL_COUNTED:
        tally = tally.first(len(tally.days) - 1)
    return tally


def _share_counted(plates: Sequence[PlateLedger], tally: Tally) -> float:
    """Of the worm-days since the day before the newest. Staggered plates make up for each other."""
    before, newest = tally.days[-2:]
    at_risk = tally.at_risk[:, -1]
    covered = 0.0
    for plate, worms in zip(plates, at_risk, strict=True):
        days = [0, *(visit.day for visit in plate.visits if visit.day <= newest)]
        if days[-1] > before:
            covered += worms * (days[-1] - max(day for day in days if day <= before))
    return float(covered / (newest - before) / at_risk.sum()) if at_risk.any() else 1.0

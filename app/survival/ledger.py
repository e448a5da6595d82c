"""The ledger: what became of every worm on a plate, derived from the counts made of it.

For every visit, start = dead so far + censored so far + alive.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from app.wording import plural

LARGEST_UNASKED_RISE = 2


class Method(StrEnum):
    HAND = "hand"
    PHOTO = "photo"


@dataclass(frozen=True, slots=True)
class Count:
    """One look at a plate. `dead` and `censored` are new that day; `alive` is what is left."""

    day: float
    alive: int | None = None
    dead: int | None = None
    censored: int | None = None
    method: Method = Method.HAND
    confirmed: bool = False


@dataclass(slots=True)
class Visit:
    """A line of the ledger. Its deaths happened after `died_after_day` and by `day`."""

    day: float
    dead: int = 0
    censored: int = 0
    alive: int = 0
    died_after_day: float = 0
    method: Method = Method.HAND
    counted_alive: int | None = None  # as typed or seen, before any repair
    assumed_dead: int = 0  # the part of `dead` known only from a fall in a typed live count
    lost: int = 0  # the part of `censored` last seen in this visit's photo

    @property
    def repaired(self) -> bool:
        return self.counted_alive is not None and self.counted_alive != self.alive + self.lost


@dataclass(frozen=True, slots=True)
class Doubt:
    """A count left out of the ledger until a person corrects or confirms it."""

    day: float
    reason: str
    confirmable: bool


@dataclass(slots=True)
class PlateLedger:
    label: str
    start: int
    visits: list[Visit] = field(default_factory=list)  # in order of day
    doubts: list[Doubt] = field(default_factory=list)

    @property
    def alive(self) -> int:
        return self.visits[-1].alive if self.visits else self.start

    @property
    def last_day(self) -> float:
        return self.visits[-1].day if self.visits else 0


@dataclass(frozen=True, slots=True)
class PlateCounts:
    label: str
    start: int
    counts: Sequence[Count]  # at most one a day, in any order

    def ledger(self, as_of: float = math.inf) -> PlateLedger:
        """Settle the counts. Those after `as_of` are dropped first, so they repair nothing."""
        builder = _Builder(PlateLedger(self.label, self.start))
        for count in sorted(self.counts, key=lambda count: count.day):
            if count.day <= as_of:
                builder.add(count)
        return builder.finish()


@dataclass(frozen=True, slots=True)
class ConditionCounts:
    assay: str
    name: str
    plates: Sequence[PlateCounts]


class _Builder:
    def __init__(self, ledger: PlateLedger) -> None:
        self.ledger = ledger
        self.alive = ledger.start

    def add(self, count: Count) -> None:
        doubt = self._doubt(count)
        if doubt:
            self.ledger.doubts.append(doubt)
            return
        visit = Visit(
            count.day,
            died_after_day=self._last_proof_of_life(count),
            method=count.method,
            counted_alive=count.alive,
        )
        if count.method is Method.PHOTO:
            self._add_photo(count, visit)
        else:
            self._add_hand(count, visit)
        self.ledger.visits.append(visit)

    def finish(self) -> PlateLedger:
        alive = self.ledger.start
        for visit in self.ledger.visits:
            alive -= visit.dead + visit.censored
            visit.alive = alive
        return self.ledger

    def _doubt(self, count: Count) -> Doubt | None:
        gone = (count.dead or 0) + (count.censored or 0)
        if count.alive is None:
            most = self.alive + sum(map(_revocable, self.ledger.visits))
            if gone <= most:
                return None
            reason = f"{gone} dead or censored, but the plate had {plural(self.alive, 'worm')} left"
            return Doubt(count.day, reason, confirmable=False)
        seen = count.alive + (gone if count.method is Method.HAND else 0)
        if seen - self.alive <= LARGEST_UNASKED_RISE or count.confirmed:
            return None
        before = f"on day {self.ledger.last_day:g}" if self.ledger.visits else "at the start"
        source = "counted" if count.method is Method.HAND else "found alive in the photo"
        reason = f"{seen} worms {source}, but only {self.alive} {before}"
        return Doubt(count.day, reason, confirmable=count.method is Method.HAND)

    def _last_proof_of_life(self, count: Count) -> float:
        """A photo proves only that a worm moved at some time since the photo before it."""
        visits = self.ledger.visits
        if visits and count.method is Method.PHOTO and visits[-1].method is Method.PHOTO:
            return visits[-2].day if len(visits) > 1 else 0
        return self.ledger.last_day

    def _add_hand(self, count: Count, visit: Visit) -> None:
        visit.dead, visit.censored = count.dead or 0, count.censored or 0
        self.alive -= visit.dead + visit.censored
        wanted = max(self.alive, 0) if count.alive is None else count.alive
        if wanted < self.alive:
            visit.assumed_dead = self.alive - wanted
            visit.dead += visit.assumed_dead
        elif wanted > self.alive:
            found = self._revoke_losses(wanted - self.alive, photos_only=False)
            self.ledger.start += self._revoke_censoring(found)
        self.alive = wanted

    def _add_photo(self, count: Count, visit: Visit) -> None:
        """A photo can take back only what photos found, since a person outranks the model."""
        wanted = count.alive or 0
        if wanted > self.alive:
            self.alive = wanted - self._revoke_losses(wanted - self.alive, photos_only=True)
            return
        visit.dead = min(self.alive - wanted, count.dead or 0)
        lost = self.alive - wanted - visit.dead
        self.alive = wanted
        if lost:
            last_seen = self._last_sighting(visit)
            last_seen.censored += lost
            last_seen.lost += lost

    def _last_sighting(self, visit: Visit) -> Visit:
        """Worms that no photo ever showed were last seen when the plate was set up."""
        if not self.ledger.visits and visit.day > 0:
            self.ledger.visits.append(Visit(0))
        return self.ledger.visits[-1] if self.ledger.visits else visit

    def _revoke_losses(self, found: int, *, photos_only: bool) -> int:
        """Undo the latest losses that nobody saw first-hand; return the worms still unexplained."""
        for visit in reversed(self.ledger.visits):
            lost = min(found, visit.lost)
            visit.lost -= lost
            visit.censored -= lost
            found -= lost
            if visit.method is Method.PHOTO:
                dead = min(found, visit.dead)
            else:
                dead = 0 if photos_only else min(found, visit.assumed_dead)
                visit.assumed_dead -= dead
            visit.dead -= dead
            found -= dead
            if not found:
                break
        return found

    def _revoke_censoring(self, found: int) -> int:
        for visit in reversed(self.ledger.visits):
            returned = min(found, visit.censored)
            visit.censored -= returned
            found -= returned
        return found


def _revocable(visit: Visit) -> int:
    return visit.lost + (visit.dead if visit.method is Method.PHOTO else visit.assumed_dead)

"""The ledger: what became of every worm on a plate, derived from the counts made of it.

For every visit, start = dead so far + censored so far + alive.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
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
    missing: int = 0  # the part of a photo's `alive` that is not in view, and not yet given up
    after_transfer: bool = False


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
        return self.counted_alive not in (None, self.alive + self.lost)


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
    missing: int = 0  # the part of `alive` that the newest photo does not show

    @property
    def alive(self) -> int:
        return self.visits[-1].alive if self.visits else self.start

    @property
    def last_day(self) -> float:
        return self.visits[-1].day if self.visits else 0

    def halted(self) -> "PlateLedger":
        """The same plate with its survivors censored at its last observation."""
        *earlier, last = self.visits or [Visit(0, alive=self.start)]
        last = replace(last, censored=last.censored + last.alive, alive=0, counted_alive=None)
        return replace(self, visits=[*earlier, last], missing=0)


@dataclass(frozen=True, slots=True)
class PlateCounts:
    label: str
    start: int
    counts: Sequence[Count]  # at most one a day by each method, in any order
    lost_as_dead: bool = False  # how to count a worm that vanishes from the photos

    def ledger(self, as_of: float = math.inf) -> PlateLedger:
        """Settle the counts. Those after `as_of` are dropped first, so they repair nothing."""
        builder = _Builder(PlateLedger(self.label, self.start), self.lost_as_dead)
        for count in sorted(self.counts, key=lambda one: (one.day, one.method is Method.PHOTO)):
            if count.day <= as_of:
                builder.add(count)
        return builder.finish()


@dataclass(frozen=True, slots=True)
class ConditionCounts:
    assay: str
    name: str
    plates: Sequence[PlateCounts]
    is_control: bool = False


class _Builder:
    def __init__(self, ledger: PlateLedger, lost_as_dead: bool) -> None:
        self.ledger = ledger
        self.lost_as_dead = lost_as_dead
        self.alive = ledger.start
        self.unbooked_corpses = 0  # found in photos of days that a person counted too
        self.losses_unexplained = False

    def add(self, count: Count) -> None:
        visits = self.ledger.visits
        if count.method is Method.PHOTO and visits and visits[-1].day == count.day:
            self.unbooked_corpses += max((count.dead or 0) - visits[-1].dead, 0)
            return
        if count.method is Method.PHOTO and self.losses_unexplained:
            return
        doubt = self._photo_doubt(count) if count.method is Method.PHOTO else self._doubt(count)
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
        visits.append(visit)

    def finish(self) -> PlateLedger:
        alive = self.ledger.start
        for visit in self.ledger.visits:
            alive -= visit.dead + visit.censored
            visit.alive = alive
        return self.ledger

    def _doubt(self, count: Count) -> Doubt | None:
        gone = (count.dead or 0) + (count.censored or 0)
        if count.alive is None:
            if gone <= self.alive or gone <= self.alive + self._revocable(photos_only=False):
                return None
            reason = f"{gone} dead or censored, but the plate had {plural(self.alive, 'worm')} left"
            return Doubt(count.day, reason, confirmable=False)
        if count.alive + gone - self.alive <= LARGEST_UNASKED_RISE or count.confirmed:
            return None
        reason = f"{count.alive + gone} worms counted, but only {self._alive_before()}"
        return Doubt(count.day, reason, confirmable=True)

    def _photo_doubt(self, count: Count) -> Doubt | None:
        in_view = (count.alive or 0) - count.missing
        if in_view - self.alive - self._revocable(photos_only=True) > LARGEST_UNASKED_RISE:
            reason = f"the photo shows {in_view} live worms, but only {self._alive_before()}"
            return Doubt(count.day, reason, confirmable=False)
        absent = self.alive - in_view - (count.dead or 0) - (count.censored or 0)
        if count.after_transfer and absent > 0:
            problem = f"{plural(absent, 'worm')} missing after the transfer"
        elif absent - count.missing > max(LARGEST_UNASKED_RISE, self.alive / 2):
            problem = f"the photo shows {in_view} alive, against {self._alive_before()}"
        else:
            return None
        # Dead, lost or overlooked: no photo can say, so later ones wait for the answer too.
        self.losses_unexplained = True
        reason = f"{problem}. Enter how many were dead and how many censored"
        return Doubt(count.day, reason, confirmable=False)

    def _alive_before(self) -> str:
        when = f"on day {self.ledger.last_day:g}" if self.ledger.visits else "at the start"
        return f"{self.alive} {when}"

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
        self.ledger.missing = 0
        self.losses_unexplained = False

    def _add_photo(self, count: Count, visit: Visit) -> None:
        """A photo can take back only what photos found, since a person outranks the model."""
        alive = count.alive or 0
        in_view = alive - count.missing
        if in_view > self.alive and not self.ledger.visits:
            self.ledger.start = self.alive = in_view
        elif in_view > self.alive:
            self.alive = in_view - self._revoke_losses(in_view - self.alive, photos_only=True)
        fall = max(self.alive - alive, 0)
        visit.censored = min(fall, count.censored or 0)
        visit.dead = min(fall - visit.censored, (count.dead or 0) + self.unbooked_corpses)
        lost = fall - visit.dead - visit.censored
        if lost and self.lost_as_dead and self.ledger.visits:
            visit.dead += lost
        elif lost:
            last_seen = self._last_sighting(visit)
            last_seen.censored += lost
            last_seen.lost += lost
        self.alive -= fall
        self.unbooked_corpses = 0
        self.ledger.missing = max(self.alive - in_view, 0)

    def _last_sighting(self, visit: Visit) -> Visit:
        """Worms that no photo ever showed were last seen when the plate was set up."""
        if not self.ledger.visits and visit.day > 0:
            self.ledger.visits.append(Visit(0))
        return self.ledger.visits[-1] if self.ledger.visits else visit

    def _revocable(self, *, photos_only: bool) -> int:
        visits = self.ledger.visits
        return sum(visit.lost + _unwitnessed_dead(visit, photos_only) for visit in visits)

    def _revoke_losses(self, found: int, *, photos_only: bool) -> int:
        """Undo the latest losses that nobody saw first-hand; return the worms still unexplained."""
        for visit in reversed(self.ledger.visits):
            lost = min(found, visit.lost)
            dead = min(found - lost, _unwitnessed_dead(visit, photos_only))
            visit.lost -= lost
            visit.censored -= lost
            visit.dead -= dead
            visit.assumed_dead = max(visit.assumed_dead - dead, 0)
            found -= lost + dead
            if not found:
                break
        return found

    def _revoke_censoring(self, found: int) -> int:
        for visit in reversed(self.ledger.visits):
            returned = min(found, visit.censored)
            visit.censored -= returned
            found -= returned
        return found


def _unwitnessed_dead(visit: Visit, photos_only: bool) -> int:
    if visit.method is Method.PHOTO:
        return visit.dead
    return 0 if photos_only else visit.assumed_dead

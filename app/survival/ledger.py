"""The ledger: what became of every worm on a plate, derived from the counts made of it.

For every visit, start = dead so far + censored so far + alive.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

from app.wording import plural

LARGEST_UNASKED_RISE = 2


class Method(StrEnum):
    HAND = "hand"
    PHOTO = "photo"


class CensorReason(StrEnum):
    CRAWLED_OFF = "crawled off"
    BURROWED = "burrowed"
    BAGGED = "bagged"
    RUPTURED = "ruptured"
    KILLED = "killed in handling"
    PLATE_LOST = "plate lost"
    OTHER = "other"


Reasons = tuple[tuple[CensorReason, int], ...]  # worms by reason; they may leave some unexplained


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
    by_camera: bool = False  # entered as numbers, but first counted from photos
    vanished: int = 0  # the part of such a count's `censored` that the next photos lacked
    reasons: Reasons = ()  # for `censored`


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
    confirmed: bool = False
    reasons: Reasons = ()  # for `censored`
    dead_by_rule: Reasons = ()  # the part of `dead` typed as censored, which the assay counts so

    @property
    def repaired(self) -> bool:
        return self.counted_alive not in (None, self.alive + self.lost)


@dataclass(frozen=True, slots=True)
class Doubt:
    """A count left out of the ledger until a person corrects or confirms it."""

    day: float
    reason: str
    confirmable: bool
    against_day: float | None = None  # the earlier count that it clashes with, and may be the slip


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

    def halted(self, reason: CensorReason | None = None) -> "PlateLedger":
        """The same plate with its survivors censored at its last observation."""
        *earlier, last = self.visits or [Visit(0, alive=self.start)]
        if reason and last.alive:
            last = replace(last, reasons=(*last.reasons, (reason, last.alive)))
        last = replace(last, censored=last.censored + last.alive, alive=0, counted_alive=None)
        return replace(self, visits=[*earlier, last], missing=0)


@dataclass(frozen=True, slots=True)
class PlateCounts:
    label: str
    start: int
    counts: Sequence[Count]  # at most one a day by each method, in any order
    lost_as_dead: bool = False  # how to count a worm that vanishes from the photos
    dead_reasons: Collection[CensorReason] = ()  # those that the assay counts as deaths
    censored_from_day: float | None = None  # when the plate was lost

    @property
    def losses_only(self) -> bool:
        return all(count.alive is None for count in self.counts)

    def with_quiet_days(self, days: set[float]) -> "PlateCounts":
        """A table of losses omits days that had none, but a worm lost later was there on them."""
        if not self.counts or not self.losses_only:
            return self
        listed = {count.day for count in self.counts}
        last_day = max(listed)
        quiet = [Count(day, dead=0) for day in days - listed if day < last_day]
        return replace(self, counts=[*self.counts, *quiet])

    def ledger(self, as_of: float = math.inf) -> PlateLedger:
        """Settle the counts. Those after `as_of` are dropped first, so they repair nothing."""
        builder = _Builder(PlateLedger(self.label, self.start), self.lost_as_dead)
        lost_on = math.inf if self.censored_from_day is None else self.censored_from_day
        for count in sorted(self.counts, key=lambda one: (one.day, one.method is Method.PHOTO)):
            if count.day <= as_of and count.day < lost_on:
                builder.add(count)
        ledger = builder.finish(self.dead_reasons)
        is_lost = math.isfinite(lost_on) and lost_on <= as_of
        return ledger.halted(CensorReason.PLATE_LOST) if is_lost else ledger


@dataclass(frozen=True, slots=True)
class ConditionCounts:
    assay: str
    name: str
    plates: Sequence[PlateCounts]
    is_control: bool = False
    plates_named: bool = True  # False for a table that pools its plates


class _Builder:
    def __init__(self, ledger: PlateLedger, lost_as_dead: bool) -> None:
        self.ledger = ledger
        self.lost_as_dead = lost_as_dead
        self.alive = ledger.start
        self.last_typed: Count | None = None
        # Typed since the last photo, and so perhaps worms that photos had already booked.
        self.typed_dead = self.typed_censored = 0
        self.unbooked_corpses = 0  # found in photos of days that a person counted too
        self.losses_unexplained = False

    def add(self, count: Count) -> None:
        is_photo = count.method is Method.PHOTO
        if is_photo and self.last_typed and self.last_typed.day == count.day:
            self._add_photo_of_typed_day(count, self.last_typed)
            return
        if is_photo and self.losses_unexplained:
            return
        if doubt := self._photo_doubt(count) if is_photo else self._doubt(count):
            self.ledger.doubts.append(doubt)
            return
        method = Method.PHOTO if count.by_camera else count.method
        visit = Visit(
            count.day,
            died_after_day=_last_proof_of_life(self.ledger.visits, method),
            method=method,
            counted_alive=None if count.alive is None else count.alive + count.vanished,
            lost=count.vanished,
            confirmed=count.confirmed,
            reasons=count.reasons,
        )
        if is_photo:
            self._add_photo(count, visit)
        else:
            self._add_typed(count, visit)
        self.ledger.visits.append(visit)

    def finish(self, dead_reasons: Collection[CensorReason]) -> PlateLedger:
        alive = self.ledger.start
        for visit in self.ledger.visits:
            if visit.reasons:
                _apply_reasons(visit, dead_reasons)
            alive -= visit.dead + visit.censored
            visit.alive = alive
        return self.ledger

    def _doubt(self, count: Count) -> Doubt | None:
        gone = (count.dead or 0) + (count.censored or 0)
        rise = (count.alive or 0) + gone - self.alive
        if count.alive is None:
            if rise <= 0 or rise <= self._could_turn_up():
                return None
            reason = f"{gone} dead or censored, but the plate had {plural(self.alive, 'worm')} left"
        elif count.confirmed:
            return None
        elif rise > LARGEST_UNASKED_RISE:
            counted = f"{count.alive} alive and {gone} lost" if gone else f"{count.alive} worms"
            reason = f"{counted} counted, but only {self._alive_before()}"
        elif rise < 0 and count.dead is not None and count.day > 0:
            reason = (
                f"{count.alive} alive and {gone} dead or censored "
                f"do not add up to the {self._alive_before()}"
            )
        else:
            return None
        against_day = self.ledger.last_day if self.ledger.visits else None
        return Doubt(count.day, reason, count.alive is not None, against_day)

    def _could_turn_up(self) -> int:
        visits = self.ledger.visits
        hidden = min(sum(map(_unwitnessed_dead, visits)), LARGEST_UNASKED_RISE)
        return hidden + sum(visit.lost for visit in visits)

    def _photo_doubt(self, count: Count) -> Doubt | None:
        in_view = (count.alive or 0) - count.missing
        if in_view - self.alive - self.typed_dead - self.typed_censored > LARGEST_UNASKED_RISE:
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

    def _add_typed(self, count: Count, visit: Visit) -> None:
        visit.dead, visit.censored = count.dead or 0, count.censored or 0
        self.typed_dead += visit.dead
        self.typed_censored += visit.censored
        self.alive -= visit.dead + visit.censored
        wanted = max(self.alive, 0) if count.alive is None else count.alive
        if wanted > self.alive:
            self.ledger.start += self._find_again(wanted - self.alive)
        elif count.day == 0:
            self.ledger.start -= self.alive - wanted  # fewer were picked than planned
        else:
            visit.assumed_dead = self.alive - wanted
            visit.dead += visit.assumed_dead
        self.alive, self.last_typed = wanted, count
        self.ledger.missing = 0
        self.losses_unexplained = False

    def _add_photo_of_typed_day(self, photo: Count, typed: Count) -> None:
        """The person outranks it, unless they spoke only of censoring."""
        *earlier, visit = self.ledger.visits
        if typed.alive is None and typed.dead is None:
            visit.dead, visit.method = min(photo.dead or 0, self.alive), Method.PHOTO
            visit.died_after_day = _last_proof_of_life(earlier, Method.PHOTO)
            self.alive -= visit.dead
        self.unbooked_corpses += max((photo.dead or 0) - visit.dead, 0)

    def _add_photo(self, count: Count, visit: Visit) -> None:
        alive = count.alive or 0
        in_view = alive - count.missing
        if in_view > self.alive and not self.ledger.visits:
            self.ledger.start = self.alive = in_view
        elif in_view > self.alive:
            self._undo_double_booking(in_view)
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
        self.unbooked_corpses = self.typed_dead = self.typed_censored = 0
        self.ledger.missing = max(self.alive - in_view, 0)

    def _last_sighting(self, visit: Visit) -> Visit:
        """Worms that no photo ever showed were last seen when the plate was set up."""
        if not self.ledger.visits and visit.day > 0:
            self.ledger.visits.append(Visit(0))
        return self.ledger.visits[-1] if self.ledger.visits else visit

    def _undo_double_booking(self, in_view: int) -> None:
        """More alive than booked means that a person typed losses which photos had found already.

        The photos' bookings give way, back as far as the last typed live count.
        """
        spare = min(in_view - self.alive, self.typed_dead + self.typed_censored)
        for visit in reversed(self.ledger.visits):
            is_typed = visit.method is Method.HAND
            if is_typed and visit.counted_alive is not None:
                break
            lost = min(spare, visit.lost)
            dead = 0 if is_typed else min(spare - lost, visit.dead, self.typed_dead)
            _take_back(visit, lost, dead)
            self.typed_dead -= dead
            self.alive += lost + dead
            spare -= lost + dead

    def _find_again(self, found: int) -> int:
        """Undo the latest losses that nobody witnessed, then censoring; return the worms left."""
        for visit in reversed(self.ledger.visits):
            lost = min(found, visit.lost)
            dead = min(found - lost, _unwitnessed_dead(visit))
            _take_back(visit, lost, dead)
            found -= lost + dead
        for visit in reversed(self.ledger.visits):
            returned = min(found, visit.censored)
            visit.censored -= returned
            found -= returned
        return found


def _apply_reasons(visit: Visit, dead_reasons: Collection[CensorReason]) -> None:
    """A censored worm found again had left, so the reasons that a worm returns from go first."""
    spare = max(sum(worms for _, worms in visit.reasons) - (visit.censored - visit.lost), 0)
    kept = []
    for reason, worms in sorted(visit.reasons, key=lambda one: list(CensorReason).index(one[0])):
        returned = min(spare, worms)
        spare -= returned
        if worms > returned:
            kept.append((reason, worms - returned))
    visit.reasons = tuple(one for one in kept if one[0] not in dead_reasons)
    visit.dead_by_rule = tuple(one for one in kept if one[0] in dead_reasons)
    moved = sum(worms for _, worms in visit.dead_by_rule)
    visit.dead, visit.censored = visit.dead + moved, visit.censored - moved


def _last_proof_of_life(earlier: Sequence[Visit], method: Method) -> float:
    """A photo proves only that a worm moved at some time since the photo before it."""
    back = 2 if earlier and method is earlier[-1].method is Method.PHOTO else 1
    return earlier[-back].day if len(earlier) >= back else 0


def _unwitnessed_dead(visit: Visit) -> int:
    return visit.dead if visit.method is Method.PHOTO else visit.assumed_dead


def _take_back(visit: Visit, lost: int, dead: int) -> None:
    visit.lost -= lost
    visit.censored -= lost
    visit.dead -= dead
    visit.assumed_dead = max(visit.assumed_dead - dead, 0)

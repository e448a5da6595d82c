"""Count one plate from its photos, holding for a person any day that cannot be trusted."""

from collections.abc import MutableMapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.survival.calls import Affine, Correction, DayCall, WormState
from app.wording import plural
from workers.counting import quality
from workers.counting.calling import Calls, call_visits
from workers.counting.comparisons import Comparisons
from workers.counting.contrast import Points
from workers.counting.finding import SURE
from workers.counting.posture import shared_ground
from workers.counting.settling import Seen, Settled, settle
from workers.counting.sighting import Sighting
from workers.counting.tracking import Visit, within

LOOK_BACK = 3  # how many earlier photos to try to lay a photo over
PEERS = 6  # how many photos either side set the standard of quality; a plate changes as it ages
JUMP_WORMS, JUMP_SHARE = 2, 0.3  # a change of more than both is a jump
MASS_DEATH_WORMS = 5
COPY_GRAIN, COPY_GROUND = 0.45, 0.6


@dataclass(frozen=True)
class Capture:
    """One day's photo of a plate, or several frames taken together."""

    day: int
    frames: Sequence[Sighting]
    after_transfer: bool = False  # the worms were moved to a fresh plate before this photo
    accepted: bool = False  # a person has looked at it and wants it counted
    corrections: Sequence[Correction] = ()  # later ones win


def count_plate(
    captures: Sequence[Capture], cache: MutableMapping[str, bytes] | None = None
) -> list[DayCall]:
    """`cache` belongs to this plate, and only saves time: the answer is the same without it."""
    comparisons = Comparisons({} if cache is None else cache)
    plate = _Plate(_by_day(captures), comparisons)
    while plate.hold_another_day():
        pass
    days = plate.day_calls()
    comparisons.store({frame.key for capture in captures for frame in capture.frames})
    return days


def _by_day(captures: Sequence[Capture]) -> list[Capture]:
    days: dict[int, Capture] = {}
    for capture in captures:
        first = days.get(capture.day, Capture(capture.day, ()))
        days[capture.day] = Capture(
            capture.day,
            [*first.frames, *capture.frames],
            first.after_transfer or capture.after_transfer,
            first.accepted or capture.accepted,
            [*first.corrections, *capture.corrections],
        )
    return [days[day] for day in sorted(days) if days[day].frames]


class _Plate:
    def __init__(self, captures: Sequence[Capture], comparisons: Comparisons) -> None:
        self.captures, self.comparisons = captures, comparisons
        self.held: dict[int, str] = {}  # reasons by day
        self.calls: dict[int, Calls] = {}
        self.trusted: list[Capture] = []
        self.visits: list[Visit] = []
        # A transfer counts even when that day's photo is held.
        transfers = np.cumsum([capture.after_transfer for capture in captures])
        self.dish_of = {c.day: int(dish) for c, dish in zip(captures, transfers, strict=True)}
        for at, capture in enumerate(captures):
            around = captures[max(at - PEERS, 0) : at + PEERS + 1]
            others = [other.frames[0].quality for other in around if other is not capture]
            fault = quality.fault(capture.frames[0].quality, others)
            if fault and not capture.accepted:
                self.held[capture.day] = fault

    def hold_another_day(self) -> bool:
        """Count the days not held. A day held now must leave no trace, so count again after it."""
        strangers = self._line_up()
        corrections = [capture.corrections for capture in self.trusted]
        calls = call_visits(self.visits, corrections, self.comparisons)
        self.calls |= {c.day: call for c, call in zip(self.trusted, calls, strict=True)}
        seen = self._seen()
        for at, capture in enumerate(self.trusted):
            reason = None if capture.accepted else self._objection(at, seen)
            if reason:
                self.held[capture.day] = reason
                return True
        self.held |= strangers
        return False

    def _line_up(self) -> dict[int, str]:
        """Lay each photo over an earlier one. Returns the reasons for those that fit nowhere."""
        self.trusted, self.visits, strangers = [], [], {}
        waiting = [capture for capture in self.captures if capture.day not in self.held]
        for index, capture in enumerate(waiting):
            earlier = [at for at, one in enumerate(self.trusted) if self._same_dish(one, capture)]
            visit = Visit(capture.frames)
            for at in earlier[::-1][:LOOK_BACK]:
                if layers := self._layers(self.trusted[at], capture):
                    visit = Visit(capture.frames, at, layers)
                    break
            fits = bool(visit.layers) if earlier else not self._odd_one_out(waiting[index:])
            if fits or capture.accepted:
                self.trusted.append(capture)
                self.visits.append(visit)
            else:
                strangers[capture.day] = (
                    "The photo cannot be lined up with this plate's other photos. It may show "
                    "a different plate, or the worms were transferred."
                )
        return strangers

    def _same_dish(self, one: Capture, other: Capture) -> bool:
        return self.dish_of[one.day] == self.dish_of[other.day]

    def _layers(self, one: Capture, other: Capture) -> list[Points]:
        return self.comparisons.layers(one.frames[0], other.frames[0])

    def _odd_one_out(self, captures: Sequence[Capture]) -> bool:
        """Whether a first photo matches none of the next few, although those match each other."""
        first = captures[0]
        rest = [one for one in captures[1 : LOOK_BACK + 2] if self._same_dish(first, one)]
        if any(self._layers(first, one) for one in rest):
            return False
        return any(map(self._layers, rest, rest[1:]))

    def _is_adrift(self, at: int) -> bool:
        """Accepted without lining up, so that old corpses in it look alive."""
        unmatched = at > 0 and self.visits[at].previous is None
        return unmatched and self._same_dish(self.trusted[at - 1], self.trusted[at])

    def _seen(self) -> list[Seen]:
        seen: list[Seen] = []
        for at, capture in enumerate(self.trusted):
            today = self.calls[capture.day].seen
            if self._is_adrift(at):
                # Its dead may all be old ones, and must not die twice.
                left = seen[-1].alive
                alive = min(today.alive, left)
                censored = min(today.censored, left - alive)
                today = Seen(alive, alive, 0, min(today.dead, left - alive - censored), censored)
            elif capture.accepted:
                today = replace(today, vouched=True)
            seen.append(today)
        return seen

    def _objection(self, at: int, seen: Sequence[Seen]) -> str | None:
        today, photo = seen[at], self.visits[at].photo
        for earlier, capture in enumerate(self.trusted[:at]):
            matters = seen[earlier].alive or self.visits[earlier].previous is None
            if matters and _is_copy(capture.frames[0], photo):
                return _same_picture(capture.day)
        if not at:
            return self._objection_to_first(seen)
        before, day = seen[at - 1].alive, self.trusted[at - 1].day
        if (previous := self.visits[at].previous) is not None:
            last, move = self.visits[previous].photo, self.visits[at].layers[0]
            # A copy that was turned or cropped shows only once it is lined up.
            if before and not today.alive and shared_ground(last, photo, move) > COPY_GROUND:
                return _same_picture(self.trusted[previous].day)
            if photo.view.zoom * abs(np.linalg.det(move)) ** 0.5 < 0.56 * last.view.zoom:
                return f"The worms look far larger than on day {day}: the photo may be blurred."
        if at == 1 and not before and not today.alive and not self.trusted[0].accepted:
            return f"Nothing has moved since day {day}, so live worms cannot be told from dirt."
        if before and not self.calls[self.trusted[at].day].worms:
            return f"No worms were found, but day {day} had {before} alive."
        found = _accounted_for(today)
        most = before  # worms in hiding may come back
        for earlier in range(at - 1):
            gone_since = sum(_accounted_for(one) - one.alive for one in seen[earlier + 1 : at])
            most = max(most, seen[earlier].alive - gone_since)
        if (found < before and _is_jump(before, found)) or (found > most and _is_jump(most, found)):
            return f"The count jumps: {plural(found, 'worm')} found, against {before} on day {day}."
        if today.corpses >= MASS_DEATH_WORMS and not today.alive:
            return f"All {today.corpses} worms seem to have died at once since day {day}."
        return None

    def _objection_to_first(self, seen: Sequence[Seen]) -> str | None:
        if not self.calls[self.trusted[0].day].worms and (len(seen) == 1 or seen[1].alive):
            return "No worms were found."
        if len(seen) < 3 or not seen[1].alive:
            return None
        first, second = seen[0].alive, _accounted_for(seen[1])
        if _is_jump(first, second) and not _is_jump(seen[1].alive, _accounted_for(seen[2])):
            return f"The count jumps: {plural(first, 'worm')} found, against {second} next time."
        return None

    def day_calls(self) -> list[DayCall]:
        settled = settle(self._seen())
        position = {capture.day: at for at, capture in enumerate(self.trusted)}
        alive, days = settled[0].alive if settled else 0, []
        for capture in self.captures:
            if (at := position.get(capture.day)) is None:
                days.append(self._held_call(capture, alive))
            else:
                days.append(self._counted_call(at, settled[at]))
                alive = settled[at].alive
        return days

    def _held_call(self, capture: Capture, alive: int) -> DayCall:
        alone = [Visit(capture.frames)], [capture.corrections], self.comparisons
        calls = self.calls.get(capture.day) or call_visits(*alone)[0]
        return DayCall(
            day=capture.day,
            alive=alive,
            dead=0,
            held=self.held[capture.day],
            doubt=1,
            worms=calls.worms,
            later_frames=calls.later_frames,
            worm_length_px=capture.frames[0].worm_length_px,
        )

    def _counted_call(self, at: int, settled: Settled) -> DayCall:
        capture = self.trusted[at]
        calls = self.calls[capture.day]
        worms = calls.worms
        unexplained = abs(settled.alive - sum(worm.state is WormState.ALIVE for worm in worms))
        doubts = [*(worm.doubt for worm in worms), 1 - 0.5**unexplained, self._is_adrift(at)]
        return DayCall(
            day=capture.day,
            alive=settled.alive,
            dead=settled.dead,
            censored=settled.censored,
            missing=settled.missing,
            doubt=round(0.9 * max(doubts), 2),  # always behind held days in the queue
            worms=worms,
            later_frames=calls.later_frames,
            worm_length_px=capture.frames[0].worm_length_px,
            to_previous=self._to_previous(at),
        )

    def _to_previous(self, at: int) -> Affine | None:
        if self.visits[at].previous != at - 1:
            return None
        (a, b, c), (d, e, f), _ = np.linalg.inv(self.visits[at].layers[0]).tolist()
        return (a, b, c), (d, e, f)


def _accounted_for(seen: Seen) -> int:
    return seen.alive + seen.corpses + seen.dead + seen.censored


def _is_jump(before: int, after: int) -> bool:
    return abs(after - before) > max(JUMP_WORMS, JUMP_SHARE * before)


def _same_picture(day: int) -> str:
    return f"This is the same picture as day {day}'s, saved again."


def _is_copy(one: Sighting, other: Sighting) -> bool:
    """Where the plate stays put the grain may match too, but then the worms will have moved."""
    if quality.shared_grain(one.grain, other.grain) < COPY_GRAIN:
        return False
    theirs = other.centres * one.width / other.width
    clearest = one.centres[one.beliefs >= SURE]
    return all(within(theirs, centre, one.worm_length_px / 4) for centre in clearest)

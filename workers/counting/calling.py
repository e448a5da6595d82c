"""Call each thing on a plate alive, dead or no worm, with a person's corrections on top."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high, median_low

import numpy as np

from app.survival.calls import Correction, Worm, WormState
from workers.counting.census import Candidate, census
from workers.counting.comparisons import Comparisons
from workers.counting.finding import LIKELY, SURE
from workers.counting.posture import STILL
from workers.counting.registration import moved
from workers.counting.settling import Seen
from workers.counting.tracking import SAME_PLACE, UNMOVED, Place, Thing, Tracker, Visit, within

CORRECTION_REACH = 0.5  # in worm lengths
EVEN_BELIEF, STEEPNESS = 0.72, 1.8
SHORTNESS_COST = 6
PLAIN_ODDS = 2
CORRECTED_ODDS, REMAINS_ODDS, LEAST_CORPSE_ODDS = 10, 0.5, -0.3


@dataclass
class Calls:
    """One visit, before its count is settled."""

    seen: Seen
    worms: list[Worm]
    later_frames: list[list[Worm]]


def call_visits(
    visits: Sequence[Visit], corrections: Sequence[Sequence[Correction]], comparisons: Comparisons
) -> list[Calls]:
    tracker = Tracker(visits, comparisons)
    for at in range(len(visits)):
        tracker.add_visit(at)
    added = [_correct(tracker, at, said) for at, said in enumerate(corrections)]
    caller = _Caller(tracker)
    return [caller.call(at, vouched) for at, vouched in enumerate(added)]


def _correct(tracker: Tracker, at: int, corrections: Sequence[Correction]) -> bool:
    """Returns whether a person has added to the worms that the model counted."""
    added = []
    for correction in corrections:
        point = np.array([correction.x, correction.y])
        near = tracker.nearest(at, point, CORRECTION_REACH)
        # A person points at the marks that they were shown.
        near.sort(key=lambda thing: thing.belief < LIKELY)
        state = correction.state
        if not near and state is None:
            continue
        if near:
            thing = near[0]
        else:
            photo = tracker.visits[at].photo
            thing = tracker.add(at, Place(photo, point[None], UNMOVED), photo.worm_length_px)
            tracker.follow_back(thing, at)
        if thing.belief < LIKELY or (state is WormState.ALIVE and len(thing.places) > 1):
            added.append(thing)
        thing.corrected, thing.removed = True, state is None
        if state is WormState.ALIVE:
            thing.alive_through = max(thing.alive_through, at)
            thing.verdict = thing.verdict if thing.verdict and thing.verdict[0] > at else None
        elif state is not None:
            thing.alive_through = min(thing.alive_through, at - 1)
            earlier = thing.verdict[0] if thing.verdict else at
            thing.verdict = (min(earlier, at), state)
    for thing in list(tracker.on[at]):
        if thing.corrected and not thing.removed and max(thing.places) == at:
            _carry_on(tracker, thing, at)
    return any(not thing.removed for thing in added)


def _carry_on(tracker: Tracker, thing: Thing, at: int) -> None:
    """Follow a corrected thing on, taking over what the model made of it on later days."""
    drawn_by_hand = len(thing.places[at].midline) == 1
    if not (drawn_by_hand or thing.verdict):
        return
    said_dead = bool(thing.verdict and thing.verdict[1] is WormState.DEAD)
    tracker.follow_on(thing, at, surely=said_dead)
    for later in [visit for visit in thing.places if visit > at]:
        for other in tracker.nearest(later, thing.places[later].centre, SAME_PLACE):
            lasts = len(other.places) > 1 or later == at + 1
            if other is not thing and other.first == later and lasts:
                tracker.absorb(other)
                break


class _Caller:
    def __init__(self, tracker: Tracker) -> None:
        self.tracker = tracker
        self.ends = {thing: thing.end for thing in tracker.things}
        self.odds = _odds(tracker.things)
        self.worms: set[Thing] = set()
        self._choose_worms()

    def _choose_worms(self) -> None:
        visits: list[list[Thing]] = []
        for at, things in enumerate(self.tracker.on):
            living = [
                thing
                for thing in things
                if thing in self.odds
                and (thing.first == at or self._state(thing, at) is WormState.ALIVE)
            ]
            living.sort(key=lambda thing: -self.odds[thing])
            visits.append(self._less_dirt(at, living, visits[-1] if visits else []))
        ends = self.ends
        candidates = [
            [
                Candidate(self.odds[t], ends[t] is not None and ends[t] in (at, at + 1))
                for t in living
            ]
            for at, living in enumerate(visits)
        ]
        for living, count in zip(visits, census(candidates), strict=True):
            # Plain worms stay even when too many, so that a jump in the count is seen.
            plain = 0 if any(thing.corrected for thing in living) else PLAIN_ODDS
            self.worms |= {*living[:count], *(t for t in living if self.odds[t] >= plain)}

    def _less_dirt(self, at: int, living: list[Thing], before: Sequence[Thing]) -> list[Thing]:
        """What has never moved is no worm, unless it stands in for one transferred to this dish."""
        if self.tracker.visits[at].previous is not None:
            return living
        still = [t for t in living if len(t.places) > 1 and t.alive_through < 0 and not t.corrected]
        expected = sum(self.odds[t] > 0 and self.ends[t] is None for t in before)
        short = expected - sum(self.odds[t] > 0 and t not in still for t in living)
        dirt = {t for rank, t in enumerate(still) if rank >= short or self.odds[t] < PLAIN_ODDS}
        for thing in dirt:
            del self.odds[thing]
        return [thing for thing in living if thing not in dirt]

    def call(self, at: int, vouched: bool) -> Calls:
        worms = [thing for thing in self.tracker.on[at] if thing in self.worms]
        alive = [thing for thing in worms if self._state(thing, at) is WormState.ALIVE]
        verdicts = [t.verdict and t.verdict[1] for t in worms if self.ends[t] == at]
        later_frames = self._later_frames(at)
        in_frames = [sum(w.state is WormState.ALIVE for w in frame) for frame in later_frames]
        corrected = any(thing.corrected for thing in self.tracker.on[at])
        seen = Seen(
            alive=max(len(alive), 0 if corrected else median_low([len(alive), *in_frames])),
            surely_alive=sum(self.odds[thing] > 0 for thing in alive),
            corpses=verdicts.count(None),
            dead=verdicts.count(WormState.DEAD),
            censored=verdicts.count(WormState.CENSORED),
            vouched=vouched,
        )
        shown = [self._worm(thing, at) for thing in worms if thing.places[at].in_view]
        return Calls(seen, shown, later_frames)

    def _state(self, thing: Thing, at: int) -> WormState:
        end = self.ends[thing]
        if end is None or at < end:
            return WormState.ALIVE
        return thing.verdict[1] if thing.verdict else WormState.DEAD

    def _worm(self, thing: Thing, at: int) -> Worm:
        place = thing.places[at]
        doubt = 2 * (1 - max(thing.belief, 0.5))
        if at in (thing.first, self.ends[thing]):
            doubt = max(doubt, 1 - abs(place.likeness - STILL) / 0.03)
        return Worm(
            x=round(float(place.centre[0]), 1),
            y=round(float(place.centre[1]), 1),
            state=self._state(thing, at),
            length_px=round(thing.length_px, 1),
            doubt=0 if thing.corrected else round(doubt, 2),
            corrected=thing.corrected,
        )

    def _later_frames(self, at: int) -> list[list[Worm]]:
        """Corpses and dirt are where the first frame has them; any other find is a live worm."""
        visit = self.tracker.visits[at]
        if len(visit.frames) < 2:
            return []
        fixed = [
            thing
            for thing in self.tracker.on[at]
            if thing.places[at].in_view
            and (thing not in self.worms or self._state(thing, at) is not WormState.ALIVE)
        ]
        frames = []
        for frame, layers in zip(visit.frames[1:], self.tracker.frame_layers(visit), strict=True):
            free, worms = set(np.flatnonzero(frame.beliefs >= LIKELY).tolist()), []
            for thing in fixed:
                x, y = point = moved(layers[0] if layers else UNMOVED, thing.places[at].centre)
                free -= set(within(frame.centres, point, SAME_PLACE * frame.worm_length_px)[:1])
                if thing in self.worms:
                    worms.append(self._worm(thing, at).model_copy(update={"x": x, "y": y}))
            for index in sorted(free):
                x, y = frame.centres[index].round(1).tolist()
                length = round(float(frame.lengths_px[index]), 1)
                worms.append(Worm(x=x, y=y, state=WormState.ALIVE, length_px=length))
            frames.append(worms)
        return frames


def _odds(things: Sequence[Thing]) -> dict[Thing, float]:
    """The log odds that each thing is a worm, given what this plate's worms look like."""
    beliefs = {t: t.belief for t in things if not t.removed and (t.corrected or not t.on_lid)}
    clear = [thing for thing, belief in beliefs.items() if belief >= SURE and not thing.corrected]
    adult_px = median_low([thing.length_px for thing in clear] or [0])
    # Real dirt scores higher than drawn dirt, so even odds lie only a little below the usual worm.
    moving = [belief for t, belief in beliefs.items() if belief >= LIKELY and len(t.places) == 1]
    even = _logit(min(max(0.8 * median_high(moving or [0]), LIKELY), EVEN_BELIEF))
    odds: dict[Thing, float] = {}
    for thing, belief in beliefs.items():
        shortness = max(0.8 - thing.length_px / adult_px, 0) if adult_px else 0
        looks = STEEPNESS * (_logit(belief) - even) - SHORTNESS_COST * shortness
        if thing.corrected:
            odds[thing] = CORRECTED_ODDS
        elif thing.in_worms_place:
            odds[thing] = max(looks, REMAINS_ODDS)
        # Dirt keeps arriving, and must not turn a lost worm into a death.
        elif looks > LEAST_CORPSE_ODDS or thing.end is None:
            odds[thing] = looks
    return odds


def _logit(belief: float) -> float:
    belief = min(max(belief, 0.02), 0.97)
    return math.log(belief / (1 - belief))

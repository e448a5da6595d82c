"""Follow each thing on a plate for as long as it lies still.

A live worm is a new thing every day. A thing that lasts is a corpse, or was never a worm.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from app.survival.calls import WormState
from workers.counting.comparisons import Comparisons
from workers.counting.contrast import Points
from workers.counting.finding import LIKELY, SURE
from workers.counting.posture import STILL, Match
from workers.counting.registration import moved
from workers.counting.sighting import Sighting

CORPSE_STILL = 0.6  # a known corpse may fade and shrivel this far and still be itself
DIRT_STILL = 0.75  # dirt out of the agar's plane looks a little different every day
PLAINLY_MOVED = 0.85
REMAINS_BELIEF = 0.7
ANY_TURN = tuple(range(0, 360, 15))
SAME_PLACE = 0.45  # in worm lengths
NUDGE = 1.0
UNMOVED = np.eye(3)


@dataclass
class Visit:
    frames: Sequence[Sighting]
    previous: int | None = None  # the earlier visit that it could be laid over
    layers: list[Points] = field(default_factory=list)  # maps from that visit; the agar's first

    @property
    def photo(self) -> Sighting:
        return self.frames[0]


@dataclass(frozen=True)
class Place:
    """Where a thing lies on one visit: as last traced in `source`, then carried by `move`."""

    source: Sighting
    midline: Points
    move: Points
    belief: float = 0  # the network's; 0 where only the stored ink shows the thing
    likeness: float = 0  # to the thing on the visit before
    in_view: bool = True

    @cached_property
    def centre(self) -> Points:
        return moved(self.move, (self.midline.min(0) + self.midline.max(0)) / 2)

    def carried(self, match: Match, in_view: bool = True) -> "Place":
        return Place(self.source, self.midline, match.move, 0, match.likeness, in_view)


@dataclass(eq=False)
class Thing:
    places: dict[int, Place]  # by visit
    alive_through: int = -1  # the last visit on which it was seen, or said, to be alive
    verdict: tuple[int, WormState] | None = None  # a person's: dead or censored by that visit
    length_px: float = 0
    on_lid: bool = False  # or on the lens: it kept still while the agar moved
    in_worms_place: bool = False  # it lies where a worm did, so it is one, however shrivelled
    corrected: bool = False
    removed: bool = False

    @property
    def first(self) -> int:
        return min(self.places)

    @property
    def belief(self) -> float:
        """Judged while it was fresh, since corpses fade."""
        fresh = [self.places[visit].belief for visit in sorted(self.places)[:3]]
        looks = (max(fresh) + sum(fresh) / len(fresh)) / 2
        return 1 if self.corrected else max(looks, REMAINS_BELIEF * self.in_worms_place)

    @property
    def end(self) -> int | None:
        """The visit from which it is dead or censored: the first that shows it unchanged."""
        unchanged = [at for at in sorted(self.places)[1:] if at > self.alive_through]
        return min([*unchanged, *(self.verdict[:1] if self.verdict else ())], default=None)

    def days_still(self) -> int:
        return sum(at > self.alive_through and p.in_view for at, p in self.places.items()) - 1


class Tracker:
    def __init__(self, visits: Sequence[Visit], comparisons: Comparisons) -> None:
        self.visits, self.comparisons = visits, comparisons
        self.things: list[Thing] = []
        self.on: list[list[Thing]] = [[] for _ in visits]

    def add_visit(self, at: int) -> None:
        visit = self.visits[at]
        photo = visit.photo
        finds = {
            index: Place(photo, photo.midlines[index], UNMOVED, belief)
            for index, belief in enumerate(photo.beliefs.tolist())
        }
        gone = []
        if visit.previous is not None:
            earlier = sorted(self.on[visit.previous], key=lambda thing: -thing.belief)
            self._put_agar_first(visit, earlier)
            gone = [thing for thing in earlier if not self._stays(thing, at, finds)]
        for thing in gone:
            self._look_nearby(thing, at, finds)
        for thing in gone:
            self._look_for_remains(thing, at, finds)
        for index, place in finds.items():
            self.follow_back(self.add(at, place, float(photo.lengths_px[index])), at)
        self._watch_frames(at)

    def add(self, at: int, place: Place, length_px: float) -> Thing:
        self.things.append(Thing({}, length_px=length_px))
        self._put(self.things[-1], at, place)
        return self.things[-1]

    def absorb(self, double: Thing) -> None:
        """Forget a thing that has turned out to be another one."""
        self.things.remove(double)
        for at in double.places:
            self.on[at].remove(double)

    def follow_back(self, thing: Thing, at: int) -> None:
        """The network may have overlooked it before."""
        still = STILL if thing.places[at].belief >= SURE else DIRT_STILL
        while (previous := self.visits[at].previous) is not None:
            match = self._looking_back(thing.places[at], at)
            place = thing.places[at].carried(match)
            if match.likeness < still:
                return
            if any(t.belief >= LIKELY for t in self.nearest(previous, place.centre, SAME_PLACE)):
                return
            thing.places[at] = replace(thing.places[at], likeness=match.likeness)
            self._put(thing, at := previous, place)

    def follow_on(self, thing: Thing, at: int, surely: bool) -> None:
        """Carry a thing that a person added to later visits; `surely`, even where nothing shows."""
        for later, visit in enumerate(self.visits):
            if later > at and visit.previous in thing.places:
                place = thing.places[visit.previous]
                match = self._best(place, visit.photo, visit.layers)
                if match.likeness < (CORPSE_STILL if surely else STILL):
                    if not surely:
                        return
                    match = Match(0, visit.layers[0] @ place.move)
                self._put(thing, later, place.carried(match))

    def nearest(self, at: int, point: Points, worm_lengths: float) -> list[Thing]:
        """The things in view within reach of a point, nearest first."""
        shown = [thing for thing in self.on[at] if thing.places[at].in_view]
        centres = np.reshape([thing.places[at].centre for thing in shown], (-1, 2))
        reach = worm_lengths * self.visits[at].photo.worm_length_px
        return [shown[index] for index in within(centres, point, reach)]

    def _put(self, thing: Thing, at: int, place: Place) -> None:
        thing.places[at] = place
        self.on[at].append(thing)

    def _best(self, place: Place, photo: Sighting, layers: Sequence[Points]) -> Match:
        """Dirt on the lid lies still too, only on another layer."""
        matches = []
        for layer in layers:
            move = layer @ place.move
            matches.append(self.comparisons.match(place.source, place.midline, photo, move))
            if matches[-1].likeness >= STILL:
                break
        best = max(matches, key=lambda match: match.likeness)
        return best if best.likeness >= DIRT_STILL else matches[0]

    def _looking_back(self, place: Place, at: int) -> Match:
        visit = self.visits[at]
        assert visit.previous is not None
        layers = [np.linalg.inv(layer).astype(float) for layer in visit.layers]
        return self._best(place, self.visits[visit.previous].photo, layers)

    def _put_agar_first(self, visit: Visit, earlier: Sequence[Thing]) -> None:
        """The agar is the layer that the corpses move with, however dirty the lid."""
        assert visit.previous is not None
        if len(visit.layers) < 2:
            return
        worms = [thing for thing in earlier if thing.belief >= SURE]
        places = [t.places[visit.previous] for t in worms if self._arrived(t)][:12]

        def unmoved(layer: Points) -> int:
            return sum(self._best(p, visit.photo, [layer]).likeness >= STILL for p in places)

        visit.layers = sorted(visit.layers, key=unmoved, reverse=True)

    def _arrived(self, thing: Thing) -> bool:
        return self.visits[thing.first].previous is not None

    def _stays(self, thing: Thing, at: int, finds: dict[int, Place]) -> bool:
        visit = self.visits[at]
        assert visit.previous is not None
        before = thing.places[visit.previous]
        match = self._best(before, visit.photo, visit.layers)
        place = before.carried(match)
        if before.in_view and thing.days_still() >= 2:
            still = CORPSE_STILL
        elif before.in_view and thing.days_still() == 1 and thing.belief >= LIKELY:
            still = PLAINLY_MOVED  # it takes more to revive a worm than to keep it alive
        else:
            wormlike = thing.belief >= (LIKELY if self._arrived(thing) else (LIKELY + SURE) / 2)
            still = STILL if wormlike else DIRT_STILL
        if match.likeness < still:
            if match.likeness >= PLAINLY_MOVED:  # so that its doubt shows
                for index in _finds_near(visit.photo, finds, place.centre, SAME_PLACE)[:1]:
                    finds[index] = replace(finds[index], likeness=match.likeness)
            return False
        near = _finds_near(visit.photo, finds, place.centre, SAME_PLACE)
        # A speck must not claim a worm that has come to lie beside it.
        if near and thing.belief < LIKELY <= finds[near[0]].belief:
            was_there = self._looking_back(finds[near[0]], at).likeness >= DIRT_STILL
            near = near if was_there else []
        if near:
            find = finds.pop(near[0])
            # A poor tracing, or one of a passer-by, must not replace the shape looked for.
            shape = find if match.likeness >= DIRT_STILL and find.belief >= LIKELY else place
            place = Place(shape.source, shape.midline, shape.move, find.belief, match.likeness)
        astray = np.hypot(*(moved(visit.layers[0], before.centre) - place.centre))
        thing.on_lid |= bool(astray > visit.photo.worm_length_px)
        self._put(thing, at, place)
        return True

    def _look_nearby(self, thing: Thing, at: int, finds: dict[int, Place]) -> None:
        """A thing that had lain still is not where it was: pushed, alive after all, or faded."""
        visit = self.visits[at]
        assert visit.previous is not None
        if len(thing.places) < 2 or thing.alive_through >= visit.previous or thing.belief < LIKELY:
            return
        before = thing.places[visit.previous]
        expected = before.carried(Match(0, visit.layers[0] @ before.move), in_view=False)
        reach = NUDGE if before.in_view else SAME_PLACE
        for index in _finds_near(visit.photo, finds, expected.centre, reach)[:1]:
            find, shift = finds[index], np.eye(3)
            shift[:2, 2] = find.centre - expected.centre
            match = self.comparisons.match(
                before.source, before.midline, visit.photo, shift @ expected.move, ANY_TURN
            )
            sure_corpse = thing.days_still() >= 2 or not before.in_view
            close = np.hypot(*shift[:2, 2]) < SAME_PLACE * visit.photo.worm_length_px
            if match.likeness >= (DIRT_STILL if sure_corpse else PLAINLY_MOVED) or (
                close and (sure_corpse or find.belief < LIKELY)
            ):
                del finds[index]
                self._put(thing, at, Place(find.source, find.midline, UNMOVED, find.belief, STILL))
                return
            if before.in_view and not sure_corpse and find.belief >= LIKELY:
                thing.alive_through = visit.previous
                return
        # Kept in mind, so that it does not die again when it next shows.
        self._put(thing, at, expected)

    def _look_for_remains(self, thing: Thing, at: int, finds: dict[int, Place]) -> None:
        visit = self.visits[at]
        assert visit.previous is not None
        if thing.belief < REMAINS_BELIEF or thing.end is not None:
            return
        before, photo = thing.places[visit.previous], visit.photo
        move = visit.layers[0] @ before.move
        if not len(axis := self.comparisons.remains(before.source, before.midline, photo, move)):
            return
        place = Place(photo, axis, UNMOVED, REMAINS_BELIEF)
        if self.nearest(at, place.centre, SAME_PLACE) or self._lay_under(place, at):
            return
        # The network's own tracing is the better one, where it has any faith in it.
        for index in _finds_near(photo, finds, place.centre, SAME_PLACE)[:1]:
            find = finds.pop(index)
            place = find if find.belief >= LIKELY else place
        self.add(at, place, thing.length_px).in_worms_place = True

    def _lay_under(self, lump: Place, at: int) -> bool:
        """Whether a lump was there before the worm came, and only hidden by it."""
        visit = self.visits[at]
        assert visit.previous is not None
        if (earlier := self.visits[visit.previous].previous) is None:
            return False
        back = np.linalg.inv(visit.layers[0] @ self.visits[visit.previous].layers[0]).astype(float)
        match = self._best(lump, self.visits[earlier].photo, [back])
        there = self.nearest(earlier, moved(back, lump.centre), SAME_PLACE)
        return match.likeness >= CORPSE_STILL and all(t.belief < REMAINS_BELIEF for t in there)

    def frame_layers(self, visit: Visit) -> list[list[Points]]:
        """Maps onto each later frame; none for a frame too poor to prove anything."""
        first = visit.photo.quality
        return [
            self.comparisons.layers(visit.photo, frame)
            if frame.quality.sharpness > 0.8 * first.sharpness
            and frame.quality.contrast > 0.6 * first.contrast
            else []
            for frame in visit.frames[1:]
        ]

    def _watch_frames(self, at: int) -> None:
        """Movement between the frames of one capture proves life."""
        visit = self.visits[at]
        frames = zip(visit.frames[1:], self.frame_layers(visit), strict=True)
        usable = [(frame, layers) for frame, layers in frames if layers]
        if not usable:
            return
        watched = [t for t in self.on[at] if t.places[at].belief >= LIKELY and t.days_still() < 3]
        movements = Counter(
            thing
            for frame, layers in usable
            for thing in watched
            if self._best(thing.places[at], frame, layers).likeness < PLAINLY_MOVED
        )
        for thing, count in movements.items():
            # In a long burst, an odd frame or two is more likely another worm passing by.
            if count > len(usable) // 4:
                thing.alive_through = at


def within(centres: Points, point: Points, reach_px: float) -> list[int]:
    """The indices of the centres within reach, nearest first."""
    away = np.hypot(*(centres - point).T)
    near = np.flatnonzero(away <= reach_px)
    return [int(index) for index in near[np.argsort(away[near], kind="stable")]]


def _finds_near(
    photo: Sighting, finds: dict[int, Place], point: Points, worm_lengths: float
) -> list[int]:
    near = within(photo.centres, point, worm_lengths * photo.worm_length_px)
    return [index for index in near if index in finds]

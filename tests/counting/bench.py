"""A simulated plate that tests can stage scenes on."""

import cv2
import numpy as np

from app.survival.calls import Correction
from workers.counting.drawing import Build
from workers.counting.plate import Capture
from workers.counting.registration import moved
from workers.counting.sighting import look
from workers.counting.simulate import SimulatedPlate


class Bench:
    """Worms are numbered. Each keeps its place until it is told to crawl."""

    def __init__(self, worms=8, seed=0):
        self.plate = SimulatedPlate(seed)
        self.build = Build.of(np.random.default_rng(1), 2.6)
        self.midlines, self.moves, self.density = {}, {}, {}
        self.crawl(*range(worms))

    def crawl(self, *worms):
        """With no worm named, all of them."""
        before = list(self.midlines.values())
        for worm in worms or list(self.midlines):
            self.midlines[worm] = self.plate.crawl([*before, *self.midlines.values()])
        return self

    def crawl_all_but(self, *still):
        return self.crawl(*(worm for worm in self.midlines if worm not in still))

    def photo(self, day=0, hidden=()):
        worms = [
            (self.build, midline, self.density.get(worm, 0.85))
            for worm, midline in self.midlines.items()
            if worm not in hidden
        ]
        grey, self.moves[day] = self.plate.photograph(worms)
        return grey

    def capture(self, day, hidden=(), spoil=lambda grey: grey, **options):
        return Capture(day, [look(spoil(self.photo(day, hidden)))], **options)

    def correction(self, day, point, state):
        """`point` is on the agar."""
        x, y = moved(self.moves[day], point)
        return Correction(x=x, y=y, state=state)


def with_grain(picture):
    noise = np.random.default_rng(0).normal(0, 2, picture.shape)
    return np.clip(picture + noise, 0, 255).astype(np.uint8)


def blurred(grey):
    return with_grain(cv2.GaussianBlur(grey, (0, 0), 3))


def blank(grey):
    return np.full_like(grey, 128)


def fogged(grey):
    return with_grain(0.2 * grey + 150)


def overexposed(grey):
    return cv2.convertScaleAbs(grey, alpha=2.2)


def saved_again(grey):
    smaller = cv2.resize(grey, None, fx=0.9, fy=0.9, interpolation=cv2.INTER_AREA)
    return cv2.imdecode(cv2.imencode(".jpg", smaller, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], 0)


def column(days, name):
    return [getattr(day, name) for day in days]


def held_days(days):
    return [day.day for day in days if day.held]


def states_near(day, correction):
    return [w.state for w in day.worms if np.hypot(w.x - correction.x, w.y - correction.y) < 16]

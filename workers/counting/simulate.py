"""A simulated plate, photographed day after day on a backlit rig."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.random import Generator

from app.images.decode import Grey
from workers.counting import drawing
from workers.counting.contrast import Floats, Pixels, Points
from workers.counting.drawing import Build, between, clouds
from workers.counting.registration import moved

SIDE_PX = 1200
AGAR_RADIUS_PX = 540
WORM_PX = 31


class SimulatedPlate:
    """The agar and its dirt. Positions are on the agar, as if the dish were put down squarely."""

    def __init__(self, seed: int) -> None:
        self.random = random = np.random.default_rng(seed)
        shape = (SIDE_PX, SIDE_PX)
        y, x = np.indices(shape, np.float32)
        outward = np.hypot(x - SIDE_PX / 2, y - SIDE_PX / 2) - AGAR_RADIUS_PX
        wall = np.interp(outward, [-30, 0, 3, 7, 10, 16, 19, 27, 31], WALL_DENSITY)
        lawn = 0.04 * np.tanh(-(outward + 170 + 14 * clouds(random, shape, 200)) / 5)
        texture = 0.008 * clouds(random, shape, 4) + 0.01 * clouds(random, shape, 40)
        self.agar = np.asarray(wall + lawn + texture, np.float32)
        for _ in range(170):
            drawing.speck(self.agar, random, self._anywhere(), 14, between(random, 0.12, 0.6))
        for _ in range(14):
            drawing.track(self.agar, random, self._anywhere(), WORM_PX, 0.04)
        self.lid_specks = [self._anywhere() for _ in range(12)]
        self.lamp = np.asarray(175 + 6 * clouds(random, shape, 700), np.float32)
        self.noise = 2.2 * random.standard_normal((SIDE_PX + 200,) * 2, np.float32)

    def _anywhere(self) -> Points:
        angle = self.random.uniform(0, 2 * np.pi)
        radius = 0.9 * AGAR_RADIUS_PX * self.random.random() ** 0.5
        return np.asarray(SIDE_PX / 2 + radius * np.array([np.cos(angle), np.sin(angle)]))

    def crawl(self, clear_of: Sequence[Points] = (), length_px: float = WORM_PX) -> Points:
        """A midline in a fresh place and posture, apart from other worms if there is room."""
        taken = np.reshape([line.mean(0) for line in clear_of], (-1, 2))
        taken = np.concatenate([taken, self.lid_specks])
        for _ in range(50):
            at = self._anywhere()
            if np.hypot(*(taken - at).T).min() > 1.7 * WORM_PX:
                break
        return drawing.curve(_crawling(self.random), length_px) + at

    def photograph(self, worms: Sequence[tuple[Build, Points, float]]) -> tuple[Grey, Points]:
        """Takes each worm's build, midline and density. Also returns the map from agar to photo."""
        random, canvas = self.random, self.agar.copy()
        for build, midline, density in worms:
            build.draw(canvas, midline, density)
        move = _put_down(random.normal(0, 6), random.uniform(-12, 12, 2))
        canvas = self._seen_through(canvas, move)
        lid = _put_down(random.normal(0, 1.5), random.uniform(-3, 3, 2))
        for number, at in enumerate(self.lid_specks):
            drawing.spot(canvas, moved(move, moved(lid, at)), (2.6, 1.8), number, 1.2, hard=True)
        picture: Pixels = cv2.GaussianBlur(np.exp(-canvas) * self.lamp, (3, 3), 0.55)
        left, top = random.integers(200, size=2)
        picture += self.noise[top : top + SIDE_PX, left : left + SIDE_PX]
        return np.clip(picture, 0, 255).astype(np.uint8), move

    @staticmethod
    def _seen_through(canvas: Floats, move: Points) -> Floats:
        size = (SIDE_PX, SIDE_PX)
        return np.asarray(cv2.warpAffine(canvas, move, size, borderMode=cv2.BORDER_REPLICATE), "f")


WALL_DENSITY = [0, 0.12, 1.6, 1.4, 0.1, 0.3, 1.3, 0.7, 2.8]


def _put_down(degrees: float, shift: Points) -> Points:
    move = np.asarray(cv2.getRotationMatrix2D((SIDE_PX / 2, SIDE_PX / 2), degrees, 1), float)
    move[:, 2] += shift
    return move


def _crawling(random: Generator) -> Points:
    wave = np.sin(2 * np.pi * (random.uniform(1, 1.7) * drawing.ALONG + random.random()))
    bend = random.normal(0, 0.7) * drawing.ALONG
    return np.asarray(random.uniform(0.5, 0.9) * wave + bend + random.uniform(0, 2 * np.pi))


def draw_plate_series(
    death_days: Sequence[float], visit_days: Sequence[int], seed: int
) -> Iterator[tuple[int, Grey]]:
    """One worm for each death day, photographed on each visit day, in order of day.

    A worm takes its last posture on the last visit before its death day, so the counter calls it
    dead on the first visit on or after that day. One that is dead by the second visit has never
    been seen to move, and is taken for dirt, as it would be on a real plate.
    """
    plate = SimulatedPlate(seed)
    builds = [Build.of(plate.random, plate.random.uniform(2.3, 2.8)) for _ in death_days]
    sizes = WORM_PX * plate.random.uniform(0.9, 1.1, len(death_days))
    midlines: dict[int, Points] = {}
    for day in sorted(visit_days):
        yesterday = list(midlines.values())
        for worm, death_day in enumerate(death_days):
            if day < death_day or worm not in midlines:
                midlines[worm] = plate.crawl([*yesterday, *midlines.values()], sizes[worm])
        fading = [0.55 + 0.45 * 0.85 ** max(day - death_day, 0) for death_day in death_days]
        worms = [(builds[worm], line, 0.85 * fading[worm]) for worm, line in midlines.items()]
        yield day, plate.photograph(worms)[0]

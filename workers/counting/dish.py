"""Find the dish: the largest circle that has a strong edge nearly all the way round."""

from dataclasses import dataclass

import cv2
import numpy as np

from workers.counting.contrast import Pixels, Points, along, rescale

THUMBNAIL_PX = 240
GUESSES = 900
FARTHEST_WALL = 1.3  # in radii of the circle found
FAN = 9  # rays to each spoke
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
SPOKES = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1)


@dataclass(frozen=True)
class Dish:
    """The floor inside the wall. It need not be round, as the camera may be tilted."""

    centre: Points
    reach_px: Points  # along each of `SPOKES`

    @property
    def radius_px(self) -> float:
        return float(np.median(self.reach_px))

    @property
    def outline(self) -> Points:
        return np.asarray(self.centre + SPOKES * self.reach_px[:, None])

    def holds(self, points: Points, share: float = 1) -> Pixels:
        """Which points lie within that share of the way to the wall."""
        x, y = np.moveaxis(points - self.centre, -1, 0)
        reach = np.interp(np.arctan2(y, x), _ANGLES, self.reach_px, period=2 * np.pi)
        return np.asarray(np.hypot(x, y) < share * reach)


def find_dish(grey: Pixels) -> Dish | None:
    """None for a view with no wall in it, such as a microscope's."""
    zoom = THUMBNAIL_PX / max(grey.shape)
    if min(grey.shape) * zoom < THUMBNAIL_PX / 4:
        return None
    small = cv2.GaussianBlur(rescale(grey, zoom), (0, 0), 1)
    # Sharp edges only: a lamp's fall-off makes circles too.
    sharp = small - cv2.GaussianBlur(small, (0, 0), 4)
    slope_x, slope_y = (cv2.Sobel(sharp, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1)))
    slope = np.hypot(slope_x, slope_y)
    # The lawn's edge is round too, but faint: taking it for the wall would lose worms.
    least = max(0.012 * float(np.percentile(small, 90)), 2.5 * float(np.median(slope)), 0.8)
    edges = np.argwhere(slope > max(least, np.percentile(slope, 85)))[:, ::-1].astype(float)
    if len(edges) < 50:
        return None

    def strength(circles: Points) -> Points:
        """The outward slope that three quarters of each circle's visible part reaches."""
        ring = circles[:, None, :2] + circles[:, None, 2:] * SPOKES
        outward = along(slope_x, ring) * SPOKES[:, 0] + along(slope_y, ring) * SPOKES[:, 1]
        outward *= np.sign(outward.sum(1, keepdims=True))
        visible = ((ring > 1) & (ring < np.array(small.shape[::-1]) - 2)).all(2)
        ranked = np.sort(np.where(visible, outward, np.inf), 1)
        quartile = ranked[np.arange(len(ring)), visible.sum(1) // 4]
        sound = (visible.mean(1) > 0.45) & (circles[:, 2] > min(small.shape) / 5)
        return np.where(sound, quartile, 0)

    random = np.random.default_rng(0)
    guesses = _through(edges[random.integers(len(edges), size=(GUESSES, 3))])
    found = None
    while len(guesses):
        circles = guesses[np.argsort(-strength(guesses))[:4]]
        for step in (3, 1.5, 0.7):
            tried = (circles[:, None] + random.normal(0, step, (40, 3))).reshape(-1, 3)
            tried = np.concatenate([circles, tried])
            circles = tried[np.argsort(-strength(tried))[:4]]
        if (edge := strength(circles[:1])[0]) < least:
            break
        found, least = circles[0], max(least, edge / 3)
        apart = np.hypot(*(guesses[:, :2] - found[:2]).T)
        guesses = guesses[(guesses[:, 2] > FARTHEST_WALL * found[2]) & (apart < 0.3 * found[2])]
    if found is None:
        return None
    centre, radius_px = (found[:2] + 0.5) / zoom - 0.5, found[2] / zoom
    reach = _floor_edge(grey, centre, radius_px)
    if np.isfinite(reach).mean() < 0.4:
        return None
    return Dish(centre, np.where(np.isfinite(reach), reach, 1.1 * radius_px))


def _floor_edge(grey: Pixels, centre: Points, radius_px: float) -> Points:
    """How far the floor runs along each spoke; infinite where no wall is met."""
    radii = np.arange(0.8, FARTHEST_WALL, 1 / 400) * radius_px
    angles = np.linspace(0, 2 * np.pi, len(SPOKES) * FAN, endpoint=False) - np.pi / len(SPOKES)
    rays = np.stack([np.cos(angles), np.sin(angles)], 1)[:, None] * radii[:, None] + centre
    levels = cv2.blur(along(grey, np.clip(rays, 0, np.array(grey.shape[::-1]) - 1)), (2, 1))
    # A step within a few pixels, which the shadow of the meniscus is not.
    steps = np.abs(levels[:, 3:] - levels[:, :-3])
    least = max(0.2 * np.median(levels[:, :12]), 8 * np.median(steps[:, :12]), 4)
    first = np.where((steps > least).any(1), radii[(steps > least).argmax(1) + 2], np.inf)
    # Worms and dirt stop single rays; only the wall stops a whole fan, and the fans beside it.
    reach = np.sort(first.reshape(-1, FAN))[:, -3]
    return np.asarray(np.median([np.roll(reach, shift) for shift in range(-2, 3)], axis=0))


def _through(triples: Points) -> Points:
    """The circle (x, y, radius) through each three points, unless they are nearly in line."""
    a, b, c = (triples[..., 0] + 1j * triples[..., 1]).T
    b, c = b - a, c - a
    centre = (abs(b) ** 2 * c - abs(c) ** 2 * b) / (2j * ((b.conj() * c).imag + 1e-6))
    circles = np.stack([(a + centre).real, (a + centre).imag, abs(centre)], 1)
    return circles[circles[:, 2] < THUMBNAIL_PX]

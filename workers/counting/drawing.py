"""Draw worms, and the things that pass for them, as optical density on a canvas."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from workers.counting.contrast import Floats, Pixels, Points

BODY_POINTS = 25
ALONG = np.linspace(0, 1, BODY_POINTS)
SUPERSAMPLING = 4


def between(random: Generator, low: float, high: float) -> float:
    """Log-uniform, as suits sizes and contrasts."""
    return float(low * (high / low) ** random.random())


def curve(heading: Points, length_px: float) -> Points:
    """The line that follows `heading` (radians), with its middle point at the origin."""
    steps = np.stack([np.cos(heading), np.sin(heading)], 1) * length_px / (len(heading) - 1)
    line = np.cumsum(steps, 0)
    return np.asarray(line - line[len(line) // 2])


def posture(random: Generator) -> Points:
    """Headings along a body: crawling, slack with age, stiff, curled or coiled."""
    kinds = [(0.45, 1.35, 1.0), (0.1, 0.6, 1.5), (0.0, 0.15, 0.6), (0.1, 0.7, 3.6)]
    least, most, bend = kinds[random.choice(4, p=[0.38, 0.28, 0.2, 0.14])]
    wave = np.sin(2 * np.pi * (random.uniform(0.7, 2.0) * ALONG + random.random()))
    heading = random.uniform(least, most) * wave + np.clip(random.normal(0, bend), -6, 6) * ALONG
    if random.random() < 0.12:
        coiled = np.clip(ALONG / random.choice([1, random.uniform(0.55, 1)]), 0, 1)
        heading = 0.3 * heading + random.choice([-1, 1]) * random.uniform(5, 8.5) * coiled
    if random.random() < 0.3:
        heading += random.normal(0, 1.1) * np.clip(1 - ALONG / 0.3, 0, 1)
    return np.asarray(heading + random.uniform(0, 2 * np.pi))


def stroke(
    canvas: Floats, line: Points, radii: Points | float, density: Points | float, blur: float = 0.0
) -> None:
    """Add a band along `line`. `radii` and `density` may vary from point to point."""
    margin = np.max(radii) + 2.5 * blur + 2
    left, top = np.maximum(line.min(0) - margin, 0).astype(int)
    right, bottom = np.minimum(line.max(0) + margin + 1, canvas.shape[::-1]).astype(int)
    if right <= left or bottom <= top:
        return
    tangent = np.diff(line, axis=0, append=2 * line[-1:] - line[-2:-1])
    normal = tangent[:, ::-1] * (1, -1) / (np.hypot(*tangent.T)[:, None] + 1e-9)
    # Filling takes in the outline's own pixels, which would fatten thin lines.
    side = normal * np.maximum(np.reshape(radii, (-1, 1)) * SUPERSAMPLING - 0.5, 0)
    middle = (line - (left, top) + 0.5) * SUPERSAMPLING - 0.5
    one, other = np.int32(np.round(middle + side)), np.int32(np.round(middle - side))
    quads = np.stack([one[:-1], one[1:], other[1:], other[:-1]], 1)  # type: ignore[index]
    densities = np.broadcast_to(density, len(line))
    peak = densities[np.abs(densities).argmax()] + 1e-9
    fine = np.zeros(((bottom - top) * SUPERSAMPLING, (right - left) * SUPERSAMPLING), np.uint8)
    for quad, shade in zip(quads, (densities * 255 / peak).tolist(), strict=False):
        cv2.fillConvexPoly(fine, quad, (shade,))
    band: Pixels = cv2.resize(fine, (right - left, bottom - top), interpolation=cv2.INTER_AREA)
    band = band.astype(np.float32) * np.float32(peak / 255)
    canvas[top:bottom, left:right] += cv2.GaussianBlur(band, (0, 0), blur) if blur else band


@dataclass(frozen=True)
class Build:
    """One worm's shape and shading, from head to tail."""

    radii: Points
    shade: Points
    hollow: float  # how much lighter the gut is than the flanks

    @classmethod
    def of(cls, random: Generator, width_px: float) -> "Build":
        head = np.clip(ALONG / random.uniform(0.1, 0.3), 0.15, 1) ** 0.5
        tail = np.clip((1 - ALONG) / random.uniform(0.12, 0.4), 0.03, 1) ** 0.75
        mottle = np.interp(ALONG, np.linspace(0, 1, 8), random.normal(0, 1, 8))
        shade = np.exp(mottle * between(random, 0.04, 0.3))
        shade *= 1 - random.uniform(0, 0.6) * np.clip(1.5 - ALONG / 0.15, 0, 1)
        hollow = random.uniform(0.2, 0.7) if random.random() < 0.15 and width_px > 2.4 else 0
        return cls(width_px / 2 * head * tail, shade, hollow)

    def draw(self, canvas: Floats, midline: Points, density: float) -> None:
        stroke(canvas, midline, self.radii, self.shade * density)
        if self.hollow:
            stroke(canvas, midline, self.radii / 2, -self.hollow * density * self.shade)


def spot(
    canvas: Floats, at: Points, radii: tuple[float, float], angle: float, density: float, hard: bool
) -> None:
    """An oval: hard like an egg or grit, or soft like dirt out of focus."""
    reach = int(max(radii) * (1.3 if hard else 2.5)) + 2
    left, top = max(int(at[0]) - reach, 0), max(int(at[1]) - reach, 0)
    patch = canvas[top : max(int(at[1]) + reach + 1, 0), left : max(int(at[0]) + reach + 1, 0)]
    x = np.arange(patch.shape[1]) + left - at[0]
    y = np.arange(patch.shape[0])[:, None] + top - at[1]
    cos, sin = np.cos(angle), np.sin(angle)
    away = ((x * cos + y * sin) / radii[0]) ** 2 + ((y * cos - x * sin) / radii[1]) ** 2
    patch += density * np.exp(-(away**3 if hard else away))


def speck(canvas: Floats, random: Generator, at: Points, worm_px: float, density: float) -> None:
    """Grit, a crumb or a smudge, of one or several lumps."""
    size, hard = between(random, 0.025, 0.16) * worm_px, random.random() < 0.45
    if random.random() < 0.12:  # a mottled heap, or a string of crumbs
        spread = worm_px * random.uniform(0.03, 0.16, 2)
        turn = cv2.getRotationMatrix2D((0, 0), random.uniform(0, 180), 1)[:, :2]
        spot(canvas, at, (spread.mean() * 1.3,) * 2, 0, density * random.uniform(0, 0.6), False)
        for crumb in at + random.normal(0, spread, (random.integers(4, 10), 2)) @ turn:
            radii = (between(random, 0.8, 3), between(random, 0.7, 2))
            spot(canvas, crumb, radii, random.uniform(0, 3), density * random.uniform(0.2, 1), hard)
        return
    for lump in range(random.choice([1, 1, 1, 2, 4])):
        radii = (size * random.uniform(0.7, 1.4), max(size * random.uniform(0.3, 0.9), 0.6))
        offset = random.normal(0, size * 0.9, 2) * (lump > 0)
        spot(canvas, at + offset, radii, random.uniform(0, np.pi), density, hard)


def flake(canvas: Floats, random: Generator, at: Points, worm_px: float, density: float) -> None:
    """A ragged lump as long as a small worm, but broader: dust, a crystal, torn agar."""
    shape = (48, 48)
    long = worm_px * random.uniform(0.13, 0.42)
    radii = (long, max(long * random.uniform(0.3, 0.8), 0.09 * worm_px))
    heap = np.zeros(shape, np.float32)
    spot(heap, np.array([24.0, 24]), radii, random.uniform(0, np.pi), 1, hard=False)
    ragged = heap * (1 + clouds(random, shape, between(random, 2, 6)) * random.uniform(0.15, 0.6))
    lump: Pixels = np.clip((ragged - 0.3) * between(random, 1.5, 8), 0, 1)
    lump = lump * np.exp(clouds(random, shape, 2.5) * random.uniform(0, 0.6))
    lump = lump + heap * random.uniform(0, 0.25)
    if random.random() < 0.4:  # it bends the light to one side
        lump = lump - 0.25 * np.roll(lump, random.integers(-3, 4, 2), (0, 1))
    place = np.array([[1, 0, at[0] - 24], [0, 1, at[1] - 24]])
    placed: Pixels = cv2.warpAffine(lump.astype(np.float32), place, canvas.shape[::-1])
    canvas += density * placed


def fibre(canvas: Floats, random: Generator, at: Points, worm_px: float, density: float) -> None:
    """Lint or a scratch: even in width, and too long, too short, too thin or kinked for a worm."""
    length = worm_px * between(random, 0.3, 5)
    turns = random.normal(0, between(random, 0.01, 0.25), BODY_POINTS) + random.normal(0, 0.04)
    turns += random.normal(0, 1.1, BODY_POINTS) * (random.random(BODY_POINTS) < 0.06)
    line = curve(np.cumsum(turns) + random.uniform(0, 7), length) + at
    radius, blur = between(random, 0.25, 1.2), random.choice([0, 0, 0.8, 1.6])
    if 0.55 < length / worm_px < 1.7:
        radius, blur = (between(random, 0.15, 0.35), 0) if blur < 1 else (radius, 2.0)
    uneven = np.exp(random.normal(0, random.uniform(0, 0.5), BODY_POINTS))
    stroke(canvas, line, radius, density * uneven, blur)


def track(canvas: Floats, random: Generator, at: Points, worm_px: float, density: float) -> None:
    """The faint groove that a worm leaves in the lawn."""
    worms_long = between(random, 0.5, 4)
    distance = np.linspace(0, worms_long, int(10 * worms_long) + 4)
    heading = random.uniform(0.3, 1) * np.sin(random.uniform(6, 12) * distance + random.random())
    heading += np.cumsum(random.normal(0, 0.15, len(distance))) + random.uniform(0, 7)
    line = curve(heading, worms_long * worm_px) + at
    uneven = density * random.uniform(0.4, 1.2, len(line))
    radius = between(random, 0.5, 1.5)
    stroke(canvas, line, radius, uneven, random.uniform(0.3, 1.2))
    if random.random() < 0.6:
        stroke(canvas, line + random.normal(0, 1.6, 2), radius, -uneven, 0.8)


def bubble(canvas: Floats, random: Generator, at: Points, worm_px: float, density: float) -> None:
    """A bubble, pit or droplet: a true circle, often shaded on one side only."""
    radius = between(random, 0.05, 0.6) * worm_px
    angle = ALONG * 2 * np.pi + random.uniform(0, 7)
    ring = np.stack([np.cos(angle), np.sin(angle)], 1) * radius
    side = np.clip(1 - random.uniform(0, 2) * np.sin(np.pi * ALONG), 0, 1)
    width = min(between(random, 0.5, 2.2), radius * 0.6)
    if 3.1 < radius < 0.24 * worm_px and side.min() > 0.2:  # else the twin of a coiled worm
        width = random.choice([0.35, radius * 0.9])
    stroke(canvas, ring + at, width, density * side, random.uniform(0.2, 1.2))
    inside = random.choice([-0.5, -0.25, 0.2]) * min(density, 0.5)
    if side.min() < 0.2:  # lit from one side
        spot(canvas, at - ring[0] / 2, (radius * 0.7,) * 2, 0, -abs(inside) / 2, hard=False)
    spot(canvas, at, (radius * 0.8, radius * 0.8), 0, inside, hard=random.random() < 0.5)


def clouds(random: Generator, shape: tuple[int, ...], cell_px: float) -> Floats:
    """Smooth noise of about unit spread."""
    cells = random.standard_normal([int(side / cell_px) + 2 for side in shape], np.float32)
    return np.asarray(cv2.resize(cells, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)

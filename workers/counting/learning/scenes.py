"""Simulated pieces of plate, over the range of rigs, dirt and lighting that labs have."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.random import Generator

from workers.counting import drawing
from workers.counting.contrast import Floats, Pixels, Points, along, darkness, rescale
from workers.counting.drawing import between, clouds
from workers.counting.network import MIDLINE_POINTS

SIDE_PX = 256
FAINTEST_WORM = 3.5  # in grain; anything fainter is taught neither as a worm nor as none


@dataclass
class Scene:
    darkness: Floats
    midlines: Points  # of drawn worms
    known: Pixels  # 0 where nobody can say whether there is a worm
    marks: Points = field(default_factory=lambda: np.zeros((0, 2)))  # somewhere on a real worm


def draw_scene(random: Generator) -> Scene:
    shape = (SIDE_PX, SIDE_PX)
    worm_px, density = between(random, 23, 46), between(random, 0.12, 1.6)
    canvas = _agar(random, density)
    _litter(canvas, random, worm_px, density)
    count = random.choice([0, 6, 12, 18, 28, 45], p=[0.1, 0.2, 0.25, 0.2, 0.15, 0.1])
    rim, outward = np.ones(shape, np.float32), np.full(shape, -SIDE_PX, np.float32)
    if random.random() < 0.45:
        rim, outward = _rim(random)
    midlines = draw_worms(canvas, random, worm_px, density, count, outward)
    # Whatever lies on the wall or the bench is no worm on the plate.
    midlines = midlines[along(outward, midlines).mean(1) < 7]
    if random.random() < 0.25:  # oblique light gives everything a bright edge
        shift = np.array([[1, 0, random.normal(0, 1)], [0, 1, random.normal(0, 1)]])
        canvas -= random.uniform(0.1, 0.5) * cv2.warpAffine(canvas, shift, shape)
    light = np.exp(-np.maximum(canvas, -0.7) + clouds(random, shape, 150) * random.uniform(0, 0.15))
    light *= rim
    if random.random() < 0.08:  # a seam between stitched tiles
        light[:, : random.integers(SIDE_PX)] *= random.uniform(0.6, 0.95)
    picture = _photograph(light, random, density)
    return scene_of(darkness(picture), midlines, np.ones(shape, np.uint8), outward < 0)


def scene_of(dark: Floats, midlines: Points, known: Pixels, clear: Pixels) -> Scene:
    """Sets aside drawn worms that are too faint to see, or lie off the `clear` agar."""
    seen = np.median(along(dark * clear, midlines[:, 1:-1]), axis=1) > FAINTEST_WORM
    for x, y in midlines[~seen, MIDLINE_POINTS // 2]:
        cv2.circle(known, (int(x), int(y)), 10, (0,), -1)
    return Scene(dark, midlines[seen], known)


def draw_worms(
    canvas: Floats,
    random: Generator,
    worm_px: float,
    density: float,
    count: int,
    outward: Floats | None = None,
) -> Points:
    """Adults, some crossing, side by side or along the wall (see `_rim`). Returns midlines."""
    by_wall = (
        np.zeros((0, 2), int) if outward is None else np.argwhere(abs(outward[1:, 1:] + 5) < 3)
    )
    slimness, sociable = between(random, 9.5, 22), random.choice([0.05, 0.2, 0.55])
    bodies: list[Points] = []
    heading = drawing.posture(random)
    for _ in range(count):
        length = worm_px * random.uniform(0.72, 1.2)
        width = length / slimness * random.uniform(0.8, 1.2)
        if random.random() < 0.06:  # shrunken with age
            length, width = max(length * 0.7, 19), max(width, length / 11)
        at, last_heading, heading = random.uniform(0, SIDE_PX, 2), heading, drawing.posture(random)
        if bodies and random.random() < sociable:
            at = bodies[-1][random.integers(drawing.BODY_POINTS)] + random.normal(0, length / 6, 2)
            if random.random() < 0.35:
                heading = 0.7 * last_heading + 0.3 * (
                    heading - heading.mean() + last_heading.mean()
                )
        elif outward is not None and len(by_wall) and random.random() < 0.2:
            y, x = by_wall[random.integers(len(by_wall))]
            slope = outward[y + 1, x] - outward[y, x], outward[y, x + 1] - outward[y, x]
            heading = (heading - heading.mean()) * random.uniform(0.1, 0.7) + np.arctan2(*slope)
            at, heading = np.array([x, y], float), heading + random.normal(np.pi / 2, 0.25)
        if any(np.hypot(*(body[drawing.BODY_POINTS // 2] - at)) < 4 for body in bodies):
            continue
        bodies.append(drawing.curve(heading, length) + at)
        faded = random.uniform(0.45, 0.8) if random.random() < 0.2 else random.uniform(0.8, 1.25)
        drawing.Build.of(random, width).draw(canvas, bodies[-1], density * faded)
    every = (drawing.BODY_POINTS - 1) // (MIDLINE_POINTS - 1)
    return np.reshape(bodies, (-1, drawing.BODY_POINTS, 2))[:, ::every]


def draw_lumps(canvas: Floats, random: Generator, worm_px: float, density: float) -> None:
    """Flakes and bubbles, the dirt most like a worm half sunk in the lawn."""
    for draw, most in ((drawing.flake, 12), (drawing.bubble, 7)):
        for at in random.uniform(0, SIDE_PX, (random.integers(most), 2)):
            draw(canvas, random, at, worm_px, density * between(random, 0.3, 2.5))


def _agar(random: Generator, density: float) -> Floats:
    shape = (SIDE_PX, SIDE_PX)
    strength = min(density, 0.8)
    canvas: Pixels = (
        clouds(random, shape, between(random, 6, 30)) * strength * between(random, 0.004, 0.07)
    )
    grain: Pixels = clouds(random, shape, between(random, 1.5, 5))
    if random.random() < 0.4:  # wrinkles
        grain = np.exp(-4 * clouds(random, shape, between(random, 5, 14)) ** 2) + grain / 3
        grain = np.asarray(grain - np.roll(grain, random.integers(1, 3), random.integers(2)))
    patchy = np.exp(clouds(random, shape, 60) * random.uniform(0, 0.7))
    canvas += grain * patchy * strength * between(random, 0.005, 0.1)
    if random.random() < 0.3:  # the lawn's edge
        across = clouds(random, shape, 170) * 40
        edge = np.exp(-((across / between(random, 0.5, 3)) ** 2)) * random.normal(0, 0.2)
        canvas += strength * (edge + np.tanh(across) * random.normal(0, 0.06))
    return np.asarray(canvas, np.float32)


def _litter(canvas: Floats, random: Generator, worm_px: float, density: float) -> None:
    def places(most: int) -> Points:
        count = int(most * random.random() ** 1.5)
        return random.uniform(0, SIDE_PX, (count, 2))

    for at in places(55):
        drawing.speck(canvas, random, at, worm_px, density * between(random, 0.08, 1.2))
    for at in places(9):
        drawing.speck(canvas, random, at, worm_px * 1.2, between(random, 0.5, 4))
    for at in places(9):
        drawing.fibre(canvas, random, at, worm_px, density * between(random, 0.2, 2))
    for at in places(14):
        drawing.track(canvas, random, at, worm_px, min(density, 0.8) * between(random, 0.08, 0.33))
    draw_lumps(canvas, random, worm_px, density)
    if random.random() < 0.2:  # larvae, and eggs in clutches
        for at in places(25):
            length = min(worm_px * random.uniform(0.2, 0.42), 14)
            larva = drawing.curve(drawing.posture(random), length) + at
            drawing.Build.of(random, length / 14).draw(canvas, larva, density)
        for clutch in places(8):
            for at in clutch + random.normal(0, 4, (random.integers(1, 9), 2)):
                drawing.spot(canvas, at, (1.1, 0.7), random.uniform(0, 3), density, hard=True)
    if random.random() < 0.15:  # pen on the lid, or a crack in the agar
        for at in places(5):
            line = drawing.curve(drawing.posture(random), worm_px * between(random, 1.8, 5)) + at
            radii = between(random, 1.5, 9) * random.uniform(0.8, 1.2, len(line))
            drawing.stroke(canvas, line, radii, between(random, 0.3, 2), between(random, 0.4, 3))


def _rim(random: Generator) -> tuple[Floats, Pixels]:
    """The dish wall: bright and dark rings, broken by glints, scuffs and condensation.

    Returns the light that it lets through, and how far each pixel is beyond the agar's edge.
    """
    shape = (SIDE_PX, SIDE_PX)
    radius, angle = between(random, 60, 1200), random.uniform(0, 7)
    centre = SIDE_PX / 2 + (radius - random.uniform(-30, min(100, 1.5 * radius))) * np.array(
        [np.cos(angle), np.sin(angle)]
    )
    y, x = np.indices(shape, np.float32)
    outward = np.hypot(x - centre[0], y - centre[1]) - radius
    edges = np.cumsum(
        [between(random, 1.5, 12) for _ in range(random.choice([2, 2, *range(3, 12)]))]
    )
    levels = [1.0, *(between(random, 0.03, 1.5) if ring % 2 else between(random, 0.02, 0.6)
                     for ring in range(len(edges) - 2))]  # fmt: skip
    levels.append(random.choice([0, 0.04, 0.3, 1.1]))
    rings = np.interp(
        outward, np.ravel([edges - 0.7, edges + 0.7], "F")[1:], np.repeat(levels, 2)[1:]
    )
    shadow = 1 - random.choice([0, 0, 0.4, 0.8]) * np.exp(
        np.minimum(outward, 0) / between(random, 4, 60)
    )
    # Noise stretched along the wall cuts its rings into worm-sized pieces.
    around = (np.arctan2(y - centre[1], x - centre[0]) - angle) % (2 * np.pi) * radius
    scuffs = cv2.remap(
        random.standard_normal((64, 64), np.float32),
        np.asarray(around / between(random, 4, 40) % 63, np.float32),
        np.asarray(outward / between(random, 1.5, 6) % 63, np.float32),
        cv2.INTER_LINEAR,
    )
    wall = (outward > edges[0] - random.uniform(0, 5)) * np.clip(clouds(random, shape, 70), 0, 1.5)
    scratches = np.asarray(scuffs * wall * random.uniform(0, 1.2) * (len(edges) > 2), np.float32)
    for _ in range(random.choice([0, 25, 60, 110]) * (len(edges) > 2)):
        bearing = angle + np.pi + random.normal(0, 60) / radius
        at = (radius + edges[0] - 3 + abs(random.normal(0, 6))) * np.array(
            [np.cos(bearing), np.sin(bearing)]
        )
        heading = bearing + np.pi / 2 + random.normal(0, 0.4) + np.cumsum(random.normal(0, 0.35, 8))
        burr = drawing.curve(heading, between(random, 6, 28)) + centre + at
        drawing.stroke(scratches, burr, between(random, 0.4, 1.3), random.uniform(-0.4, 0.9))
    light = rings * shadow * np.exp(-scratches)
    return np.asarray(light, np.float32), np.asarray(outward - edges[0], np.float32)


def _photograph(light: Pixels, random: Generator, density: float) -> Floats:
    level = between(random, 35, 290)
    exposed: Pixels = light.astype(np.float32) * level
    picture: Pixels = cv2.GaussianBlur(exposed, (0, 0), between(random, 0.4, 1.2))
    if random.random() < 0.2:  # phones sharpen
        picture += random.uniform(0.3, 1.2) * (picture - cv2.GaussianBlur(picture, (0, 0), 1.5))
    noise = cv2.GaussianBlur(
        random.standard_normal(picture.shape, np.float32), (3, 3), between(random, 0.3, 0.8)
    )
    picture += noise * (level * min(density, 0.7) * between(random, 0.006, 0.1))
    enlarged = random.random() < 0.1  # from a photo with few pixels to a worm
    if enlarged:
        picture = rescale(picture, random.choice([0.5, 0.625, 0.75]))
    grey: Pixels | None = np.clip(picture, 0, 255).round().astype(np.uint8)
    if random.random() < (0.6 if enlarged else 0.2):
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(50, 95))]
        grey = cv2.imdecode(cv2.imencode(".jpg", np.asarray(grey), quality)[1], 0)
    stored = np.asarray(grey, np.float32)
    return rescale(stored, SIDE_PX / len(stored)) if enlarged else stored

"""The paper's random subwindows: 32 × 32 pixels, each channel normalised on its own.

A million of them would fill 3 GB, and a tree reads only a few pixels of each. So a subwindow is
kept as its place in an image pyramid with its mean and spread, and pixels are read when asked for.
"""

import zlib
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from workers.learning.cropping import SIDE_PX, Pixels

WINDOW_PX = 32
SMALLEST_PX = 8
LEVEL_SIDES = SIDE_PX >> np.arange(4)  # down to WINDOW_PX
LEVEL_STARTS = np.concatenate([[0], np.cumsum(3 * LEVEL_SIDES**2)])
PYRAMID_BYTES = int(LEVEL_STARTS[-1])
LEAST_SPREAD = 1.0  # in grey levels, so that a flat window is not divided by zero

SizeRange = tuple[int, int]  # in percent of the image's side
Ints = NDArray[np.int32]
Floats = NDArray[np.float32]


class Subwindows(NamedTuple):
    pyramids: Pixels  # image, byte
    places: Ints  # image, window, (first byte, bytes in a row, side in pixels)
    tones: Floats  # image, window, (three means, three inverse spreads)


def pyramid(pixels: Pixels) -> Pixels:
    levels = [
        cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA) for side in LEVEL_SIDES
    ]
    return np.concatenate([level.ravel() for level in levels])


def full_size(pyramids: Pixels) -> Pixels:
    return pyramids[:, : LEVEL_STARTS[1]].reshape(-1, SIDE_PX, SIDE_PX, 3)


def cut(pyramids: Pixels, sizes: SizeRange, count: int) -> Subwindows:
    """Seeded by each image's own pixels, so that its call does not depend on its company."""
    places = np.empty((len(pyramids), count, 3), np.int32)
    tones = np.empty((len(pyramids), count, 6), np.float32)
    for image, place, tone in zip(pyramids, places, tones, strict=True):
        rng = np.random.default_rng(zlib.crc32(image[LEVEL_STARTS[-2] :].tobytes()))
        smallest, largest = (max(SMALLEST_PX, percent * SIDE_PX // 100) for percent in sizes)
        side = rng.integers(smallest, largest + 1, count)
        # The coarsest level that still has a pixel for each of the subwindow's.
        level = np.log2(np.maximum(side // WINDOW_PX, 1)).astype(int)
        side, level_side = side >> level, LEVEL_SIDES[level]
        top, left = rng.integers(0, level_side - side + 1, (2, count))
        start = LEVEL_STARTS[level] + 3 * (top * level_side + left)
        place[:] = np.column_stack([start, 3 * level_side, side])
        for at in np.unique(level):
            pixels = image[LEVEL_STARTS[at] : LEVEL_STARTS[at + 1]].reshape(LEVEL_SIDES[at], -1, 3)
            here = level == at
            tone[here] = _tones(pixels, top[here], left[here], side[here])
    return Subwindows(pyramids, places, tones)


def _tones(pixels: Pixels, top: Ints, left: Ints, side: Ints) -> Floats:
    bottom, right = top + side, left + side
    mean, mean_square = (
        (sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left])
        / side[:, None] ** 2
        for sums in cv2.integral2(pixels)
    )
    return np.hstack([mean, np.maximum(mean_square - mean**2, LEAST_SPREAD**2) ** -0.5])

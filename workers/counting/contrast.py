"""Bring any rig's photo to one footing: one worm size, dark on flat ground, in units of grain."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Points = NDArray[np.float64]  # x and y on the last axis
Pixels = NDArray[Any]  # OpenCV does not say which type it returns

WORM_PX = 32  # the length of a typical adult after `rescale`
GROUND_STEP_PX = 3
GRAIN_STEP_PX = 6


def rescale(picture: Pixels, zoom: float) -> Floats:
    """Resize by exactly `zoom`, so that pixel x lands on (x + 0.5) * zoom - 0.5."""
    while zoom <= 0.5 and min(picture.shape) >= 4:
        picture = cv2.resize(picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        zoom *= 2
    values: Pixels = picture.astype(np.float32)
    if zoom < 0.9:  # much quicker than INTER_AREA at odd ratios
        values = cv2.GaussianBlur(values, (3, 3), 0.36 / zoom)
    zoom = max(zoom, 1 / min(values.shape))
    method = cv2.INTER_CUBIC if zoom > 1.2 else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(values, None, fx=zoom, fy=zoom, interpolation=method), np.float32)


def darkness(picture: Floats, dark_field: bool = False) -> Floats:
    """How far each pixel stands out from the agar around it, as a multiple of the local grain."""
    height, width = picture.shape
    padding = (0, -height % GRAIN_STEP_PX, 0, -width % GRAIN_STEP_PX)
    padded = cv2.copyMakeBorder(picture, *padding, cv2.BORDER_REPLICATE)
    size = padded.shape[::-1]
    # A median follows the wall's edge and the lamp's fall-off, but not a worm. OpenCV takes wide
    # ones of bytes only.
    small = _blocks(padded, GROUND_STEP_PX)
    gain = 255 / max(float(small.max()), 1)
    ground = cv2.medianBlur(cv2.convertScaleAbs(small, alpha=gain), 9) * np.float32(1 / gain)
    relief: Pixels = cv2.resize(ground, size)
    relief -= padded
    # From the quietest blocks nearby, so that a crowd of worms does not count as grain.
    grain = cv2.erode(_blocks(np.abs(relief), GRAIN_STEP_PX), np.ones((3, 3), np.uint8))
    grain = 1.25 * cv2.blur(cv2.medianBlur(grain, 5), (7, 7))
    # A floor, or rounding and JPEG blocks would fill the range on smooth or clipped ground.
    grain = np.hypot(grain, 0.4 + 0.005 * ground[::2, ::2])
    relief *= cv2.resize((-1 if dark_field else 1) / grain, size)
    return np.ascontiguousarray(relief[:height, :width], np.float32)


def _blocks(picture: Pixels, step: int) -> Pixels:
    return cv2.resize(picture, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)


def along(picture: Pixels, points: Points) -> Floats:
    """The picture's values at rows of points; zero outside it."""
    if not points.size:
        return np.zeros(points.shape[:-1], np.float32)
    where = points.astype(np.float32)
    return np.asarray(cv2.remap(picture, where[..., 0], where[..., 1], cv2.INTER_LINEAR), "f")


def lengths(midlines: Points) -> Points:
    return np.asarray(np.linalg.norm(np.diff(midlines, axis=-2), axis=-1).sum(-1), np.float64)

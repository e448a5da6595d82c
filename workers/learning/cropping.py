"""Cutting the animal out of a photo as a square, as the paper's ImageJ macro does."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from app.errors import InputError
from app.images.frames import open_capture

SIDE_PX = 256
SEARCH_PX = 400
ENOUGH_PX = 1024  # of a JPEG, for an animal a quarter of the photo's height
NEIGHBOURHOOD_PX = (5, 5)
FAINTEST_EDGE = 2  # a standard deviation, in grey levels

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Square:
    pixels: Pixels  # RGB, SIDE_PX each way
    share_of_photo: float  # its side over the photo's longer one


def read_square(path: Path, name: str, crop: bool) -> Square:
    try:
        picture = open_capture(path, name, ENOUGH_PX)[0].picture
    except FileNotFoundError as error:
        raise InputError(f"{name}: the file is missing") from error
    try:
        return to_square(picture, crop)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def to_square(picture: Image.Image, crop: bool) -> Square:
    """Where the square overhangs the photo it is filled with the background, not stretched."""
    shrink = max(1, round(max(picture.size) / SEARCH_PX))
    box = (0, 0, *picture.size)
    if crop:
        box = _largest_thing(np.asarray(picture.reduce(shrink).convert("L")), shrink)
    left, top, width, height = box
    side = max(width, height)
    left, top = left - (side - width) // 2, top - (side - height) // 2
    inside = (
        *(max(left, 0), max(top, 0)),
        *(min(left + side, picture.width), min(top + side, picture.height)),
    )
    x0, y0, x1, y1 = (
        round((edge - origin) * SIDE_PX / side)
        for edge, origin in zip(inside, (left, top) * 2, strict=True)
    )
    size = max(x1 - x0, 1), max(y1 - y0, 1)
    part = picture.resize(size, Image.Resampling.BICUBIC, inside, reducing_gap=2).convert("RGB")
    square = Image.new("RGB", (SIDE_PX, SIDE_PX), tuple(background(np.asarray(part)).tolist()))
    square.paste(part, (x0, y0))
    return Square(np.asarray(square), side / max(picture.size))


def background(pixels: Pixels) -> Pixels:
    rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    return np.asarray(np.median(rim, axis=0), np.uint8)


def _largest_thing(grey: Pixels, shrink: int) -> tuple[int, int, int, int]:
    """A variance filter, a threshold, two dilations, and the box of the largest component."""
    levels = grey.astype(np.float32)
    variance = cv2.blur(levels**2, NEIGHBOURHOOD_PX) - cv2.blur(levels, NEIGHBOURHOOD_PX) ** 2
    spread = np.sqrt(np.maximum(variance, 0))
    noise, peak = np.percentile(spread, [20, 99.9])
    # Low enough for a clear tail fin beside a black eye, and above the camera's noise.
    edges = spread > max(3 * noise, 0.1 * peak, FAINTEST_EDGE)
    outlines = cv2.dilate(edges.astype(np.uint8), np.ones((3, 3), np.uint8), iterations=2)
    count, _, facts, _ = cv2.connectedComponentsWithStats(outlines)
    if count < 2:
        raise InputError("no animal stands out from the background")
    left, top, width, height = facts[1 + facts[1:, cv2.CC_STAT_AREA].argmax(), :4] * shrink
    return int(left), int(top), int(width), int(height)

"""Telling a photo that is plainly unlike a model's learning set, on which a call means nothing."""

import numpy as np

from workers.learning.cropping import Square, background

MARGIN = 1.5  # times beyond the most extreme image learned from
FLOOR = 20  # grey levels, so that two nearly black backgrounds are not far apart
TOO_LITTLE_OR_MUCH = (
    ("its background is much darker", "its background is much brighter"),
    ("it has much less contrast", "it has much more contrast"),
    ("what it shows is much smaller", "what it shows is much larger"),
)

Range = tuple[float, float]


def measure(square: Square) -> list[float]:
    darkest, brightest = np.percentile(square.pixels[::2, ::2, 1], [0.5, 99.5])
    brightness = float(background(square.pixels).mean())
    return [brightness + FLOOR, float(brightest - darkest) + FLOOR, square.share_of_photo]


def ranges_of(measures: list[list[float]]) -> list[Range]:
    return [(min(one) / MARGIN, max(one) * MARGIN) for one in zip(*measures, strict=True)]


def strangeness(square: Square, ranges: list[Range]) -> str | None:
    for value, (low, high), words in zip(measure(square), ranges, TOO_LITTLE_OR_MUCH, strict=True):
        if not low <= value <= high:
            return f"{words[value > high]} than in any image that the model learned from"
    return None

"""Measure a photo's quality, and say in plain words when it is not good enough to count."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high, median_low

import cv2
import numpy as np

from workers.counting.contrast import Pixels, Points, along
from workers.counting.dish import Dish
from workers.counting.finding import LIKELY, Finds

PRINT_PX = 96
LEAST_SHARPNESS = 0.2
_SQUARE = np.stack(np.meshgrid(np.arange(-8, 9.0), np.arange(-8, 9.0)), -1).reshape(-1, 2)
_BELLS = np.exp(-(_SQUARE**2).sum(1)[:, None] / (2 * np.array([1.0, 2.5]) ** 2))
BELLS = _BELLS / _BELLS.sum(0)


@dataclass(frozen=True)
class Quality:
    sharpness: float  # the share of their depth that the finest clear marks lose when smoothed
    contrast: float  # the depth of the clearest marks, in grain
    glare: float  # the share of the agar that is pure white
    under_label: bool = False  # whether a plate label lies over some of the agar


def measure(grey: Pixels, dish: Dish | None, finds: Finds, spots: Points) -> Quality:
    worms = finds.view.from_photo(finds.midlines[finds.beliefs >= LIKELY][:20, 3:6])
    marks = np.concatenate([spots[:60], worms.reshape(-1, 2)])
    fine, coarse = (along(finds.darkness, marks[:, None] + _SQUARE) @ BELLS).T
    boldest = np.sort(fine)[-7:]
    contrast = float(np.median(boldest)) if len(boldest) else 0
    # Grain stays sharp in a blurred photo, so it must not pass for a mark.
    clear = np.argsort(-fine)[: min(40, (fine > max(3.5, 0.35 * contrast)).sum())]
    step = max(max(grey.shape) // 150, 1)
    sample = grey[::step, ::step]
    if dish:
        places = np.indices(sample.shape).transpose(1, 2, 0)[..., ::-1].astype(float) * step
        sample = sample[dish.holds(places, 0.9)]
    glare = float((sample >= 252).sum() / max(sample.size, 1))
    if not len(clear):
        return Quality(0, 0, glare)
    sharpness = np.percentile(1 - coarse[clear] / fine[clear], 60)
    return Quality(float(sharpness), contrast, glare)


def fault(photo: Quality, others: Sequence[Quality]) -> str | None:
    """Rigs differ too much for tight limits, so most are set by the plate's other photos."""
    if photo.under_label:
        return "A label covers part of the plate, and could hide worms. Lay it beside the dish."
    usual_glare = median_low([other.glare for other in others] or [0.6])
    if photo.glare > usual_glare + 0.3:
        return "The photo is overexposed: much of the agar is pure white."
    if not photo.contrast:
        return "The photo is blank or badly blurred: nothing stands out from the background."
    usual_sharpness = median_high([other.sharpness for other in others] or [0])
    if photo.sharpness < max(LEAST_SHARPNESS, 0.78 * usual_sharpness):
        return "The photo is blurred."
    if photo.contrast < 0.45 * median_high([other.contrast for other in others] or [0]):
        return "The photo has far less contrast than the others: the lid may be fogged."
    return None


def grain_print(grey: Pixels) -> bytes:
    """The noise in the middle of the frame, which only a copy of this exposure shares."""
    height, width = grey.shape
    side = min(height, width) / 6
    # Cut to a fraction of a pixel, so that a resized copy gives the same print.
    whole = max(round(side / PRINT_PX), 1) * PRINT_PX
    step = side / whole
    corner = np.array([width - side + step - 1, height - side + step - 1]) / 2
    cut = np.column_stack([np.eye(2) * step, corner])
    middle = cv2.warpAffine(
        grey, cut, (whole, whole), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    small = cv2.resize(
        middle.astype(np.float32), (PRINT_PX, PRINT_PX), interpolation=cv2.INTER_AREA
    )
    return np.packbits(small > cv2.GaussianBlur(small, (0, 0), 2)).tobytes()


def shared_grain(one: bytes, other: bytes) -> float:
    """1 for the same file, about 0 for two exposures."""
    return 1 - 2 * (int.from_bytes(one) ^ int.from_bytes(other)).bit_count() / PRINT_PX**2

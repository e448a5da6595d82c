"""Plate labels in a photo, whose print would otherwise be counted as worms."""

from collections.abc import Sequence

import cv2
import numpy as np

from app.images.decode import Grey
from app.images.labels import Label
from workers.counting.contrast import Points
from workers.counting.dish import Dish

PATCH_PX = 96
_SHARES = np.linspace(0.1, 0.9, 9)


def paint_out(grey: Grey, labels: Sequence[Label]) -> Grey:
    """Each is filled in smoothly from what lies around it, so that it leaves no edge."""
    grey = grey.copy() if labels else grey
    for label in labels:
        corners = label.corners_px.round().astype(np.int32)
        margin = np.ptp(corners, axis=0).max() // 8
        (left, top), (right, bottom) = (corners.min(0) - margin).clip(0), corners.max(0) + margin
        around = grey[top:bottom, left:right]
        covered = np.zeros(around.shape, np.uint8)
        cv2.fillConvexPoly(covered, corners - (left, top), (255,))
        small, hole = (
            cv2.resize(one, (PATCH_PX, PATCH_PX), interpolation=cv2.INTER_AREA)
            for one in (around, covered)
        )
        filled = cv2.GaussianBlur(cv2.inpaint(small, hole, 5, cv2.INPAINT_TELEA), (0, 0), 2)
        np.copyto(around, cv2.resize(filled, around.shape[::-1]), where=covered > 0)
    return grey


def hide_agar(labels: Sequence[Label], dish: Dish | None) -> bool:
    """With no wall in view, the whole frame is agar."""
    return any(dish is None or dish.holds(_points_on(label)).any() for label in labels)


def _points_on(label: Label) -> Points:
    origin, right, _, below = label.corners_px
    shares = np.stack(np.meshgrid(_SHARES, _SHARES), -1).reshape(-1, 2)
    return np.asarray(origin + shares @ [right - origin, below - origin])

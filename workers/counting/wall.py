"""The scuffs on a dish's wall: a way to tell how it has turned when its agar is spotless."""

import cv2
import numpy as np

from workers.counting.contrast import Pixels, Points, along
from workers.counting.dish import SPOKES, Dish

BEARINGS = 720
RINGS = np.linspace(0.98, 1.1, 14)  # in radii of the floor
LEAST_MATCH = 0.25


def trace(grey: Pixels, dish: Dish | None) -> tuple[Points, bytes]:
    """The floor's centre and radius, and a print of the wall unrolled. Both empty if no dish."""
    if dish is None:
        return np.zeros(0), b""
    outline, round_part = dish.outline, np.ones(len(SPOKES), bool)
    for _ in range(3):  # a circle through the outline, less the parts where the wall was missed
        points = outline[round_part]
        terms = np.column_stack([2 * points, np.ones(len(points))])
        centre = np.linalg.lstsq(terms, (points**2).sum(1))[0][:2]
        away = np.hypot(*(outline - centre).T)
        radius = np.median(away)
        round_part = np.abs(away - radius) <= np.percentile(np.abs(away - radius), 70)
    angles = np.linspace(0, 2 * np.pi, 4 * BEARINGS, endpoint=False)
    rings = np.linspace(RINGS[0], RINGS[-1], 3 * len(RINGS))[:, None, None] * radius
    band = along(grey, centre + rings * np.stack([np.cos(angles), np.sin(angles)], 1))
    small = cv2.resize(band, (BEARINGS, len(RINGS)), interpolation=cv2.INTER_AREA)
    # Fine marks only: broad glints belong to the lamp, and do not turn with the dish.
    marks = np.log(small + 5) - np.log(cv2.blur(small, (7, 1)) + 5)
    marks = np.tanh(marks / (2 * np.abs(marks).mean() + 1e-6))
    return np.array([*centre, radius]), (127 * marks).astype(np.int8).tobytes()


def turn_between(one: bytes, other: bytes) -> float | None:
    """The angle in radians that takes one print to the other, if one stands out."""
    if not one or not other:
        return None
    ours, theirs = (np.frombuffer(w, np.int8).reshape(-1, BEARINGS) / 127 for w in (one, other))
    fit = np.fft.irfft((np.fft.rfft(ours).conj() * np.fft.rfft(theirs)).sum(0))
    fit /= np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-9
    best = int(fit.argmax())
    before, peak, after, *_ = rolled = np.roll(fit, 1 - best)
    if peak < max(LEAST_MATCH, 2 * rolled[8:-6].max()):
        return None
    return float(best + (after - before) / (2 * (2 * peak - before - after))) * 2 * np.pi / BEARINGS

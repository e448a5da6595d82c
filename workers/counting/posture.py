"""Judge whether what lay along a midline in one photo lies the same way in another."""

from dataclasses import dataclass

import cv2
import numpy as np

from workers.counting.contrast import WORM_PX, Floats, Pixels, Points, lengths
from workers.counting.network import MIDLINE_POINTS
from workers.counting.registration import moved
from workers.counting.sighting import INK_OF_LEVEL, Sighting, ink_levels

STILL = 0.95  # the likeness from which a worm has not moved
HALF_PX = 28  # of the patch compared, in which a worm is `WORM_PX` long
SLACK_PX = 6  # agar shrinks, and corpses get pushed about
FADED_SHARE = 0.22  # fainter than this, it is only the mark that a worm left
SLIGHT_TURNS = (0, -7, 7)
_GRID = np.stack(np.meshgrid(*[np.arange(2 * HALF_PX + 1)] * 2), -1).astype(np.float32)


@dataclass(frozen=True)
class Match:
    likeness: float  # 1 for the very same shape
    move: Points  # the map asked for, corrected to where the shape was found


def compare(
    source: Sighting,
    midline: Points,
    target: Sighting,
    move: Points,
    turns: tuple[int, ...] = SLIGHT_TURNS,
) -> Match:
    """A midline of a single point stands for whatever lies round that point."""
    frame, body, mask = _framed(source, midline)
    before = _patch(source, frame)
    template = (before - before[mask > 0].mean()) * mask
    best, most = frame, 0.0
    for degrees in turns:
        turned = frame @ np.vstack([cv2.getRotationMatrix2D((HALF_PX,) * 2, degrees, 1), (0, 0, 1)])
        around = _patch(target, move @ turned, SLACK_PX)
        fit = cv2.matchTemplate(around, template, cv2.TM_CCORR)
        _, peak, _, place = cv2.minMaxLoc(fit)
        if peak < FADED_SHARE * (template**2).sum() and len(turns) <= len(SLIGHT_TURNS):
            break  # nothing is there, as is usual for a live worm
        peak *= 1 if degrees == 0 else 0.97
        if peak > most:
            shift = _summit(fit, place[0], place[1]) - SLACK_PX
            best, most = turned @ np.array([[1, 0, shift[0]], [0, 1, shift[1]], [0, 0, 1]]), peak
    if most <= FADED_SHARE * (template**2).sum() or not template.any():
        return Match(0, move)
    likeness = _likeness(before, _patch(target, move @ best), mask, body)
    return Match(likeness, move @ best @ np.linalg.inv(frame))


def remains(source: Sighting, midline: Points, target: Sighting, move: Points) -> Points:
    """The axis in `target` of a new lump with this worm's shade and bulk, about where it lay.

    A worm that bursts or shrivels is no longer shaped like one. Empty if there is no such lump.
    """
    frame, _, mask = _framed(source, midline)
    before, after = _patch(source, frame), _patch(target, move @ frame)
    shade = before[mask > 0].max()
    clutter = (before > shade / 3) & (mask == 0)
    after[cv2.dilate(clutter.astype(np.uint8), np.ones((5, 5), np.uint8)) > 0] = 0
    near = ((_GRID - HALF_PX) ** 2).sum(2) < (0.55 * WORM_PX) ** 2
    _, peak, _, (x, y) = cv2.minMaxLoc(after * near)
    if peak <= max(0.7 * shade, 6) or clutter[near].mean() > 0.06:
        return np.zeros((0, 2))
    labels = cv2.connectedComponents((after > shade / 3).astype(np.uint8))[1]
    lump = labels == labels[y, x]
    if not 0.5 < after[lump].sum() / before[(mask > 0) & (before > shade / 3)].sum() < 2:
        return np.zeros((0, 2))
    points = _GRID[lump].astype(float)
    spreads, axes = np.linalg.eigh(np.cov(points.T, bias=True))
    reach = np.linspace(-1.7, 1.7, MIDLINE_POINTS)[:, None] * spreads[1] ** 0.5
    return moved(move @ frame, points.mean(0) + reach * axes[:, 1])


def _framed(source: Sighting, midline: Points) -> tuple[Points, Points, Pixels]:
    """The map from a patch onto the photo, then the midline and the body's mask in that patch."""
    traced = len(midline) > 1
    scale = max(float(lengths(midline)), (0.8 if traced else 1) * source.worm_length_px) / WORM_PX
    corner = (midline.min(0) + midline.max(0)) / 2 - scale * HALF_PX
    frame = np.array([[scale, 0, corner[0]], [0, scale, corner[1]], [0, 0, 1]])
    body = (midline - corner) / scale
    mask = np.zeros(_GRID.shape[:2], np.uint8)
    line = np.concatenate([body[:1], body]).round().astype(np.int32)
    cv2.polylines(mask, [line], False, (1,), 9 if traced else WORM_PX)
    return frame, body, mask


def shared_ground(source: Sighting, target: Sighting, move: Points) -> float:
    """How alike the bare agar's grain is in two photos that have been lined up, from 0 to 1."""
    scale = 1 / source.view.zoom
    left, top = np.median(source.landmarks[:, :2], axis=0) - scale * HALF_PX
    frame = np.array([[scale, 0, left], [0, scale, top], [0, 0, 1]])
    one, other = _patch(source, frame, 100), _patch(target, move @ frame, 100)
    bare = cv2.dilate(np.maximum(one, other), np.ones((7, 7), np.uint8)) < 2
    if bare.sum() < 1000:
        return 0
    ours, theirs = ((p - cv2.GaussianBlur(p, (0, 0), 1.5))[bare] for p in (one, other))
    return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-9))


def _likeness(before: Floats, after: Floats, mask: Pixels, body: Points) -> float:
    """Half for the whole body and half for its least alike end: old worms move only the head."""
    inside = mask > 0
    # Roots, so that a pale head weighs nearly as much as a dark gut.
    one, other = (np.sqrt(p[inside] / (p[inside].max() + 1e-6) + 0.05) for p in (before, after))
    reach = ((_GRID[inside] - body[[0, -1], None]) ** 2).sum(2) / (2 * (WORM_PX / 5) ** 2)
    weights = np.vstack([np.ones(len(one)), np.exp(-reach)])
    weights /= weights.sum(1, keepdims=True)
    ours, theirs = (values - (weights @ values)[:, None] for values in (one, other))
    spread = np.sqrt((weights * ours**2).sum(1) * (weights * theirs**2).sum(1))
    whole, *ends = (weights * ours * theirs).sum(1) / (spread + 1e-9)
    # Grain alone keeps two photos of a faint corpse from matching exactly.
    depth = min(before[inside].max(), after[inside].max())
    return float(np.clip((whole + min(ends)) / 2 + 3 / max(depth, 5) ** 2, 0, 1))


def _summit(fit: Pixels, x: int, y: int) -> Points:
    place = np.array([x, y], float)
    for axis, (line, at) in enumerate(((fit[y], x), (fit[:, x], y))):
        if 0 < at < len(line) - 1:
            bend = 2 * line[at] - line[at - 1] - line[at + 1]
            place[axis] += (line[at + 1] - line[at - 1]) / (2 * bend + 1e-9)
    return place


def _patch(sighting: Sighting, frame: Points, margin: int = 0) -> Floats:
    """The ink under a square that `frame` maps onto the photo."""
    side = 2 * (HALF_PX + margin) + 1
    corners = np.array([[0.0, 0], [1, 0], [0, 1]]) - margin
    origin, right, down = sighting.view.from_photo(moved(frame, corners))
    levels = cv2.warpAffine(
        ink_levels(sighting.ink_jpeg),
        np.column_stack([right - origin, down - origin, origin]),
        (side, side),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )
    return np.asarray(cv2.GaussianBlur(cv2.LUT(levels, INK_OF_LEVEL), (5, 5), 0.9), np.float32)

"""Read worms off the network's output: one midline for each, however many cells saw it."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from workers.counting.contrast import WORM_PX, Floats, Pixels, Points, along, lengths
from workers.counting.network import MIDLINE_POINTS, MIDLINE_UNIT_PX, PEAK_SPREAD_PX, STRIDE_PX

POSSIBLE = 0.2  # the least belief worth keeping
MOST_FINDS = 15_000
SHOULDER = 0.3  # a cell this hot beside a hotter one may hold a second worm
SAME_LINE_PX = 6.5
ON_LINE_PX, COVERED = 2.8, 0.7


def read_cells(cells: Floats, dark: Floats) -> tuple[Points, Points, Points]:
    """The midlines, lengths and beliefs that the network's output holds."""
    heat = 1 / (1 + np.exp(-np.maximum(cells[..., 0], -30)))
    # The sum round a peak stays the same when the network is unsure only of the exact place.
    whole_peak = 2 * np.pi * (PEAK_SPREAD_PX / STRIDE_PX) ** 2
    mass = cv2.boxFilter(heat, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    peaks = (heat >= cv2.dilate(heat, np.ones((3, 3), np.uint8))) | (heat > SHOULDER)
    at = rows, columns = np.nonzero(peaks & (mass > POSSIBLE * whole_peak))
    places = np.stack([columns, rows], 1) * STRIDE_PX + (STRIDE_PX - 1) / 2
    midlines = places[:, None] + cells[at][:, 2:].reshape(-1, MIDLINE_POINTS, 2) * MIDLINE_UNIT_PX
    lengths_px = WORM_PX * np.exp(np.clip(cells[at][:, 1].astype(float), -2, 2))
    # A cell torn between tracing head first and tail first gives a line folded on itself.
    wholeness = np.minimum(lengths(midlines) / lengths_px / 0.85, 1)
    order = np.argsort(-heat[at] * wholeness**3, kind="stable")[: 3 * MOST_FINDS]
    kept = order[_distinct(midlines[order], folded=wholeness[order] < 0.8)][:MOST_FINDS]
    kept = kept[along(dark, midlines[kept]).max(1, initial=0) > 2]
    return midlines[kept], lengths_px[kept], np.minimum(mass[at][kept] / whole_peak, 1, dtype=float)


def _distinct(midlines: Points, folded: Pixels) -> list[int]:
    """Drop each midline that retraces an earlier one. Worms that only cross are both kept."""
    middles = midlines[:, MIDLINE_POINTS // 2]
    kept, dropped = [], np.zeros(len(midlines), bool)
    retraced = np.zeros(midlines.shape[:2], bool)
    tree = KDTree(middles)
    for index, line in enumerate(midlines):
        if dropped[index]:
            continue
        kept.append(index)
        near = np.array(tree.query_ball_point(middles[index], WORM_PX * 0.7))
        apart = [np.linalg.norm(midlines[near] - way, axis=2).mean(1) for way in (line, line[::-1])]
        traced = np.concatenate([line, (line[1:] + line[:-1]) / 2])
        retraced[near] |= (
            np.linalg.norm(midlines[near, :, None] - traced, axis=3).min(2) < ON_LINE_PX
        )
        beside = np.hypot(*(middles[near] - middles[index]).T) < STRIDE_PX
        dropped[near] |= (np.minimum(*apart) < SAME_LINE_PX) | (retraced[near].mean(1) > COVERED)
        dropped[near] |= beside & (folded[near] | folded[index])
    return kept

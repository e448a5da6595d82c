"""The position branch's input: how many worms have stayed near where they were.

Worms cannot be told apart between days, but one that is slowing down lies close to a position
of the photo before. Counting such matches at several distances needs no tracking, and does not
change when the dish is turned or the points are listed in another order.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.forecasts.result import Positions
from app.survival.estimates import Floats
from workers.forecasting.tally import Tally

RADII = np.array([0.003, 0.006, 0.012, 0.024, 0.048, 0.096, 0.19], np.float32)  # shares of frame
MOST_POINTS = 400  # in a more crowded photo every worm has a neighbour by chance
MOST_PHOTOS = 40
LAST_PHOTOS = 5
EARLIER_SPANS = 3
SLOTS = LAST_PHOTOS + EARLIER_SPANS
SEEN_CHANNELS = len(RADII) + 10
SLOT_FEATURES = SEEN_CHANNELS + 3 + 2 + len(RADII)
STILL_CHANNELS = [1, 2, 3, 4, 8, 9]  # the matches near enough to be seldom chance
LEAD_FEATURES = (SLOTS + 3) * len(STILL_CHANNELS)
POSITION_FEATURES = SLOTS * SLOT_FEATURES + LEAD_FEATURES + 2
# The features that draw on the ledger too, which a forecast from positions alone must not see.
USES_COUNTS = np.array(
    ([False] * (SEEN_CHANNELS + 3) + [True] * (len(RADII) + 2)) * SLOTS
    + [True] * LEAD_FEATURES
    + [False, False]
)


@dataclass(frozen=True)
class Stillness:
    """For plates photographed together, a row per photo but the first. Counts are of worms."""

    plates: Sequence[int]  # rows of the tally
    days: Floats  # of every photo, the first included
    counts: Floats


def count_still(points: Floats) -> Floats:
    """`points` is (plates, photos, worms, 2), padded with NaN. The result sums over plates."""
    x, y = (np.ascontiguousarray(points[..., axis], np.float32) for axis in range(2))
    seen = ~np.isnan(x)
    here, away = np.where(seen, x, np.float32(1e3)), np.where(seen, x, np.float32(-1e3))
    y = np.nan_to_num(y)

    def squared_distances(back: int) -> Floats:
        """From each worm to those `back` photos earlier, or of the first photo if none is."""
        earlier = np.maximum(np.arange(1, x.shape[1]) - back, 0)
        across = away[:, earlier, :, None] - here[:, 1:, None, :]
        down = y[:, earlier, :, None] - y[:, 1:, None, :]
        across *= across
        down *= down
        across += down
        return across

    to_last = squared_distances(1)
    last = to_last.min(axis=2)
    # Only mutual neighbours count as one worm, or a corpse would claim every passer-by.
    mutual = np.where(to_last <= to_last.min(axis=3, keepdims=True), to_last, 9).min(axis=2)
    before = squared_distances(2).min(axis=2)
    crowd = (squared_distances(0) + np.eye(x.shape[2], dtype=np.float32)).min(axis=2)
    within = [
        (mutual, RADII),
        (np.minimum(last, before), RADII[1:4]),
        (np.maximum(last, before), RADII[1:4]),
        (crowd, RADII[3:6]),
    ]
    counts = [(squared < radii[:, None, None, None] ** 2).sum((1, 3)) for squared, radii in within]
    return np.vstack([*counts, seen[:, 1:].sum(axis=(0, 2))]).T.astype(float)


def measure_plate(plate: int, positions: Positions, as_of: float) -> Stillness | None:
    """None where fewer than two usable photos were taken by `as_of`."""
    days = sorted(
        day for day, found in positions.items() if day <= as_of and 0 < len(found) <= MOST_POINTS
    )[-MOST_PHOTOS:]
    if len(days) < 2:
        return None
    points = np.full((1, len(days), max(len(positions[day]) for day in days), 2), np.nan)
    for photo, day in enumerate(days):
        points[0, photo, : len(positions[day])] = positions[day]
    return Stillness([plate], np.array(days, dtype=float), count_still(points))


def encode_positions(groups: Sequence[Stillness], tally: Tally) -> Floats:
    """Pool plates into the newest few photos and averages of the earlier ones. Zeros if none."""
    age = tally.days[-1]
    totals, worms, photographed = np.zeros((SLOTS, SEEN_CHANNELS + 4)), np.zeros((SLOTS, 1)), 0.0
    for group in groups:
        photos = int(np.searchsorted(group.days, age, "right"))
        start = tally.start[group.plates].sum()
        if photos < 2 or not start:
            continue
        days = group.days[1:photos]
        visit = np.searchsorted(tally.days, days, "right")
        dead = np.append(0, tally.dead[group.plates].sum(axis=0).cumsum())[visit]
        alive = np.append(start, tally.alive[group.plates].sum(axis=0))[visit]
        timing = start * np.array([age - days, days - group.days[: photos - 1]]) / age
        rows = np.column_stack([group.counts[: photos - 1], *timing, dead, alive])
        weights = _slot_weights(photos - 1)
        totals += weights @ rows
        worms += start * (weights.sum(axis=1, keepdims=True) > 0)
        photographed += start
    if not photographed:
        return np.zeros(POSITION_FEATURES, np.float32)
    shares = np.minimum(totals / np.maximum(worms, 1), 3)
    seen, ago, gap, dead, alive = np.split(shares, SEEN_CHANNELS + np.arange(4), axis=1)
    still_but_alive = (seen[:, : len(RADII)] - dead) / (alive + 0.15)
    slots = [3 * seen - 1, 5 * ago, np.log(gap + 1e-3) + 3, np.log1p(worms) / 2 - 1]
    slots += [3 * dead - 1, 3 * alive - 2, 2 * still_but_alive.clip(-2, 2)]
    filled = worms > 0
    parts = (
        np.hstack(slots) * filled,
        _lead(seen, ago, dead, alive, filled),
        [2 * np.log(age / 20), 1],
    )
    return np.concatenate([np.ravel(part) for part in parts], dtype=np.float32)


def _lead(
    seen: Floats, ago: Floats, dead: Floats, alive: Floats, filled: NDArray[np.bool_]
) -> Floats:
    """How far the curve of worms still moving has run ahead of the survival curve.

    If worms have died three days after they slowed, those slow today will be dead in three days.
    Counting the movers leaves out dirt and corpses, however many of those are in view.
    """
    movers = np.maximum(seen[:, -1:] - seen[:, STILL_CHANNELS], 0)
    young = filled * (alive + 0.01) ** 4 * (ago + 0.02)
    found_when_young = (young * movers).sum(axis=0) / ((young * alive).sum() + 1e-9) + 0.02
    moving = (movers / found_when_young + 0.02) / (alive + 0.02)
    survival = alive / (alive + dead + 1e-6)
    now = survival[0]
    span = filled * np.maximum(np.diff(ago * filled, axis=0, prepend=0), 0)
    span[0] = span[1] / 2
    between = span * (np.maximum(survival, now) - np.maximum(survival * moving, now))
    lead = np.log((between.sum(axis=0) / (1.03 - now)).clip(0, 1) + 0.02)
    log_moving = np.log(moving).clip(-3, 1) * filled
    hazard_ahead = np.log(np.maximum(-log_moving[0], 0) + 0.1)
    return np.vstack([2 * log_moving, lead + 2.3, hazard_ahead + 1, lead - hazard_ahead + 1.3])


def _slot_weights(rows: int) -> Floats:
    back = np.arange(rows)[::-1]
    span = (back - LAST_PHOTOS) * EARLIER_SPANS // max(rows - LAST_PHOTOS, EARLIER_SPANS)
    member = np.where(back < LAST_PHOTOS, back, LAST_PHOTOS + span) == np.arange(SLOTS)[:, None]
    weights: Floats = member / np.maximum(member.sum(axis=1, keepdims=True), 1)
    return weights

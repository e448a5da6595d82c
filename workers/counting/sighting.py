"""All that is kept of one photo: enough to count a plate without its pixels."""

import functools
import hashlib
import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from app.images import labels
from app.images.decode import Grey
from workers.counting import network, quality, stickers, wall
from workers.counting.contrast import Floats, Pixels, Points
from workers.counting.dish import Dish, find_dish
from workers.counting.finding import LIKELY, Finds, View, find_worms
from workers.counting.network import MIDLINE_POINTS
from workers.counting.quality import Quality

FORMAT = 2  # raise it whenever `look` would store something else for the same photo
MOST_LANDMARKS = 350
INK_BYTES = 150_000
INK_FLOOR, INK_KNEE = 1.0, 24.0  # in grain
_LEVELS = np.arange(256, dtype=np.float32)
INK_OF_LEVEL = INK_KNEE * _LEVELS / (256 - _LEVELS)


@dataclass(frozen=True, eq=False)
class Sighting:
    """Positions are in the photo's pixels."""

    width: int
    height: int
    worm_length_px: float
    view: View
    quality: Quality
    midlines: Points  # of everything that may be a worm
    lengths_px: Points
    beliefs: Points
    landmarks: Points  # specks, as x, y and boldness in grain; boldest first
    floor: Points  # with `wall`, see `wall.trace`
    wall: bytes
    grain: bytes  # see `quality.grain_print`
    ink_jpeg: bytes  # whatever stands out from the agar, so that a faded corpse can be looked for

    @cached_property
    def centres(self) -> Points:
        return np.asarray((self.midlines.min(1) + self.midlines.max(1)) / 2)

    @property
    def worms(self) -> Points:
        """The centres of the finds that are likely worms, judging by this photo alone."""
        return self.centres[self.beliefs >= LIKELY]

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(self.to_bytes()).hexdigest()[:16]

    def to_bytes(self) -> bytes:
        arrays = (self.midlines, self.lengths_px, self.beliefs, self.landmarks, self.floor)
        parts = [array.astype("<f4").tobytes() for array in arrays]
        parts += [self.wall, self.grain, self.ink_jpeg]
        header = {
            "format": FORMAT,
            "photo": [self.width, self.height, self.worm_length_px],
            "view": asdict(self.view),
            "quality": asdict(self.quality),
            "sizes": [len(part) for part in parts],
        }
        return b"".join([json.dumps(header).encode(), b"\n", *parts])

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        line, _, body = bytes(data).partition(b"\n")
        header = json.loads(line)
        ends = np.cumsum(header["sizes"]).tolist()
        if header["format"] != FORMAT or ends[-1] != len(body):
            raise ValueError("This sighting is cut short, or was stored by another version")
        parts = [body[start:end] for start, end in zip([0, *ends], ends, strict=False)]
        midlines, lengths_px, beliefs, landmarks, floor = (
            np.frombuffer(part, "<f4").astype(float) for part in parts[:5]
        )
        width, height, worm_length_px = header["photo"]
        return cls(
            width,
            height,
            worm_length_px,
            View(**header["view"]),
            Quality(**header["quality"]),
            midlines.reshape(-1, MIDLINE_POINTS, 2),
            lengths_px,
            beliefs,
            landmarks.reshape(-1, 3),
            floor,
            *parts[5:],
        )


def look(grey: Grey, worm_length_px: float | None = None, weights: Path | None = None) -> Sighting:
    """Do all the work that depends on one photo alone."""
    in_view = labels.read(grey)
    grey = stickers.paint_out(grey, in_view)
    dish, finds = survey(grey, worm_length_px, weights)
    smooth = np.asarray(cv2.GaussianBlur(finds.darkness, (5, 5), 1), np.float32)
    spots = _landmarks(smooth, finds, dish)
    floor, wall_print = wall.trace(grey, dish)
    measured = quality.measure(grey, dish, finds, spots[:, :2])
    sighting = Sighting(
        width=grey.shape[1],
        height=grey.shape[0],
        worm_length_px=float(worm_length_px or finds.worm_length_px),
        view=finds.view,
        quality=replace(measured, under_label=stickers.hide_agar(in_view, dish)),
        midlines=finds.midlines,
        lengths_px=finds.lengths_px,
        beliefs=finds.beliefs,
        landmarks=np.column_stack([finds.view.to_photo(spots[:, :2]), spots[:, 2]]),
        floor=floor,
        wall=wall_print,
        grain=quality.grain_print(grey),
        ink_jpeg=_pack_ink(finds.darkness),
    )
    # Rounded as it will be in store, so that a fresh sighting counts exactly like a stored one.
    return Sighting.from_bytes(sighting.to_bytes())


def survey(
    grey: Grey, worm_length_px: float | None, weights: Path | None
) -> tuple[Dish | None, Finds]:
    dish = find_dish(grey)
    return dish, find_worms(grey, dish, worm_length_px, network.finder(network.stamp(weights)))


def model_version(weights: Path | None = None) -> str:
    return f"{FORMAT}-{_checksum(network.stamp(weights))}"


@functools.lru_cache(maxsize=8)
def _checksum(weights_stamp: tuple[Path, int, int]) -> str:
    return hashlib.sha256(weights_stamp[0].read_bytes()).hexdigest()[:12]


def _landmarks(smooth: Floats, finds: Finds, dish: Dish | None) -> Points:
    """Round dark spots clear of the wall, to a fraction of a pixel of the view."""
    peaks = (smooth >= cv2.dilate(smooth, np.ones((9, 9), np.uint8))) & (smooth > 1.8)
    peaks[:3] = peaks[-3:] = peaks[:, :3] = peaks[:, -3:] = False
    y, x = np.divmod(np.flatnonzero(peaks), smooth.shape[1])
    if dish:
        inside = dish.holds(finds.view.to_photo(np.stack([x, y], 1).astype(float)), 0.95)
        x, y = x[inside], y[inside]

    def bend(right: int, down: int) -> Pixels:
        sides = smooth[y + down, x + right] + smooth[y - down, x - right]
        return np.asarray(2 * smooth[y, x] - sides)

    # Along a line a peak could lie anywhere, so rank by the flattest direction.
    pointed = np.min([bend(3, 0), bend(0, 3), bend(2, 2), bend(2, -2)], 0)
    # Worms mostly move, so they rank below any clear speck.
    bodies = np.zeros(smooth.shape, np.uint8)
    worms = finds.view.from_photo(finds.midlines[finds.beliefs >= LIKELY]).astype(np.int32)
    cv2.polylines(bodies, list(worms), False, (1,), 9)
    pointed = np.where(bodies[y, x], np.minimum(pointed, 3.5), pointed)
    best = np.argsort(-pointed, kind="stable")[: min(MOST_LANDMARKS, (pointed > 1).sum())]
    x, y = x[best], y[best]
    across = (smooth[y, x + 1] - smooth[y, x - 1]) / (2 * bend(1, 0) + 1e-6)
    down = (smooth[y + 1, x] - smooth[y - 1, x]) / (2 * bend(0, 1) + 1e-6)
    return np.stack([x + across, y + down, pointed[best]], 1).astype(float)


def _pack_ink(dark: Floats) -> bytes:
    ink = np.maximum(dark, INK_FLOOR)
    ink += INK_KNEE - INK_FLOOR
    levels = cv2.convertScaleAbs(np.reciprocal(ink, out=ink), alpha=-256 * INK_KNEE, beta=256)
    for jpeg_quality in (70, 45):
        packed = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, jpeg_quality])[1]
        if len(packed) <= INK_BYTES:
            break
    return packed.tobytes()


@functools.lru_cache(maxsize=6)
def ink_levels(ink_jpeg: bytes) -> Pixels:
    """The stored picture of a sighting's view. `INK_OF_LEVEL` turns its levels back into grain."""
    return np.asarray(cv2.imdecode(np.frombuffer(ink_jpeg, np.uint8), cv2.IMREAD_GRAYSCALE))

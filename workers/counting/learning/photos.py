"""Real photos with marked worms, cut into scenes for training."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from app.errors import InputError
from app.images.decode import Grey, decode
from workers.counting.contrast import WORM_PX, Floats, Pixels, Points, darkness, rescale
from workers.counting.drawing import between
from workers.counting.learning.scenes import SIDE_PX, Scene, draw_lumps, draw_worms, scene_of


@dataclass(frozen=True)
class Rig:
    folder: str
    worm_length_px: float
    share: float  # of the real scenes
    fully_marked: bool


# Only folders that the data's README marks "train" may be listed here.
RIGS = (
    Rig("lawn_microscope", 170, 0.55, fully_marked=True),
    Rig("quantworm_plates", 46, 0.17, fully_marked=False),
    Rig("quantworm_pairs", 60, 0.2, fully_marked=False),
    Rig("phone_dish", 18, 0.08, fully_marked=False),
)
HELD_OUT_VIDEO = "mating3"


@dataclass(frozen=True)
class MarkedPhoto:
    picture: Pixels  # dark worms, `WORM_PX` long
    marks: Points
    known: Pixels

    @classmethod
    def of(
        cls, grey: Grey, marks: Points, worm_length_px: float, dark_field: bool = False
    ) -> "MarkedPhoto":
        zoom = WORM_PX / worm_length_px
        picture = rescale(grey, zoom).astype(np.float16)
        if dark_field:  # turned over, about a ground no brighter than its worms need
            picture = np.maximum(np.percentile(picture[::4, ::4], 99.9) * 1.2 - picture, 0)
        return cls(picture, (marks + 0.5) * zoom - 0.5, np.ones(picture.shape, np.uint8))

    def scene(self, random: Generator) -> Scene:
        """A turned and resized piece, usually near a worm, sometimes with drawn worms added."""
        centre = random.uniform(0, self.picture.shape[::-1])
        if len(self.marks) and random.random() < 0.6:
            centre = random.choice(self.marks) + random.normal(0, WORM_PX, 2)
        move: Pixels = cv2.getRotationMatrix2D(
            tuple(centre), random.uniform(0, 360), between(random, 0.8, 1.3)
        )
        move[:, 2] += SIDE_PX / 2 - centre
        size = (SIDE_PX, SIDE_PX)
        left, top = np.maximum(centre - SIDE_PX, 0).astype(int)
        near = self.picture[top : top + 2 * SIDE_PX, left : left + 2 * SIDE_PX].astype(np.float32)
        near_move = np.column_stack([move[:, :2], move @ (left, top, 1)])
        picture: Pixels = cv2.warpAffine(
            near, near_move, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
        known = cv2.warpAffine(self.known, move, size, flags=cv2.INTER_NEAREST)
        canvas = np.zeros(size, np.float32)
        density = between(random, 0.15, 1.5)
        midlines = draw_worms(canvas, random, WORM_PX, density, random.choice([0, 0, 8]))
        if random.random() < 0.6:  # or every real-looking lump would be a worm
            draw_lumps(canvas, random, WORM_PX, density)
        clear = cv2.blur(np.abs(darkness(np.asarray(picture, np.float32))), (7, 7)) < 2
        picture *= np.exp(-cv2.GaussianBlur(canvas, (0, 0), between(random, 0.5, 1)))
        picture += random.standard_normal(size, np.float32) * between(random, 0.1, 2)
        scene = scene_of(darkness(np.asarray(picture, np.float32)), midlines, known, clear)
        scene.marks = self.marks @ move[:, :2].T + move[:, 2]
        return scene


def read_marks(folder: Path) -> dict[Path, Points]:
    """The box centres in a rig's `truth.csv`, by photo."""
    truth = folder / "truth.csv"
    if not truth.is_file():
        raise InputError(f"{truth} is missing")
    marks = defaultdict(list)
    with truth.open(newline="") as table:
        for row in csv.DictReader(table):
            marks[folder / row["file"]].append((float(row["x"]), float(row["y"])))
    return {path: np.array(marks[path]) for path in sorted(marks)}


def read_rig(data: Path, rig: Rig) -> list[MarkedPhoto]:
    photos = [
        MarkedPhoto.of(decode(path.read_bytes(), path.name).grey(), marks, rig.worm_length_px)
        for path, marks in read_marks(data / "rigs" / rig.folder).items()
        if HELD_OUT_VIDEO not in path.name
    ]
    return photos if rig.fully_marked else [_distrusted(photo) for photo in photos]


def _distrusted(photo: MarkedPhoto) -> MarkedPhoto:
    """Keep marks that lie on a long dark shape; set aside other marks and unmarked such shapes."""
    shapes = _long_shapes(darkness(photo.picture.astype(np.float32)))
    known, sound = photo.known.copy(), np.zeros(len(photo.marks), bool)
    for centre, plain in shapes:
        away = np.hypot(*(photo.marks - centre).T)
        if plain and away.min() < WORM_PX / 5:
            sound[away.argmin()] = True
        else:
            cv2.circle(known, (int(centre[0]), int(centre[1])), WORM_PX * 2 // 3, (0,), -1)
    for x, y in photo.marks[~sound]:
        cv2.circle(known, (int(x), int(y)), WORM_PX // 2, (0,), -1)
    return MarkedPhoto(photo.picture, photo.marks[sound], known)


def _long_shapes(dark: Floats) -> list[tuple[Points, bool]]:
    """Centres of dark shapes of about a worm's size, and whether each could be a single worm."""
    smooth = cv2.GaussianBlur(dark, (0, 0), 1)
    nearby_peak = cv2.dilate(smooth, np.ones((9, 9), np.uint8))
    ink = ((smooth > 2.5) & (smooth > 0.35 * nearby_peak)).astype(np.uint8)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(ink)
    bold, boxes = np.bincount(labels[smooth > 6], minlength=count)[1:] > 8, boxes[1:]
    spans = np.hypot(boxes[:, 2], boxes[:, 3]) / WORM_PX
    return [
        (box[:2] + box[2:4] / 2, bool(is_bold and 0.55 < span < 1.4))
        for box, span, is_bold in zip(boxes, spans, bold, strict=True)
        if 0.45 < span < 2.2
    ]

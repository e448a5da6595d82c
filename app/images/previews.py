"""JPEGs for the browser, which shows neither TIFF nor HEIC, and dim rig photos badly."""

from dataclasses import dataclass
from datetime import date
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from app.images.frames import open_capture

THUMBNAIL_PX = 400
LARGEST_GAIN = 4  # so that a blank photo still looks blank


@dataclass(frozen=True)
class Preview:
    jpeg: bytes
    photo_size: tuple[int, int]
    taken_on: date | None


def to_jpeg(picture: Image.Image, longest_px: int | None = None) -> bytes:
    """With no size given, a pixel of the preview is a pixel of the photo."""
    small = picture.reduce(max(1, max(picture.size) // THUMBNAIL_PX))
    white = float(np.percentile(np.asarray(small), 99.8))
    gain = float(np.clip(235 / max(white, 1), 1, LARGEST_GAIN))
    if longest_px:
        picture = small
        picture.thumbnail((longest_px, longest_px))
    if gain > 1.1:
        picture = picture.point(lambda level: min(255, round(level * gain)))
    jpeg = BytesIO()
    picture.save(jpeg, "JPEG", quality=88)
    return jpeg.getvalue()


def make(path: Path, name: str, longest_px: int | None) -> Preview:
    """Of the first frame. It decodes the whole file, so it is also the check of an upload."""
    first = open_capture(path, name, longest_px)[0]
    return Preview(to_jpeg(first.picture, longest_px), first.size, first.taken_on)

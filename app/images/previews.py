"""JPEGs for the browser, which shows neither TIFF nor HEIC, and dim rig photos badly."""

from io import BytesIO

import numpy as np
from PIL import Image

THUMBNAIL_PX = 400
LARGEST_GAIN = 4  # so that a blank photo still looks blank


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

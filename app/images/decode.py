"""Turn a photo file into upright pixels, or say why that cannot be done."""

from dataclasses import dataclass
from datetime import date, datetime
from io import BytesIO
from pathlib import PurePath

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

from app import limits
from app.errors import InputError, TooLargeError
from app.images import sivis

register_heif_opener()
# Pillow's own guard warns, and only raises at twice its limit; `check_size` refuses at ours.
Image.MAX_IMAGE_PIXELS = None

FORMATS = ("PNG", "JPEG", "TIFF", "HEIF")
SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".heic", ".heif", sivis.SUFFIX)
QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height
DEEP_MODES = ("I;16", "I;16L", "I;16B", "I;16N", "I", "F")

Grey = NDArray[np.uint8]


@dataclass(frozen=True)
class DecodedPhoto:
    picture: Image.Image  # upright, in mode L or RGB
    size: tuple[int, int]  # of the upright photo, even where `picture` is smaller
    taken_on: date | None = None

    def grey(self) -> Grey:
        picture = self.picture
        return np.asarray(picture if picture.mode == "L" else picture.convert("L"))


def decode(data: bytes, name: str, enough_px: int | None = None) -> DecodedPhoto:
    """Decode the whole file, so that damage anywhere in it shows now.

    Given `enough_px`, a JPEG may come as small as that, in a fraction of the time and memory.
    """
    if PurePath(name).suffix.lower() == sivis.SUFFIX:
        frame = Image.fromarray(sivis.unpack(data))
        return DecodedPhoto(frame, frame.size)
    try:
        picture = Image.open(BytesIO(data), formats=FORMATS)
        check_size(*picture.size)
        is_deep_colour = picture.mode.startswith("RGB") and ";16" in str(picture.tile)
        size = picture.size
        if enough_px and picture.format in ("JPEG", "MPO"):
            picture.draft(None, (enough_px, enough_px))
        picture.load()
        exif = picture.getexif()
        taken_on = _taken_on(exif)
        if is_deep_colour:
            grey = _deep_colour(data)
            return DecodedPhoto(grey, grey.size, taken_on)
        if exif.get(ExifTags.Base.Orientation) in QUARTER_TURNS:
            size = size[1], size[0]
        ImageOps.exif_transpose(picture, in_place=True)
        return DecodedPhoto(_eight_bit(picture), size, taken_on)
    except UnidentifiedImageError as error:
        raise InputError("it is not a PNG, JPEG, TIFF, HEIC or SiViS image") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError("the image is corrupt or cut short") from error


def check_size(width: int, height: int) -> None:
    if width * height > limits.MAX_PHOTO_PIXELS:
        raise TooLargeError(
            f"at {width} × {height} pixels it is over the limit of "
            f"{limits.MAX_PHOTO_PIXELS // 10**6} megapixels"
        )
    if min(width, height) < limits.MIN_PHOTO_SIDE_PX:
        raise InputError(f"at {width} × {height} pixels it is too small to show a worm")


def _eight_bit(picture: Image.Image) -> Image.Image:
    if picture.mode in DEEP_MODES:
        return Image.fromarray(_scale_to_eight_bits(np.asarray(picture)))
    if picture.mode in ("L", "RGB"):
        return picture
    return picture.convert("L" if picture.mode in ("1", "LA") else "RGB")


def _deep_colour(data: bytes) -> Image.Image:
    """Pillow keeps only the high byte of 16-bit colour, which is 16 levels of a 12-bit camera."""
    import cv2

    grey = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH)  # it comes upright
    if grey is None:
        raise ValueError
    return Image.fromarray(_scale_to_eight_bits(grey))


def _scale_to_eight_bits(pixels: NDArray[np.generic]) -> Grey:
    """Scale by the range in use: cameras put 10 to 16 bits in the same 16-bit container."""
    values = np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0, neginf=0)
    # A percentile, so that one hot pixel does not flatten the rest.
    white = float(np.percentile(values[::4, ::4], 99.99))
    values *= 255 / white if white > 0 else 0
    return np.clip(values, 0, 255, out=values).round(out=values).astype(np.uint8)


def _taken_on(exif: Image.Exif) -> date | None:
    """Only DateTimeOriginal counts: editors rewrite the plain DateTime tag on every save."""
    stamp = exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    try:
        return datetime.strptime(str(stamp)[:10], "%Y:%m:%d").date()  # noqa: DTZ007
    except ValueError:
        return None

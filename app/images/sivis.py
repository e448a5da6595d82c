"""The SiViS rig's `.cmpr` frame: the 8-bit pixels of the inscribed disc, row by row."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from app.errors import InputError

SUFFIX = ".cmpr"
RADIUS_PX = 972
TRAILER_BYTES = 17


@cache
def disc_mask() -> NDArray[np.bool_]:
    across = np.arange(2 * RADIUS_PX)
    half_width = np.sqrt(RADIUS_PX**2 - (RADIUS_PX - across) ** 2)
    first = np.floor(RADIUS_PX - half_width)[:, None]
    end = first + 2 * np.floor(half_width)[:, None]
    mask: NDArray[np.bool_] = (across >= first) & (across < end)
    return mask


def unpack(data: bytes) -> NDArray[np.uint8]:
    mask = disc_mask()
    pixels = np.count_nonzero(mask)
    if len(data) != pixels + TRAILER_BYTES:
        raise InputError(
            f"it has {len(data):,} bytes, but a whole SiViS frame has {pixels + TRAILER_BYTES:,}"
        )
    frame = np.zeros(mask.shape, np.uint8)
    frame[mask] = np.frombuffer(data, np.uint8, pixels)
    return frame

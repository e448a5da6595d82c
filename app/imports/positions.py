"""A table of worm positions: a row per worm and day, as shares of the frame."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from app import limits
from app.errors import InputError
from app.imports.plain import ONLY_PLATE, PLACE_SPELLINGS, Place, Places
from app.imports.sheet import read_sheet

SPELLINGS = PLACE_SPELLINGS | {"x": "x", "y": "y"}


def read_positions(data: bytes, name: str) -> dict[Place, dict[float, NDArray[np.float32]]]:
    """Compare the names with another file's through `app.names.key`."""
    sheet = read_sheet(data, name, SPELLINGS, required=["condition", "day", "x", "y"])
    places = Places()
    points: dict[Place, dict[float, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for row in sheet.rows:
        assay, condition, plate = places.of(row)
        day = row.required_number("day", limits.MAX_DAY)
        point = [row.required_number(axis, 1) for axis in "xy"]
        points[assay, condition, plate or ONLY_PLATE][day].append(point)
    if not points:
        raise InputError(f"{name} has a header but no positions")
    return {
        place: {day: np.array(found, np.float32) for day, found in days.items()}
        for place, days in points.items()
    }

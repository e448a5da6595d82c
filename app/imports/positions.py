"""A table of worm positions: a row per worm and day, as shares of the frame."""

from collections import defaultdict
from functools import partial

import numpy as np
from numpy.typing import NDArray

from app.errors import InputError
from app.imports import cells, headings
from app.imports.grid import LOCAL, grid_of, sheets_of
from app.imports.places import ONLY_PLATE, PLAIN_HEADINGS, Place, places_of
from app.imports.reading import Findings, Reading, Role
from app.imports.table import table_of
from app.wording import list_some


def read_positions(data: bytes, name: str) -> dict[Place, dict[float, NDArray[np.float32]]]:
    """Compare the names with another file's through `app.names.key`."""
    text = next(iter(sheets_of(data, name, LOCAL).values()))
    table = table_of(grid_of(text, name, bounds=LOCAL), Reading(), Findings())
    table = table.without_totals(table.columns)
    named = {headings.key(column.heading).removesuffix("s"): column for column in table.columns}
    if missing := [key for key in ("condition", "day", "x", "y") if key not in named]:
        raise InputError(f"{name}: found no header row with {list_some(missing)}")
    for key in named.keys() & set(PLAIN_HEADINGS):
        named[key].role = Role(key)
    share = partial(cells.number, most=1)
    numbers = []
    for key, parse in (("day", cells.day), ("x", share), ("y", share)):
        numbers.append(table.parsed(named[key], parse))
        if None in numbers[-1]:
            raise table.error(numbers[-1].index(None), f"{key} is empty")
    points: dict[Place, dict[float, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for (assay, condition, plate), day, *point in zip(places_of(table), *numbers, strict=True):
        points[assay, condition, plate or ONLY_PLATE][day].append(point)
    return {
        place: {day: np.array(found, np.float32) for day, found in days.items()}
        for place, days in points.items()
    }

"""The lines that both the browser's charts and the mailed picture draw, in percent."""

from dataclasses import dataclass

import numpy as np

from app.forecasts.result import Forecast
from app.survival.estimates import LifeTable
from app.survival.summary import Observed

# Okabe and Ito's colours, which stay apart under colour blindness; yellow is too pale for a line.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#111111")
OBSERVED_COLOUR = "#12343b"
FORECAST_COLOUR = "#c2500a"


@dataclass(frozen=True)
class Line:
    days: list[float]
    percent: list[float]


@dataclass(frozen=True)
class Band:
    days: list[float]
    percent: list[float]
    lower: list[float]
    upper: list[float]


def steps(table: LifeTable) -> Line:
    return Line([0, *table.days.tolist()], [100, *(100 * table.survival).round(2).tolist()])


def censor_marks(observed: Observed) -> Line:
    """Worms that are still being counted get no tick."""
    table = observed.table
    censored = table.censored.copy()
    for plate in observed.plates:
        if plate.alive:
            censored[np.searchsorted(table.days, plate.last_day)] -= plate.alive
    marked = censored > 0
    return Line(table.days[marked].tolist(), (100 * table.survival[marked]).round(2).tolist())


def band(table: LifeTable, forecast: Forecast) -> Band:
    """It starts from the observed curve on the day that it was made."""
    start = steps(table).percent[np.searchsorted(table.days, forecast.as_of, side="right")]
    rows: list[tuple[float, ...]] = [
        (
            point.day,
            *(round(100 * share, 2) for share in (point.survival, point.lower, point.upper)),
        )
        for point in forecast.curve
    ]
    # A half-entered visit can dip below a forecast made from the visit before.
    if rows[0][3] <= start + 0.01:
        rows.insert(0, (forecast.as_of, start, start, start))
    return Band(*map(list, zip(*rows, strict=True)))

"""What a plot shows, for the browser's charts and the figures alike. Shares are in percent."""

import math
from dataclasses import dataclass

import numpy as np
import scipy

from app.dose_response import tables
from app.dose_response.analysis import Analysis
from app.dose_response.curve import Floats
from app.dose_response.endpoint import Endpoint, Estimate
from app.dose_response.validity import Verdict
from app.wording import list_some

CURVE_POINTS = 80
MOST_TICKS = 6


@dataclass(frozen=True)
class Series:
    x: list[float]
    y: list[float]
    lower: list[float]
    upper: list[float]


@dataclass(frozen=True)
class Panel:
    name: str
    x_title: str
    y_title: str
    caption: str
    points: Series  # with exact binomial intervals
    controls: Series  # set to the left of the lowest dose, since a log axis has no zero
    curve: Series  # with its band; empty where there is no curve
    half: Estimate
    half_y: float
    ticks: dict[float, str]


def panels(analysis: Analysis) -> list[Panel]:
    result = analysis.result
    x_title = f"{result.name} ({result.unit})" if result.unit else result.name
    tested = analysis.mortality.doses.concentrations
    kinds = (
        ("survival", "Survival (%)", "LC50", analysis.mortality),
        ("malformation", "Malformed survivors (%)", "EC50", analysis.malformation),
    )
    return [
        _panel(
            name, x_title, y_title, f"{measure} {tables.cell(fit.half, result.unit)}", fit, tested
        )
        for name, y_title, measure, fit in kinds
        if len(fit.doses.n)
    ]


def _panel(
    name: str, x_title: str, y_title: str, caption: str, fit: Endpoint, tested: Floats
) -> Panel:
    def series(x: Floats, *shares: Floats) -> Series:
        y, lower, upper = (1 - one if name == "survival" else one for one in shares)
        ordered = y, np.minimum(lower, upper), np.maximum(lower, upper)
        return Series(x.tolist(), *((100 * one).round(2).tolist() for one in ordered))

    doses, nothing = fit.doses, Series([], [], [], [])
    controls, curve, ticks = nothing, nothing, _ticks(tested)
    if doses.control_n:
        place = float(tested[0] / max((tested[-1] / tested[0]) ** 0.3, 1.2))
        counts = np.array([[doses.control_events], [doses.control_n]], float)
        controls, ticks = series(np.array([place]), *_observed(*counts)), {place: "Control"} | ticks
    if fit.curve:
        x = np.geomspace(doses.concentrations[0], doses.concentrations[-1], CURVE_POINTS)
        curve = series(x, fit.curve.response(x), *fit.curve.band(x))
    level = 50 * (1 + (fit.curve.background if fit.curve else 0))
    half_y = 100 - level if name == "survival" else level
    points = series(doses.concentrations, *_observed(doses.events, doses.n))
    return Panel(name, x_title, y_title, caption, points, controls, curve, fit.half, half_y, ticks)


def _observed(events: Floats, n: Floats) -> tuple[Floats, Floats, Floats]:
    """With Clopper and Pearson's 95% limits."""

    def lowest(count: Floats) -> Floats:
        limit = scipy.special.betaincinv(np.maximum(count, 1), n - count + 1, 0.025)
        return np.where(count > 0, limit, 0)

    return events / n, lowest(events), 1 - lowest(n - events)


def _ticks(tested: Floats) -> dict[float, str]:
    """Tested concentrations, thinned until their labels have room."""
    least_gap = math.log(tested[-1] / tested[0]) / MOST_TICKS
    kept = [float(tested[-1])]
    for concentration in tested[-2::-1].tolist():
        if math.log(kept[-1] / concentration) >= least_gap * 0.99:
            kept.append(concentration)
    return {concentration: tables.number(concentration) for concentration in reversed(kept)}


def figure_title(analysis: Analysis) -> str:
    """A figure travels without its page, so it carries what is wrong with it."""
    result = analysis.result
    is_invalid = result.validity and result.validity.verdict is Verdict.INVALID
    remarks = ["incomplete"] * any(row.unscored for row in result.doses)
    remarks += ["no controls"] * analysis.mortality.lacks_controls
    remarks += [f"{list_some(analysis.groups_gone)} left out"] * bool(analysis.groups_gone)
    remarks += ["not valid under OECD 236"] * bool(is_invalid)
    return ", ".join(filter(None, [tables.when(result).removeprefix(" at "), *remarks]))

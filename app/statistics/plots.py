"""What each kind of plot shows of a condition, for the browser's charts and the figures alike."""

from dataclasses import dataclass

import numpy as np

from app.reports import curves
from app.reports.curves import Line
from app.statistics.choices import PlotKind
from app.statistics.trials import Arm
from app.survival.estimates import Floats, LifeTable, survival_band
from app.survival.fits import fit_gompertz, fit_weibull

VALUE_AXES = {
    PlotKind.SURVIVAL: "Survival (%)",
    PlotKind.MORTALITY: "Mortality per day",
    PlotKind.CUMULATIVE_HAZARD: "Cumulative hazard",
}


@dataclass(frozen=True)
class Steps:
    line: Line
    censored: Line
    lower: list[float]  # the 95% band, on the days of `line`
    upper: list[float]


@dataclass(frozen=True)
class Points:
    """For a log axis, on which the fitted curve is a straight line."""

    days: list[float]
    values: list[float]
    fit_days: list[float]
    fit_values: list[float]


def steps(arm: Arm) -> Steps:
    table = arm.observed.table
    lower, upper = (
        [100, *(100 * np.where(np.isnan(edge), table.survival, edge)).round(2).tolist()]
        for edge in survival_band(table)
    )
    return Steps(curves.steps(table), curves.censor_marks(arm.observed), lower, upper)


def points(arm: Arm, kind: PlotKind) -> Points:
    table = arm.observed.table
    fit: Floats = np.array([])
    if kind is PlotKind.MORTALITY:
        days, values = _mortality(table)
        if len(days) and (gompertz := fit_gompertz(table)):
            fit = gompertz.initial_rate * np.exp(gompertz.ageing_rate * days[[0, -1]])
    else:
        shown = (table.dead > 0) & (table.survival > 0) & (table.days > 0)
        days, values = table.days[shown], -np.log(table.survival[shown])
        if len(days) and (weibull := fit_weibull(table)):
            fit = (days[[0, -1]] / weibull.scale_days) ** weibull.shape
    fit_days = days[[0, -1]].tolist() if len(fit) else []
    return Points(days.tolist(), values.tolist(), fit_days, fit.tolist())


def _mortality(table: LifeTable) -> tuple[Floats, Floats]:
    """The hazard between whole days with deaths, at the later one. The last has no finite rate."""
    days = np.unique(np.ceil(table.days[table.dead > 0]))
    if len(days) < 2:
        return np.array([]), np.array([])
    # A table may leave out the quiet days before its first death, so that gap is not known.
    gaps = np.diff(days, prepend=2 * days[0] - days[1])
    survival = table.survival_on(days)
    finite = survival > 0
    return days[finite], np.diff(-np.log(survival[finite]), prepend=0) / gaps[finite]

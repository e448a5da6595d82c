"""Forecast the conditions of one assay."""

import math
from collections.abc import Sequence

import numpy as np

from app.forecasts.result import (
    AgainstControl,
    Cohort,
    CurvePoint,
    Forecast,
    ForecastMethod,
    compared_with,
)
from workers.forecasting.arm import Arm
from workers.forecasting.comparison import Comparison
from workers.forecasting.futures import SEED, read_curves
from workers.forecasting.halting import advice_without_forecast, advise
from workers.forecasting.model import Model
from workers.forecasting.outlook import Band
from workers.forecasting.published import PublishedOutlook


def forecast_with(
    model: Model, cohorts: Sequence[Cohort], method: ForecastMethod, tolerance: float
) -> list[Forecast]:
    """A forecast per cohort, in order. Only the advice and `against_control` look at other arms."""
    arms, forecasts = [Arm(cohort, model) for cohort in cohorts], []
    for arm in arms:
        forecasts.append(forecast_arm(arm, arms, method, tolerance))
        arm.release()
    return forecasts


def forecast_arm(
    arm: Arm, assay: Sequence[Arm], method: ForecastMethod, tolerance: float
) -> Forecast:
    others = [other for other in compared_with(arm, assay) if other.plates]
    halt = advice_without_forecast(arm)
    curve, mean, median, against_control = [], None, None, None
    if not arm.why_no_forecast and method is ForecastMethod.PUBLISHED:
        published = PublishedOutlook(arm)
        curve = _daily(published.band, arm.as_of)
        mean, median = published.mean_lifespan, published.median_lifespan
        halt = halt or published.advise()
    elif not arm.why_no_forecast:
        curve = _daily(arm.outlook.band(arm.model.calibration.band_tail), arm.as_of)
        mean, median = arm.outlook.mean_lifespan, arm.outlook.median_lifespan
    if method is ForecastMethod.CALIBRATED and not arm.is_control and others:
        against_control = _against(arm, others[0])
    return Forecast(
        name=arm.cohort.name,
        as_of=int(arm.as_of) if arm.as_of % 1 == 0 else arm.as_of,
        method=method,
        curve=curve,
        mean_lifespan=mean,
        median_lifespan=median,
        halt=halt or advise(arm, others, tolerance),
        against_control=against_control,
        model_version=arm.model.version,
        seed=SEED,
    )


def _against(arm: Arm, control: Arm) -> AgainstControl | None:
    return Comparison(arm, control).against_control() if arm.counted and control.counted else None


def _daily(band: Band, as_of: float) -> list[CurvePoint]:
    """Each day's point is what a count on that day would show."""
    first = math.floor(as_of) + 1
    days = np.arange(first, max(math.ceil(band.days[-1]), first) + 1)
    estimate, lower, upper = read_curves(band.days, band.curves, days.astype(float)).round(4)
    end = int((upper <= 0).argmax()) + 1
    rows = zip(*(column[:end].tolist() for column in (days, estimate, lower, upper)), strict=True)
    return [CurvePoint(day=day, survival=s, lower=low, upper=high) for day, s, low, high in rows]

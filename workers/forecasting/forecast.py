"""Forecast the conditions of one assay."""

import math
from collections.abc import Sequence

import numpy as np

from app.forecasts.result import (
    DEFAULT_TOLERANCE,
    AgainstControl,
    Cohort,
    CurvePoint,
    Forecast,
    ForecastMethod,
)
from workers.forecasting.arm import Arm
from workers.forecasting.comparison import Comparison
from workers.forecasting.futures import SEED, read_curves
from workers.forecasting.halting import advice_without_forecast, advise
from workers.forecasting.model import Model, load_model, weights_version
from workers.forecasting.outlook import Band
from workers.forecasting.published import PublishedOutlook


def model_version() -> str:
    return weights_version()


def forecast_assay(
    cohorts: Sequence[Cohort],
    *,
    method: ForecastMethod = ForecastMethod.CALIBRATED,
    tolerance: float = DEFAULT_TOLERANCE,
) -> list[Forecast]:
    """A forecast per cohort, in order. Only the advice and `against_control` look at other arms."""
    return forecast_with(load_model(), cohorts, method, tolerance)


def forecast_with(
    model: Model, cohorts: Sequence[Cohort], method: ForecastMethod, tolerance: float
) -> list[Forecast]:
    if not any(cohort.is_control for cohort in cohorts):
        # Nothing is compared, so each arm's futures can be let go before the next are drawn.
        return [forecast_arm(Arm(cohort, model), [], method, tolerance) for cohort in cohorts]
    arms = [Arm(cohort, model) for cohort in cohorts]
    return [forecast_arm(arm, arms, method, tolerance) for arm in arms]


def forecast_arm(
    arm: Arm, assay: Sequence[Arm], method: ForecastMethod, tolerance: float
) -> Forecast:
    others = [
        other
        for other in assay
        if other.plates and other.cohort.is_control != arm.cohort.is_control
    ]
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
    if method is ForecastMethod.CALIBRATED and not arm.cohort.is_control and others:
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

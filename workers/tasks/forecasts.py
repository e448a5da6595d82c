"""Forecasts of an assay: today's, those of its earlier days, and backtests."""

import math
import time
from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.assays import service as assays
from app.assays.models import Assay, Condition
from app.backtests import service as backtests
from app.backtests.models import Backtest
from app.forecasts import service as forecasts
from app.forecasts.inputs import AssayData, gather
from app.forecasts.models import CurrentForecast, PastForecast
from app.forecasts.result import Forecast, ForecastMethod
from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.lab.service import Lab
from app.notifications import service as notifications
from workers.forecasting.arm import Arm
from workers.forecasting.backtest import backtest
from workers.forecasting.forecast import forecast_arm
from workers.forecasting.model import load_model, weights_version

TODAY = math.inf
WAIT_FOR_COUNTS_SECONDS = 5  # a fallback: each finished count starts the forecast at once
REPLAY_AFTER_SECONDS = 1  # lets a burst of counts pass first
REPLAY_TURN_SECONDS = 0.5  # then other jobs get the worker
MOST_PAST_DAYS = 100


def forecast(lab: Lab, db: Session, assay_id: int) -> None:
    assay = assays.load(db, assay_id)
    revision = assay.revision
    if jobs.pending(db, assay_id, [JobKind.DEMO, JobKind.COUNT]):
        raise jobs.Later(WAIT_FOR_COUNTS_SECONDS)
    data = gather(db, assay)
    wanted = _fingerprints(data, assay, [TODAY])
    stored = select(CurrentForecast.fingerprint).join(Condition).filter_by(assay_id=assay_id)
    up_to_date = set(db.scalars(stored))
    (other_method,) = set(ForecastMethod) - {assay.forecast_method}
    arms = _arms(data, assay, TODAY)
    outlooks = {
        condition: forecasts.Outlook(*_forecasts(arm, arms, assay, other_method))
        for condition, arm in arms.items()
        if wanted[condition.id, TODAY] not in up_to_date
    }

    assay = assays.load(db, assay_id, for_writing=True)
    if assay.revision != revision:
        return  # the change queued a newer forecast, which this one must not overwrite
    for condition, outlook in outlooks.items():
        forecasts.store(db, condition, arms[condition].cohort, outlook, wanted[condition.id, TODAY])
    assay.forecast_revision = revision
    if notifications.news(db, assay):
        # After a pause, so that a run of old counts yields one notice, about where it ends.
        jobs.enqueue(db, JobKind.NOTIFY, assay_id, assay_id, lab.settings.notice_delay_seconds)
    jobs.enqueue(db, JobKind.REPLAY, assay_id, assay_id, REPLAY_AFTER_SECONDS)


def replay(lab: Lab, db: Session, assay_id: int) -> None:
    """Forecast again from the counts up to each earlier visit, where those have changed."""
    assay = assays.load(db, assay_id)
    revision, data = assay.revision, gather(db, assay)
    places = {(one.id, day) for one in assay.conditions for day in _earlier_days(data, one)}
    wanted = _fingerprints(data, assay, sorted({day for _, day in places}))
    rows = select(PastForecast.condition_id, PastForecast.day, PastForecast.fingerprint)
    stored = db.execute(rows.join(Condition).filter_by(assay_id=assay_id)).all()
    valid = {(id_, day) for id_, day, digest in stored if digest == wanted.get((id_, day))} & places
    outdated, lacking = {(id_, day) for id_, day, _ in stored} - valid, places - valid
    fresh, turn_ends = [], time.monotonic() + REPLAY_TURN_SECONDS
    for day in sorted({day for _, day in lacking}, reverse=True):
        arms = _arms(data, assay, day)
        fresh += [
            PastForecast(
                condition_id=condition.id,
                day=day,
                fingerprint=wanted[condition.id, day],
                result=_forecasts(arm, arms, assay)[0].model_dump(mode="json"),
            )
            for condition, arm in arms.items()
            if (condition.id, day) in lacking
        ]
        if time.monotonic() > turn_ends:
            break

    if assays.load(db, assay_id, for_writing=True).revision != revision:
        return
    for condition_id, day in outdated:
        db.execute(delete(PastForecast).filter_by(condition_id=condition_id, day=day))
    for row in fresh:
        db.merge(row)
    if len(fresh) < len(lacking):
        raise jobs.Later(0)


def _arms(data: AssayData, assay: Assay, day: float) -> dict[Condition, Arm]:
    return {one: Arm(data.cohort(one, day), load_model()) for one in assay.conditions}


def _forecasts(
    arm: Arm, arms: dict[Condition, Arm], assay: Assay, *also_by: ForecastMethod
) -> list[Forecast]:
    """By the assay's own method first."""
    results = [
        forecast_arm(arm, list(arms.values()), method, assay.halt_tolerance)
        for method in (assay.forecast_method, *also_by)
    ]
    arm.release()
    return results


def _fingerprints(
    data: AssayData, assay: Assay, days: Sequence[float]
) -> dict[tuple[int, float], str]:
    version = weights_version()
    return {at: f"{version} {digest}" for at, digest in data.fingerprints(assay, days).items()}


def _earlier_days(data: AssayData, condition: Condition) -> list[int]:
    counts = (count for plate in condition.plates for count in data.counts[plate.id].counts)
    days = sorted({math.ceil(count.day) for count in counts})[:-1]
    return days[:: len(days) // MOST_PAST_DAYS + 1]


def run_backtest(lab: Lab, db: Session, backtest_id: int) -> None:
    wanted = db.get_one(Backtest, backtest_id)
    report = backtest(
        backtests.conditions(db, lab.store, wanted),
        method=wanted.method,
        tolerance=wanted.halt_tolerance,
        control=wanted.control,
    )
    wanted.report = report.model_dump(mode="json")

"""Forecasts of an assay: today's, those of its earlier days, and backtests."""

import hashlib
import math
from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.assays import service as assays
from app.assays.models import Assay
from app.backtests import service as backtests
from app.backtests.models import Backtest
from app.forecasts import service as forecasts
from app.forecasts.inputs import ForecastInputs, gather
from app.forecasts.models import PastForecast
from app.forecasts.result import Cohort, ForecastMethod
from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.lab.service import Lab
from app.notifications import service as notifications
from workers.forecasting.backtest import backtest
from workers.forecasting.forecast import forecast_assay, model_version

WAIT_FOR_COUNTS_SECONDS = 5  # a fallback: each finished count starts the forecast at once
REPLAY_SECONDS = 1  # lets a burst of counts pass first
MOST_PAST_DAYS = 100


def forecast(lab: Lab, db: Session, assay_id: int) -> None:
    assay = assays.load(db, assay_id)
    revision = assay.revision
    if jobs.pending(db, assay_id, [JobKind.DEMO, JobKind.COUNT]):
        raise jobs.Later(WAIT_FOR_COUNTS_SECONDS)
    data = gather(db, assay)
    cohorts = [data.cohort(condition) for condition in assay.conditions]
    (other_method,) = set(ForecastMethod) - {assay.forecast_method}
    chosen, other = (
        forecast_assay(cohorts, method=method, tolerance=assay.halt_tolerance)
        for method in (assay.forecast_method, other_method)
    )

    assay = assays.load(db, assay_id, for_writing=True)
    if assay.revision != revision:
        return  # the change queued a newer forecast, which this one must not overwrite
    for condition, cohort, *results in zip(assay.conditions, cohorts, chosen, other, strict=True):
        forecasts.store(db, condition, cohort, forecasts.Outlook(*results))
    assay.forecast_revision = revision
    if notifications.news(db, assay):
        # After a pause, so that a run of old counts yields one notice, about where it ends.
        jobs.enqueue(db, JobKind.NOTIFY, assay_id, assay_id, lab.settings.notice_delay_seconds)
    jobs.enqueue(db, JobKind.REPLAY, assay_id, assay_id, REPLAY_SECONDS)


def replay(lab: Lab, db: Session, assay_id: int) -> None:
    """Forecast again from the counts up to each earlier visit, where those have changed."""
    assay = assays.load(db, assay_id)
    revision, data = assay.revision, gather(db, assay)
    theirs = PastForecast.condition_id.in_([condition.id for condition in assay.conditions])
    known = {
        (row.condition_id, row.day): row for row in db.scalars(select(PastForecast).where(theirs))
    }
    earlier_days = {
        condition.id: _earlier_days(data.cohort(condition)) for condition in assay.conditions
    }
    fresh = []
    for day in sorted(set().union(*earlier_days.values())):
        cohorts = [data.cohort(condition, day) for condition in assay.conditions]
        digest = _digest(assay, cohorts)
        outdated = [
            at
            for at, condition in enumerate(assay.conditions)
            if day in earlier_days[condition.id]
            and getattr(known.pop((condition.id, day), None), "inputs_digest", None) != digest
        ]
        if outdated:
            results = forecast_assay(
                cohorts, method=assay.forecast_method, tolerance=assay.halt_tolerance
            )
            fresh += [
                PastForecast(
                    condition_id=assay.conditions[at].id,
                    day=day,
                    inputs_digest=digest,
                    result=results[at].model_dump(mode="json"),
                )
                for at in outdated
            ]

    if assays.load(db, assay_id, for_writing=True).revision != revision:
        return
    for condition_id, day in known:
        db.execute(delete(PastForecast).filter_by(condition_id=condition_id, day=day))
    for row in fresh:
        db.merge(row)


def _earlier_days(cohort: Cohort) -> set[int]:
    days = sorted({math.ceil(visit.day) for plate in cohort.plates for visit in plate.visits})[:-1]
    return set(days[:: len(days) // MOST_PAST_DAYS + 1])


def _digest(assay: Assay, cohorts: Sequence[Cohort]) -> str:
    digest = hashlib.sha256(
        f"{model_version()} {assay.forecast_method} {assay.halt_tolerance}".encode()
    )
    for cohort in cohorts:
        inputs = ForecastInputs.of(cohort).model_dump_json()
        digest.update(f"{cohort.name} {cohort.is_control} {inputs}".encode())
    return digest.hexdigest()


def run_backtest(lab: Lab, db: Session, backtest_id: int) -> None:
    wanted = db.get_one(Backtest, backtest_id)
    report = backtest(
        backtests.conditions(db, lab.store, wanted),
        method=wanted.method,
        tolerance=wanted.halt_tolerance,
        control=wanted.control,
    )
    wanted.report = report.model_dump(mode="json")

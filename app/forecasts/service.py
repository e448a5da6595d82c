"""Stored forecasts."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.assays.models import Condition
from app.forecasts.inputs import ForecastInputs
from app.forecasts.models import CurrentForecast, PastForecast
from app.forecasts.result import Cohort, Forecast


@dataclass(frozen=True)
class Outlook:
    forecast: Forecast
    by_other_method: Forecast


def rows(db: Session, conditions: Sequence[Condition]) -> dict[int, CurrentForecast]:
    """By condition id. Empty while counts have changed since, so that none is shown stale."""
    ids = [one.id for one in conditions if one.assay.forecast_revision == one.assay.revision]
    theirs = select(CurrentForecast).where(CurrentForecast.condition_id.in_(ids))
    return {row.condition_id: row for row in db.scalars(theirs)}


def current(db: Session, conditions: Sequence[Condition]) -> dict[int, Outlook]:
    return {
        condition_id: Outlook(
            Forecast.model_validate(row.result), Forecast.model_validate(row.other_result)
        )
        for condition_id, row in rows(db, conditions).items()
    }


def store(
    db: Session, condition: Condition, cohort: Cohort, outlook: Outlook, fingerprint: str
) -> None:
    if not any(plate.visits or plate.doubts for plate in cohort.plates):
        if outdated := db.get(CurrentForecast, condition.id):
            db.delete(outdated)
        return
    db.merge(
        CurrentForecast(
            condition_id=condition.id,
            fingerprint=fingerprint,
            verdict=outlook.forecast.halt.verdict,
            result=outlook.forecast.model_dump(mode="json"),
            other_result=outlook.by_other_method.model_dump(mode="json"),
            inputs=ForecastInputs.of(cohort).model_dump(mode="json", exclude_defaults=True),
        )
    )


def past(db: Session, condition: Condition) -> list[Forecast]:
    results = db.scalars(
        select(PastForecast.result)
        .where(PastForecast.condition_id == condition.id)
        .order_by(PastForecast.day)
    )
    return [forecast for forecast in map(Forecast.model_validate, results) if forecast.curve]

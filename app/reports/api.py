from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from app.assays import permissions
from app.assays.models import Assay
from app.assays.schemas import ConditionOut
from app.db import require
from app.forecasts import service as forecasts
from app.forecasts.result import Forecast
from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.notifications import service as notifications
from app.notifications.models import DeliveryState, NoticeKind
from app.observations import standing
from app.observations.schemas import LedgerOut
from app.reports.views import condition_views
from app.schemas import Output, ShownDay
from app.survival.summary import ASSUMED_DEAD_NOTE, Summary
from app.web.access import CurrentUser, Db, PathId, TheAssayEvenIfFinished, TheCondition, ThePlate

api = APIRouter(tags=["Results"])


class ObservedPoint(BaseModel):
    day: ShownDay
    survival: float
    at_risk: int
    dead: int
    censored: int = Field(description="Includes worms alive at their plate's last observation.")


class ForecastOut(Forecast):
    assay: str


class ConditionResults(ConditionOut):
    revision: int
    pending: bool = Field(description="True while the assay has jobs left, mail included.")
    observed: list[ObservedPoint]
    summary: Summary
    notes: list[str]
    awaiting_review: int
    forecast: ForecastOut | None = Field(description="Null with no counts, or while out of date.")
    forecast_at_halt: Forecast | None


class Progress(BaseModel):
    pending: bool = Field(description="True while photos or forecasts are being worked on.")
    photos_left: int
    failures: list[str]


class DeliveryOut(Output):
    address: str
    state: DeliveryState
    error: str | None


class NoticeOut(BaseModel):
    condition_id: int
    kind: NoticeKind
    headline: str
    created_at: datetime = Field(description="UTC")
    deliveries: list[DeliveryOut]


@api.get("/conditions/{condition_id}")
def read_condition(condition: TheCondition, db: Db) -> ConditionResults:
    """The observed curve, the forecast and the advice on halting."""
    assay = condition.assay
    pending = jobs.pending_for(db, assay, jobs.AWAITED)
    (view,) = condition_views(db, [condition])
    table = view.observed.table
    columns = (table.days, table.survival, table.at_risk, table.dead, table.censored)
    observed = [
        ObservedPoint(day=day, survival=survival, at_risk=at_risk, dead=dead, censored=censored)
        for day, survival, at_risk, dead, censored in zip(*columns, strict=True)
    ]
    return ConditionResults(
        **dict(ConditionOut.model_validate(condition)),
        revision=condition.revision,
        pending=pending,
        observed=observed if view.has_counts else [],
        summary=view.observed.summary,
        notes=[ASSUMED_DEAD_NOTE] if view.observed.summary.assumed_dead else [],
        awaiting_review=len(view.doubts) + len(view.held) + len(view.falls),
        forecast=ForecastOut(**dict(view.forecast), assay=assay.name) if view.forecast else None,
        forecast_at_halt=view.forecast_at_halt,
    )


@api.get("/conditions/{condition_id}/past-forecasts")
def list_past_forecasts(condition: TheCondition, db: Db) -> list[Forecast]:
    """The forecast made again from the counts up to each earlier day."""
    return forecasts.past(db, condition)


@api.get("/plates/{plate_id}")
def read_ledger(plate: ThePlate, db: Db) -> LedgerOut:
    """Each visit's deaths, with their method and the interval in which they happened."""
    counts = standing.counts(db, [plate])[plate.id]
    return LedgerOut.model_validate(standing.reported(plate, counts))


@api.get("/assays/{assay_id}/progress")
def read_progress(assay_id: PathId, db: Db, user: CurrentUser) -> Progress:
    permissions.check_open(require(db, Assay, assay_id), user)
    return Progress(
        pending=jobs.pending(db, assay_id, jobs.CHANGES_RESULTS) > 0,
        photos_left=jobs.pending(db, assay_id, [JobKind.LOOK]),
        failures=[job.error or "" for job in jobs.failed(db, assay_id)],
    )


@api.post("/assays/{assay_id}/retries", status_code=202)
def retry_failed_jobs(assay: TheAssayEvenIfFinished, db: Db) -> None:
    jobs.retry_failed(db, assay.id)


@api.get("/notices")
def list_notices(db: Db, user: CurrentUser) -> list[NoticeOut]:
    """The lab's newest notices, and what became of their mail."""
    return [
        NoticeOut(
            condition_id=posted.condition.id,
            kind=posted.notice.kind,
            headline=posted.headline,
            created_at=posted.notice.created_at,
            deliveries=[DeliveryOut.model_validate(one) for one in posted.deliveries],
        )
        for posted in notifications.posted(db, user)
    ]

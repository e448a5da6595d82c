from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel
from sqlalchemy import select

from app.backtests import service as backtests
from app.backtests.models import Backtest
from app.backtests.service import BacktestIn
from app.db import require
from app.forecasts.backtest_result import BacktestReport
from app.jobs import service as jobs
from app.jobs.models import JobKind, JobState
from app.web.access import CurrentUser, Db, PathId
from app.web.pages import render

api = APIRouter(tags=["Backtests"])
pages = APIRouter()

MOST_LISTED = 20


class BacktestOut(BaseModel):
    id: int
    source: str
    pending: bool
    error: str | None = None
    report: BacktestReport | None = None


@api.post("/backtests", status_code=202)
def start_backtest(wanted: BacktestIn, db: Db, user: CurrentUser) -> BacktestOut:
    """Replay finished assays, and score the forecasts and halts against what happened."""
    backtest = backtests.start(db, wanted, user)
    return BacktestOut(id=backtest.id, source=backtest.source, pending=True)


@api.get("/backtests/{backtest_id}")
def read_backtest(backtest_id: PathId, db: Db) -> BacktestOut:
    job = jobs.by_subject(db, JobKind.BACKTEST, [backtest_id]).get(backtest_id)
    backtest = require(db, Backtest, backtest_id)
    return BacktestOut(
        id=backtest.id,
        source=backtest.source,
        pending=job is not None and job.state is not JobState.FAILED,
        error=job.error if job and job.state is JobState.FAILED else None,
        report=BacktestReport.model_validate(backtest.report) if backtest.report else None,
    )


@pages.get("/backtests")
def backtests_page(request: Request, db: Db) -> HTMLResponse:
    return render(
        request,
        "backtests.html",
        backtests=db.scalars(
            select(Backtest).order_by(Backtest.id.desc()).limit(MOST_LISTED)
        ).all(),
        has_finished_assays=backtests.has_finished_assays(db),
    )


@pages.get("/backtests/{backtest_id}")
def backtest_page(request: Request, backtest_id: PathId, db: Db) -> HTMLResponse:
    return render(request, "backtest.html", backtest=read_backtest(backtest_id, db))

"""An assay and a study have the same statistics, so each route is added for both."""

from collections.abc import Callable
from datetime import datetime
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from app.accounts.models import User
from app.assays import permissions
from app.db import Json
from app.schemas import Output
from app.statistics import detail_tables, paper, subjects, views
from app.statistics.choices import Choices, FigureChoices, FigureFormat
from app.statistics.details import full_results
from app.statistics.drawing import draw_apart
from app.statistics.paper import FreezeIn, Paper
from app.statistics.results import FullResults, Results
from app.statistics.subjects import Subject
from app.statistics.views import PageChoices
from app.statistics.workbook import workbook
from app.survival.planner import Design, Plan, plan
from app.web.access import CurrentUser, Db, PathId
from app.web.pages import render

api = APIRouter(tags=["Statistics"])
pages = APIRouter()

MEDIA_TYPES = {
    ".svg": "image/svg+xml",
    ".pdf": "application/pdf",
    ".png": "image/png",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    ".json": "application/json",
}


class ReportOut(Output):
    id: int
    title: str
    source_name: str
    created_at: datetime


class WholeReportOut(ReportOut):
    content: Json = Field(description="The caption, tables and methods, as they were.")


def _assay(db: Db, user: CurrentUser, assay_id: PathId) -> Subject:
    """Not locked, even to freeze a report: that changes no data, and may take seconds."""
    return subjects.of_assay(db, permissions.load_for(db, user, assay_id))


def _study(db: Db, user: CurrentUser, study_id: PathId) -> Subject:
    return subjects.of_study(db, user, study_id)


def _download(name: str, data: bytes) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(data, media_type=MEDIA_TYPES[PurePath(name).suffix], headers=headers)


def _add_routes(owner: str, page: str, load: Callable[..., Subject]) -> None:
    the_subject: Any = Depends(load)

    @api.get(f"{owner}/statistics")
    def summaries_and_comparisons(
        choices: Annotated[Choices, Query()], subject: Subject = the_subject
    ) -> Results:
        return subject.analyse(choices).results

    @api.get(f"{owner}/statistics/full")
    def with_curves_fits_more_tests_and_hazard_ratios(
        choices: Annotated[Choices, Query()], subject: Subject = the_subject
    ) -> FullResults:
        return full_results(subject.analyse(choices))

    @api.get(f"{owner}/statistics/paper")
    def caption_tables_and_methods(
        db: Db, choices: Annotated[FigureChoices, Query()], subject: Subject = the_subject
    ) -> Paper:
        return paper.paper(db, subject, subject.analyse(choices), choices)

    @api.get(f"{owner}/statistics/figure.{{suffix}}")
    def figure(
        suffix: FigureFormat,
        choices: Annotated[FigureChoices, Query()],
        subject: Subject = the_subject,
    ) -> Response:
        (data,) = draw_apart(subject.analyse(choices), choices, [suffix])
        return _download(f"{choices.plot}.{suffix}", data)

    @api.get(f"{owner}/statistics/table.xlsx")
    def summary_table(
        choices: Annotated[Choices, Query()], subject: Subject = the_subject
    ) -> Response:
        return _download("table.xlsx", workbook(detail_tables.for_paper(subject.analyse(choices))))

    @api.post(f"{owner}/reports", status_code=201)
    def freeze_a_report(
        wanted: FreezeIn, db: Db, user: CurrentUser, subject: Subject = the_subject
    ) -> ReportOut:
        return ReportOut.model_validate(paper.freeze(db, subject, wanted, user))

    @pages.get(page)
    def statistics_page(
        request: Request,
        db: Db,
        user: CurrentUser,
        choices: Annotated[PageChoices, Query()],
        subject: Subject = the_subject,
    ) -> HTMLResponse:
        return render(request, "statistics.html", **views.page(db, user, subject, choices))


_add_routes("/assays/{assay_id}", "/assays/{assay_id}/statistics", _assay)
_add_routes("/studies/{study_id}", "/studies/{study_id}", _study)


@api.get("/reports")
def list_frozen_reports(db: Db, user: CurrentUser) -> list[ReportOut]:
    return [ReportOut.model_validate(report) for report in paper.reports(db, user)]


@api.get("/reports/{report_id}")
def read_a_frozen_report(report_id: PathId, db: Db, user: CurrentUser) -> WholeReportOut:
    return WholeReportOut.model_validate(paper.load(db, user, report_id))


@api.get("/reports/{report_id}/{name}")
def file_of_a_frozen_report(report_id: PathId, name: str, db: Db, user: CurrentUser) -> Response:
    """figure.svg, figure.pdf, figure.png, table.xlsx or results.json."""
    return _download(name, paper.file_of(db, paper.load(db, user, report_id), name))


@api.get("/plan")
def plan_an_assay(design: Annotated[Design, Query()]) -> Plan:
    return plan(design)


@pages.get("/reports")
def reports_page(request: Request, db: Db, user: CurrentUser) -> HTMLResponse:
    return render(request, "frozen_reports.html", reports=paper.reports(db, user))


@pages.get("/reports/{report_id}")
def report_page(request: Request, report_id: PathId, db: Db, user: CurrentUser) -> HTMLResponse:
    report = paper.load(db, user, report_id)
    return render(request, "frozen_report.html", report=report, by=db.get_one(User, report.user_id))


@pages.get("/planner")
def planner_page(request: Request, design: Annotated[Design, Query()]) -> HTMLResponse:
    return render(request, "planner.html", **views.planner(design))

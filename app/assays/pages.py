from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse
from sqlalchemy import select

from app.accounts import people
from app.assays import schedule, studies
from app.assays import service as assays
from app.assays.models import Assay
from app.web.access import Db, TheAssay
from app.web.pages import render

pages = APIRouter()


@pages.get("/assays/new")
def new_assay(request: Request, db: Db) -> HTMLResponse:
    return render(request, "assay_new.html", rigs=assays.rigs(db), studies=studies.with_trials(db))


@pages.get("/assays/deleted")
def deleted_assays(request: Request, db: Db) -> HTMLResponse:
    deleted = select(Assay).where(Assay.deleted_at.is_not(None)).order_by(Assay.deleted_at.desc())
    return render(request, "deleted.html", deleted=db.scalars(deleted).all())


@pages.get("/studies")
def study_list(request: Request, db: Db) -> HTMLResponse:
    return render(request, "studies.html", studies=studies.with_trials(db))


@pages.get("/assays/{assay_id}/settings")
def settings(request: Request, assay: TheAssay, db: Db) -> HTMLResponse:
    return render(
        request,
        "assay_settings.html",
        assay=assay,
        rigs=assays.rigs(db),
        study=studies.of(db, assay),
        studies=studies.with_trials(db),
        editors=people.editors(db),
        weekdays=schedule.WEEKDAYS,
        scoring_days=schedule.write_days(assay.scoring_days),
    )

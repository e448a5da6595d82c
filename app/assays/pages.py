from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from app.assays import service as assays
from app.web.access import Db, TheAssay
from app.web.pages import render

pages = APIRouter()


@pages.get("/assays/new")
def new_assay(request: Request, db: Db) -> HTMLResponse:
    return render(request, "assay_new.html", rigs=assays.rigs(db))


@pages.get("/assays/{assay_id}/settings")
def settings(request: Request, assay: TheAssay, db: Db) -> HTMLResponse:
    return render(request, "assay_settings.html", assay=assay, rigs=assays.rigs(db))

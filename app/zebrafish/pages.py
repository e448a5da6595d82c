from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from app.dose_response import tables
from app.dose_response.columns import Use
from app.dose_response.records import Role
from app.learning import batches
from app.schemas import Text
from app.web.access import AssayFilter, CurrentLab, CurrentUser, Db, PageNumber, PathId
from app.web.pages import render
from app.zebrafish import calls, imports, layout, photos, results, scores, service, views
from app.zebrafish.access import QueryHours, TheFishAssay
from app.zebrafish.api import preview_dose_table

pages = APIRouter(prefix="/zebrafish")


@pages.get("")
def list_page(
    request: Request,
    db: Db,
    page: PageNumber = 1,
    q: Annotated[Text, Query()] = "",
    deleted: bool = False,
) -> HTMLResponse:
    found = service.listed(db, page, q, deleted)
    rows = [(one, results.analysis(db, one).result) for one in found[: service.PAGE_LENGTH]]
    return render(
        request,
        "zebrafish/list.html",
        rows=rows,
        cell=tables.cell,
        page=page,
        has_more=len(found) > service.PAGE_LENGTH,
        q=q,
        deleted=deleted,
    )


@pages.get("/new")
def new_page(request: Request) -> HTMLResponse:
    return render(request, "zebrafish/new.html", plate_sizes=list(layout.COLUMNS))


@pages.get("/imports")
def upload_page(request: Request, db: Db, assay_id: AssayFilter = None) -> HTMLResponse:
    assay = service.load(db, assay_id) if assay_id else None
    return render(request, "zebrafish/import.html", assay=assay)


@pages.get("/imports/{import_id}")
def preview_page(
    request: Request,
    import_id: PathId,
    lab: CurrentLab,
    db: Db,
    user: CurrentUser,
    assay_id: AssayFilter = None,
    hours: QueryHours = None,
) -> HTMLResponse:
    preview = preview_dose_table(import_id, lab, db, user, assay_id, hours)
    record, found = imports.load_own(db, user, import_id), preview.results
    return render(
        request,
        "zebrafish/preview.html",
        assay=service.load(db, assay_id) if assay_id else None,
        hours=hours,
        record=record,
        choices=imports.choices_of(record),
        preview=preview,
        tables=tables.details(found[0])
        if len(found) == 1
        else [tables.summary(found)] * bool(found),
        uses=list(Use),
    )


@pages.get("/{assay_id}")
def dashboard_page(
    request: Request, assay: TheFishAssay, db: Db, hours: QueryHours = None
) -> HTMLResponse:
    shown = views.dashboard(results.analysis(db, assay, hours))
    pending = photos.pending(db, assay)
    return render(request, "zebrafish/dashboard.html", assay=assay, pending=pending, **shown)


@pages.get("/{assay_id}/score")
def score_page(
    request: Request, assay: TheFishAssay, db: Db, hours: QueryHours = None, page: PageNumber = 1
) -> HTMLResponse:
    shown = views.scoring(db, assay, hours, page)
    return render(
        request, "zebrafish/score.html", assay=assay, page=page, in_words=scores.in_words, **shown
    )


@pages.get("/{assay_id}/photos")
def photos_page(
    request: Request, assay: TheFishAssay, db: Db, page: PageNumber = 1
) -> HTMLResponse:
    shown = views.gallery(db, assay, page) | {"pending": photos.pending(db, assay)}
    return render(request, "zebrafish/photos.html", assay=assay, page=page, **shown)


@pages.get("/{assay_id}/photos/{image_id}")
def photo_page(request: Request, assay: TheFishAssay, image_id: PathId, db: Db) -> HTMLResponse:
    image, filing = photos.load(db, assay, image_id)
    call = photos.standing_calls(db, assay).get(image_id)
    said = calls.in_words(call) if call else "Set aside"
    return render(
        request,
        "zebrafish/photo.html",
        assay=assay,
        image=image,
        filing=filing,
        call=said,
        review_path=batches.review_path(image.set_id) if call and photos.model(db, assay) else None,
    )


@pages.get("/{assay_id}/wells")
def wells_page(request: Request, assay: TheFishAssay, page: PageNumber = 1) -> HTMLResponse:
    last = page * views.WELLS_ON_A_PAGE
    return render(
        request,
        "zebrafish/wells.html",
        assay=assay,
        wells=assay.wells[last - views.WELLS_ON_A_PAGE : last],
        page=page,
        has_more=len(assay.wells) > last,
        roles=list(Role),
    )


@pages.get("/{assay_id}/wells/{well_id}")
def well_page(request: Request, assay: TheFishAssay, well_id: PathId, db: Db) -> HTMLResponse:
    well = service.well_of(assay, well_id)
    return render(
        request,
        "zebrafish/well.html",
        assay=assay,
        well=well,
        history=scores.history(db, well),
        in_words=scores.in_words,
        roles=list(Role),
    )


@pages.get("/{assay_id}/settings")
def settings_page(request: Request, assay: TheFishAssay) -> HTMLResponse:
    return render(request, "zebrafish/settings.html", assay=assay)

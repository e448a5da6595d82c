from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from app import limits
from app.assays import losses, permissions
from app.assays import service as assays
from app.bench import views
from app.captures import service as captures
from app.images import labels
from app.web.access import CodedAssay, CodedPlate, CurrentLab, CurrentUser, Db, PageNumber, QueryDay
from app.web.pages import render

pages = APIRouter()


@pages.get("/p/{code}")
def open_label(plate: CodedPlate) -> RedirectResponse:
    """The address in a label's QR code. It must stay as it is, since labels are printed."""
    score = f"/assays/{plate.condition.assay_id}/score"
    return RedirectResponse(f"{score}?page={views.page_of(plate)}#{plate.code}", 303)


@pages.get("/assays/{assay_id}/score")
def scoring_page(
    request: Request,
    assay: CodedAssay,
    db: Db,
    user: CurrentUser,
    day: QueryDay = None,
    page: PageNumber = 1,
) -> HTMLResponse:
    return render(
        request,
        "score.html",
        assay=assay,
        day=assay.day_to_count if day is None else day,
        bench=views.bench(db, assay, user, page),
        following=assays.is_following(db, assay, user),
        unfiled=len(captures.unfiled(db, assay)),
    )


@pages.get("/assays/{assay_id}/grid")
def grid_page(
    request: Request, assay: CodedAssay, db: Db, user: CurrentUser, page: PageNumber = 1
) -> HTMLResponse:
    return render(request, "grid.html", assay=assay, bench=views.bench(db, assay, user, page))


@pages.get("/assays/{assay_id}/labels")
def labels_page(
    request: Request,
    assay: CodedAssay,
    lab: CurrentLab,
    db: Db,
    user: CurrentUser,
    page: PageNumber = 1,
) -> HTMLResponse:
    is_blinded = permissions.is_blinded(assay, user)
    plates = views.in_bench_order(assay) if is_blinded else assay.plates
    shown = plates[(page - 1) * labels.PER_SHEET :][: labels.PER_SHEET]
    address = lab.address(db)
    return render(
        request,
        "labels.html",
        assay=assay,
        labels=[(plate, labels.qr_svg(address, plate.code)) for plate in shown],
        address=address,
        shows_key=assay.blind and not is_blinded,
        page=page,
        pages=-(-len(plates) // labels.PER_SHEET),
    )


@pages.get("/p/{code}/loss")
def loss_page(
    request: Request,
    plate: CodedPlate,
    db: Db,
    user: CurrentUser,
    day: Annotated[float | None, Query(gt=0, le=limits.MAX_DAY)] = None,
) -> HTMLResponse:
    assay = plate.condition.assay
    day = day or plate.censored_from_day or max(assay.day_to_count, 1)
    return render(
        request,
        "plate_loss.html",
        assay=assay,
        plate=views.describe(db, [plate], user)[0],
        is_lost=plate.excluded or plate.censored_from_day is not None,
        back=f"/p/{plate.code}" if assay.blind else f"/plates/{plate.id}",
        day=day,
        censoring=losses.preview(db, plate, day),
        excluding=losses.preview(db, plate, None),
    )

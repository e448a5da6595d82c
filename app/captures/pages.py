from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, RedirectResponse

from app.assays.schemas import AssayOut
from app.captures import review
from app.captures import service as captures
from app.captures.schemas import PhotoOut
from app.errors import NotFoundError
from app.images.frames import SUFFIXES
from app.web.access import AssayFilter, CurrentUser, Db, TheAssay, TheCapture
from app.web.pages import render

pages = APIRouter()


@pages.get("/assays/{assay_id}/photos")
def upload_form(request: Request, assay: TheAssay, db: Db) -> HTMLResponse:
    state = {
        "assay": AssayOut.model_validate(assay).model_dump(mode="json"),
        "unfiled": [
            PhotoOut.model_validate(one).model_dump() for one in captures.unfiled(db, assay)
        ],
    }
    return render(request, "upload.html", assay=assay, state=state, suffixes=SUFFIXES)


@pages.get("/review")
def review_queue(
    request: Request, db: Db, user: CurrentUser, assay_id: AssayFilter = None
) -> HTMLResponse:
    queue = review.queue(db, user, assay_id)
    return render(request, "review.html", queue=queue, is_cut=len(queue) == review.QUEUE_LENGTH)


@pages.get("/assays/{assay_id}/review/next")
def next_to_review(assay: TheAssay, db: Db, user: CurrentUser) -> RedirectResponse:
    queue = review.queue(db, user, assay.id)
    return RedirectResponse(f"/captures/{queue[0][0].id}" if queue else f"/assays/{assay.id}", 303)


@pages.get("/captures/{capture_id}")
def capture_page(request: Request, found: TheCapture, db: Db) -> HTMLResponse:
    plate, capture = found
    days = captures.of_plate(db, plate.id)
    if capture not in days:
        raise NotFoundError("This day's photo has been moved or set aside")
    photos = captures.filed_photos(db, plate.id, capture.day)
    at = days.index(capture)
    state = {
        "capture": review.describe(db, capture).model_dump(mode="json"),
        "photos": [PhotoOut.model_validate(photo).model_dump() for photo in photos],
        "marks": capture.marks or {},
        "neighbours": review.neighbours(days, capture),
    }
    return render(
        request,
        "capture.html",
        plate=plate,
        capture=capture,
        photos=photos,
        earlier=days[at - 1] if at else None,
        later=days[at + 1] if at + 1 < len(days) else None,
        state=state,
    )

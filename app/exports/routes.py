from collections.abc import Iterator
from functools import partial
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Path, Request
from fastapi.responses import HTMLResponse, StreamingResponse
from sqlalchemy import func, select

from app.assays.models import Assay
from app.captures.models import Photo
from app.errors import NotFoundError
from app.exports.archive import archive, chunks, on_disk, safe_name
from app.exports.formats import FORMATS
from app.exports.raw import raw_data
from app.web.access import CurrentLab, Db, TheAssay
from app.web.pages import render
from app.wording import list_some

api = APIRouter(tags=["Exports"], default_response_class=StreamingResponse)
pages = APIRouter()

EXPORTS = list_some(list(FORMATS), len(FORMATS))


@api.get("/assays/{assay_id}/exports/{name}")
def export_raw_data(
    assay: TheAssay, name: Annotated[str, Path(description=f"One of {EXPORTS}.")], db: Db
) -> StreamingResponse:
    """The observed data of the plates that are not excluded."""
    if name not in FORMATS:
        raise NotFoundError(f"The exports are {EXPORTS}")
    file = on_disk(partial(FORMATS[name].write, raw_data(db, assay)))
    return _download(chunks(file), assay, name, FORMATS[name].media_type)


@api.get("/assays/{assay_id}/archive")
def export_archive(assay: TheAssay, lab: CurrentLab, db: Db) -> StreamingResponse:
    """A zip of every export, the history, the settings and the original photos."""
    return _download(archive(db, lab.store, assay), assay, "archive.zip", "application/zip")


def _download(body: Iterator[bytes], assay: Assay, name: str, media_type: str) -> StreamingResponse:
    saved_as = f"{safe_name(assay.name)}-{name}"
    in_ascii = saved_as.encode("ascii", "ignore").decode().lstrip("-")
    disposition = f"attachment; filename=\"{in_ascii}\"; filename*=UTF-8''{quote(saved_as)}"
    return StreamingResponse(
        body, media_type=media_type, headers={"Content-Disposition": disposition}
    )


@pages.get("/assays/{assay_id}/export")
def export_page(request: Request, assay: TheAssay, db: Db) -> HTMLResponse:
    return render(
        request,
        "export.html",
        assay=assay,
        formats=FORMATS,
        caveats=raw_data(db, assay).caveats,
        photos=db.scalar(select(func.count()).where(Photo.assay_id == assay.id)),
    )

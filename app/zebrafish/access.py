"""The assay in a route's path. It is locked against other writers unless the request only reads."""

from typing import Annotated

from fastapi import Depends, Query, Request

from app import limits
from app.web.access import Db, PathId
from app.zebrafish import service
from app.zebrafish.models import FishAssay


def _even_if_finished(request: Request, db: Db, assay_id: PathId) -> FishAssay:
    return service.load(db, assay_id, for_writing=request.method != "GET")


def _assay(request: Request, db: Db, assay_id: PathId) -> FishAssay:
    assay = _even_if_finished(request, db, assay_id)
    return assay if request.method == "GET" else service.unlocked(assay)


TheFishAssay = Annotated[FishAssay, Depends(_assay)]
EvenIfFinished = Annotated[FishAssay, Depends(_even_if_finished)]
QueryHours = Annotated[float | None, Query(ge=0, le=limits.MAX_HOURS)]

from typing import Self

from fastapi import APIRouter, Request, UploadFile
from fastapi.responses import HTMLResponse
from pydantic import Field, model_validator

from app.assays import service as assays
from app.assays.schemas import AssayDetails, AssayOut
from app.db import require
from app.imports import service as imports
from app.imports.models import Import
from app.schemas import Id, Input, Output
from app.web.access import AssayFilter, CurrentLab, CurrentUser, Db, PathId
from app.web.pages import render

api = APIRouter(tags=["Imports"])
pages = APIRouter()


class ImportOut(Output):
    id: int
    name: str


class ConfirmationIn(Input):
    assay_id: Id | None = None
    new_assay: AssayDetails | None = None
    table_assay: str | None = Field(None, description="Which to take, if the table has several.")
    control: str | None = Field(None, description="The new condition that is the control.")

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if (self.assay_id is None) == (self.new_assay is None):
            raise ValueError("give either assay_id or new_assay")
        return self


@api.post("/imports", status_code=201)
def upload_table(file: UploadFile, lab: CurrentLab, db: Db, user: CurrentUser) -> ImportOut:
    """Check and keep a plain table. No count is stored until it is confirmed."""
    record = imports.upload(db, lab.store, file.file, file.filename or "", user)
    return ImportOut.model_validate(record)


@api.get("/imports/{import_id}")
def preview_table(
    import_id: PathId,
    lab: CurrentLab,
    db: Db,
    assay_id: AssayFilter = None,
    table_assay: str | None = None,
) -> imports.Preview:
    """What confirming would do, to the given assay or a new one."""
    table = imports.read(lab.store, require(db, Import, import_id), table_assay, or_first=True)
    return imports.preview(db, table, assays.load(db, assay_id) if assay_id else None)


@api.post("/imports/{import_id}/confirmation", status_code=201)
def confirm_table(
    import_id: PathId, wanted: ConfirmationIn, lab: CurrentLab, db: Db, user: CurrentUser
) -> AssayOut:
    """Store every count, or none."""
    record = require(db, Import, import_id)
    table = imports.read(lab.store, record, wanted.table_assay, or_first=False)
    if wanted.new_assay:
        assay = assays.create(db, wanted.new_assay, [], user)
    else:
        assay = assays.load(db, wanted.assay_id or 0, for_writing=True)
    imports.confirm(db, record, table, assay, wanted.control, user)
    return AssayOut.model_validate(assay)


@pages.get("/imports/new")
def table_form(request: Request, db: Db, assay_id: AssayFilter = None) -> HTMLResponse:
    return render(request, "import_new.html", assay=assays.load(db, assay_id) if assay_id else None)


@pages.get("/imports/{import_id}")
def preview_page(
    request: Request,
    import_id: PathId,
    lab: CurrentLab,
    db: Db,
    assay_id: AssayFilter = None,
    table_assay: str | None = None,
) -> HTMLResponse:
    return render(
        request,
        "import_preview.html",
        preview=preview_table(import_id, lab, db, assay_id, table_assay),
        record=require(db, Import, import_id),
        assay=assays.load(db, assay_id) if assay_id else None,
    )

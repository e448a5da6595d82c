import html
from typing import Any, Self

from fastapi import APIRouter, Request, UploadFile
from fastapi.responses import HTMLResponse
from pydantic import Field, model_validator

from app.assays import permissions
from app.assays import service as assays
from app.assays.schemas import AssayDetails, AssayOut
from app.imports import service as imports
from app.imports.preview import ConditionPreview, Preview, preview
from app.imports.reading import LAYOUT_WORDS, ROLE_WORDS, Reading
from app.reports import charts, curves
from app.schemas import Id, Input, Output
from app.web.access import AssayFilter, CurrentLab, CurrentUser, Db, PathId
from app.web.pages import render

api = APIRouter(tags=["Imports"])
pages = APIRouter()

MOST_CURVES = 28
MOST_NAMED_CURVES = 10
DASHES = ("solid", "dash", "dot", "dashdot")


class ImportOut(Output):
    id: int
    name: str


class ConfirmationIn(Input):
    assay_id: Id | None = None
    new_assay: AssayDetails | None = None
    table_assay: str | None = Field(None, description="Which to take, if the table has several.")
    as_study: bool = Field(
        False, description="Take them all, as trials of a study with the name of `new_assay`."
    )
    control: str | None = Field(None, description="The new condition that is the control.")

    @model_validator(mode="after")
    def _one_destination(self) -> Self:
        if (self.assay_id is None) == (self.new_assay is None):
            raise ValueError("give either assay_id or new_assay")
        if self.as_study and (self.assay_id or self.table_assay):
            raise ValueError("as_study goes with new_assay, and without table_assay")
        return self


@api.post("/imports", status_code=201)
def upload_table(file: UploadFile, lab: CurrentLab, db: Db, user: CurrentUser) -> ImportOut:
    """Keep a table, for your eyes only. No count is stored until it is confirmed."""
    record = imports.upload(db, lab.store, file.file, file.filename or "", user)
    return ImportOut.model_validate(record)


@api.get("/imports/{import_id}")
def preview_table(
    import_id: PathId,
    lab: CurrentLab,
    db: Db,
    user: CurrentUser,
    assay_id: AssayFilter = None,
    table_assay: str | None = None,
    as_study: bool = False,
) -> Preview:
    """How the table is read, and what confirming would do to the given assay or a new one."""
    record = imports.load_own(db, user, import_id)
    assay = permissions.load_for(db, user, assay_id) if assay_id else None
    tried, reading = imports.attempt(lab.store, record), imports.reading_of(record)
    return preview(db, tried, reading, assay, table_assay, as_study=as_study and not assay)


@api.put("/imports/{import_id}/reading", status_code=204)
def choose_reading(import_id: PathId, reading: Reading, db: Db, user: CurrentUser) -> None:
    """Replace the choices that the table is read with. They are the commands' options."""
    imports.choose_reading(imports.load_own(db, user, import_id), reading)


@api.post("/imports/{import_id}/confirmation", status_code=201)
def confirm_table(
    import_id: PathId, wanted: ConfirmationIn, lab: CurrentLab, db: Db, user: CurrentUser
) -> AssayOut:
    """Store every count, or none. The answer for a study is its first trial."""
    record = imports.load_own(db, user, import_id)
    findings = imports.attempt(lab.store, record).settled()
    if wanted.new_assay and wanted.as_study:
        trials = imports.confirm_as_study(
            db, record, findings, wanted.new_assay, wanted.control, user
        )
        return AssayOut.model_validate(trials[0])
    if wanted.new_assay:
        assay = assays.create(db, wanted.new_assay, [], user)
    else:
        assay = permissions.load_for(db, user, wanted.assay_id or 0, for_writing=True)
    imports.confirm(db, record, findings, wanted.table_assay, assay, wanted.control)
    return AssayOut.model_validate(assay)


@pages.get("/imports/new")
def table_form(
    request: Request, db: Db, user: CurrentUser, assay_id: AssayFilter = None
) -> HTMLResponse:
    assay = permissions.load_for(db, user, assay_id) if assay_id else None
    return render(request, "import_new.html", assay=assay)


@pages.get("/imports/{import_id}")
def preview_page(
    request: Request,
    import_id: PathId,
    lab: CurrentLab,
    db: Db,
    user: CurrentUser,
    assay_id: AssayFilter = None,
    table_assay: str = "",
) -> HTMLResponse:
    as_study = not (assay_id or table_assay)
    shown = preview_table(import_id, lab, db, user, assay_id, table_assay or None, as_study)
    as_study &= len(shown.table_assays) > 1
    return render(
        request,
        "import_preview.html",
        preview=shown,
        state=shown.model_dump(mode="json", include={"reading", "question", "remarks"}),
        as_study=as_study,
        chart=_chart(shown.conditions[:MOST_CURVES], as_study),
        record=imports.load_own(db, user, import_id),
        assay=permissions.load_for(db, user, assay_id) if assay_id else None,
        LAYOUT_WORDS=LAYOUT_WORDS,
        ROLE_WORDS=ROLE_WORDS,
    )


def _chart(conditions: list[ConditionPreview], as_study: bool) -> dict[str, Any]:
    traces = [
        {
            "x": one.curve.days,
            "y": one.curve.percent,
            "name": html.escape(f"{one.assay}, {one.name}" if as_study else one.name, quote=False),
            "mode": "lines",
            "line": {
                "shape": "hv",
                "color": charts.colour(at),
                "dash": DASHES[at // len(curves.COLOURS)],
            },
            "showlegend": len(conditions) <= MOST_NAMED_CURVES,
        }
        for at, one in enumerate(conditions)
    ]
    axes = {
        "xaxis": {"title": {"text": "Day"}, "rangemode": "tozero"},
        "yaxis": {"title": {"text": "Survival (%)"}, "range": [0, 102]},
    }
    return {"data": traces, "layout": {**axes, "height": charts.CURVE_PX}}

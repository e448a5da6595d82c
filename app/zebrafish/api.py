from typing import Annotated

from fastapi import APIRouter, Form, Query, Response, UploadFile
from pydantic import BaseModel, Field

from app import limits
from app.captures import uploads
from app.dose_response.analysis import Result
from app.dose_response.columns import Use
from app.dose_response.sheet import Choices
from app.exports.archive import safe_name
from app.schemas import MAX_ID, Output, Text
from app.statistics.choices import FigureFormat
from app.statistics.routes import MEDIA_TYPES
from app.web.access import AssayFilter, CurrentLab, CurrentUser, Db, PageNumber, PathId
from app.zebrafish import downloads, imports, layout, photos, results, scores, service, views
from app.zebrafish.access import EvenIfFinished, QueryHours, TheFishAssay
from app.zebrafish.models import FishAssay
from app.zebrafish.schemas import (
    ConcentrationIn,
    ConfirmationIn,
    FilingIn,
    FilingOut,
    FinishedIn,
    FishAssayBrief,
    FishAssayIn,
    FishAssayOut,
    ModelIn,
    PlateExclusionIn,
    ScoreOut,
    ScoresIn,
    SettingsIn,
    WellIn,
    WellsIn,
)

api = APIRouter(prefix="/zebrafish", tags=["Zebrafish"])


class FishImportOut(Output):
    id: int
    name: str


class FishPreview(BaseModel):
    problem: str | None
    sheets: list[str]
    sheet: str
    uses: dict[str, Use | None] = Field(description="Of each column; null if not recognised.")
    remarks: list[str]
    needs_hours: bool
    compounds: int
    results: list[Result] = Field(description=f"Of the first {views.MOST_PREVIEWED} compounds.")
    scores: int = Field(0, description="With `assay_id`: how many would be stored.")
    replaced: list[str] = []
    last_score_id: int = 0


class Calling(BaseModel):
    pending: bool
    photos_left: int


@api.post("/imports", status_code=201)
def upload_dose_table(
    file: UploadFile, lab: CurrentLab, db: Db, user: CurrentUser
) -> FishImportOut:
    """Keep a table. No count is stored until it is confirmed."""
    record = imports.upload(db, lab.store, file.file, file.filename or "", user)
    return FishImportOut.model_validate(record)


@api.get("/imports/{import_id}")
def preview_dose_table(
    import_id: PathId,
    lab: CurrentLab,
    db: Db,
    user: CurrentUser,
    assay_id: AssayFilter = None,
    hours: QueryHours = None,
) -> FishPreview:
    """How the table is read, and what confirming would do to the given assay or to new ones."""
    tried = imports.attempt(lab.store, imports.load_own(db, user, import_id))
    assay = service.load(db, assay_id) if assay_id else None
    return FishPreview(**views.preview(db, tried, assay, hours))


@api.put("/imports/{import_id}/choices", status_code=204)
def choose_how_it_is_read(import_id: PathId, choices: Choices, db: Db, user: CurrentUser) -> None:
    imports.choose(imports.load_own(db, user, import_id), choices)


@api.post("/imports/{import_id}/confirmation", status_code=201)
def confirm_dose_table(
    import_id: PathId, wanted: ConfirmationIn, lab: CurrentLab, db: Db, user: CurrentUser
) -> FishAssayBrief:
    """Store every count, or none. Each compound becomes an assay, and the answer is the first."""
    record = imports.load_own(db, user, import_id)
    return FishAssayBrief.model_validate(imports.confirm(db, lab.store, record, wanted, user)[0])


@api.get("")
def list_zebrafish_assays(
    db: Db, page: PageNumber = 1, q: Annotated[Text, Query()] = "", deleted: bool = False
) -> list[FishAssayBrief]:
    """The newest first, 25 to a page."""
    found = service.listed(db, page, q, deleted)[: service.PAGE_LENGTH]
    return list(map(FishAssayBrief.model_validate, found))


@api.post("", status_code=201)
def start_zebrafish_assay(wanted: FishAssayIn, db: Db) -> FishAssayOut:
    return FishAssayOut.model_validate(service.create(db, wanted, layout.wells_of(wanted)))


@api.get("/{assay_id}")
def read_zebrafish_assay(assay: TheFishAssay) -> FishAssayOut:
    return FishAssayOut.model_validate(assay)


@api.put("/{assay_id}", status_code=204)
def replace_its_settings(assay: TheFishAssay, wanted: SettingsIn, db: Db) -> None:
    service.change_settings(db, assay, wanted)


@api.put("/{assay_id}/finished", status_code=204)
def lock_or_unlock_it(assay: EvenIfFinished, wanted: FinishedIn, db: Db) -> None:
    service.set_finished(db, assay, wanted.finished)


@api.delete("/{assay_id}", status_code=204)
def delete_zebrafish_assay(assay: TheFishAssay, db: Db) -> None:
    """It can be restored."""
    service.set_deleted(db, assay, True)


@api.post("/{assay_id}/restoration", status_code=204)
def restore_zebrafish_assay(assay_id: PathId, db: Db) -> None:
    assay = service.load(db, assay_id, for_writing=True, even_if_deleted=True)
    service.set_deleted(db, assay, False)


@api.post("/{assay_id}/wells", status_code=204)
def add_wells(assay: TheFishAssay, wanted: WellsIn, db: Db) -> None:
    service.add_wells(db, assay, wanted)


@api.put("/{assay_id}/wells/{well_id}", status_code=204)
def correct_or_exclude_a_well(assay: TheFishAssay, well_id: PathId, wanted: WellIn, db: Db) -> None:
    service.change_well(db, assay, service.well_of(assay, well_id), wanted)


@api.put("/{assay_id}/concentration", status_code=204)
def correct_a_concentration(assay: TheFishAssay, wanted: ConcentrationIn, db: Db) -> None:
    service.change_concentration(db, assay, wanted.old, wanted.new)


@api.put("/{assay_id}/plate-exclusion", status_code=204)
def exclude_a_plate_of_wells(assay: TheFishAssay, wanted: PlateExclusionIn, db: Db) -> None:
    service.exclude_plate(db, assay, wanted.plate, wanted.reason)


@api.get("/{assay_id}/scores")
def list_standing_scores(assay: TheFishAssay, db: Db) -> list[ScoreOut]:
    return list(map(ScoreOut.model_validate, scores.standing(db, assay).values()))


@api.post("/{assay_id}/scores", status_code=204)
def score_wells(assay: TheFishAssay, wanted: ScoresIn, db: Db, user: CurrentUser) -> None:
    """All or none. One embryo is scored with ones and zeros. Null is not recorded, not zero."""
    scores.record(db, assay, wanted, user)


@api.post("/{assay_id}/photos", status_code=201)
def add_a_photo_of_one_larva(
    assay_id: PathId,
    file: UploadFile,
    lab: CurrentLab,
    db: Db,
    hours: Annotated[
        float | None, Form(ge=0, le=limits.MAX_HOURS, description="Or else read from its name.")
    ] = None,
    like_well_id: Annotated[
        int | None, Form(ge=1, le=MAX_ID, description="File it in that well's group, not by name.")
    ] = None,
) -> FilingOut:
    service.unlocked(service.load(db, assay_id))
    received = uploads.receive(lab.store, file.file, file.filename or "")
    assay = service.unlocked(service.load(db, assay_id, for_writing=True))
    like = service.well_of(assay, like_well_id) if like_well_id else None
    return FilingOut.model_validate(photos.add(db, assay, received, hours, like))


@api.get("/{assay_id}/filings")
def list_filed_larvae(assay: TheFishAssay, db: Db) -> list[FilingOut]:
    return list(map(FilingOut.model_validate, photos.filings(db, assay)))


@api.put("/{assay_id}/filings/{image_id}", status_code=204)
def file_a_larva(assay: TheFishAssay, image_id: PathId, wanted: FilingIn, db: Db) -> None:
    well = service.well_of(assay, wanted.well_id)
    photos.file(db, assay, image_id, well, wanted.hours, wanted.was_in)


@api.delete("/{assay_id}/filings/{image_id}", status_code=204)
def set_a_larva_aside(assay: TheFishAssay, image_id: PathId, db: Db) -> None:
    """Filing or uploading it again brings it back."""
    photos.set_aside(db, assay, image_id)


@api.put("/{assay_id}/model", status_code=204)
def have_the_photos_called(assay: TheFishAssay, wanted: ModelIn, db: Db) -> None:
    photos.choose_model(db, assay, wanted.model_id)


@api.get("/{assay_id}/progress")
def progress_of_the_calls(assay: TheFishAssay, db: Db) -> Calling:
    left = photos.pending(db, assay)
    return Calling(pending=bool(left), photos_left=left)


@api.get("/{assay_id}/results")
def dose_response(assay: TheFishAssay, db: Db, hours: QueryHours = None) -> Result:
    """As `wormcast dose-response` gives a compound. By default at the latest time scored."""
    return results.analysis(db, assay, hours).result


@api.get("/{assay_id}/data.csv")
def export_wells_and_scores(assay: TheFishAssay, db: Db) -> Response:
    """It imports again to the same numbers."""
    return _download(assay, "data", ".csv", downloads.data(db, assay))


@api.get("/{assay_id}/tables.xlsx")
def dose_response_tables(assay: TheFishAssay, db: Db, hours: QueryHours = None) -> Response:
    analysis = results.analysis(db, assay, hours)
    return _download(assay, "tables", ".xlsx", downloads.excel_tables(analysis))


@api.get("/{assay_id}/figure.{suffix}")
def dose_response_figure(
    assay: TheFishAssay, suffix: FigureFormat, db: Db, hours: QueryHours = None
) -> Response:
    analysis = results.analysis(db, assay, hours)
    return _download(assay, "figure", f".{suffix}", downloads.figure(analysis, suffix))


def _download(assay: FishAssay, what: str, suffix: str, data: bytes) -> Response:
    name = safe_name(assay.name.encode("ascii", "ignore").decode())
    headers = {"Content-Disposition": f'attachment; filename="{name}-{what}{suffix}"'}
    return Response(data, media_type=MEDIA_TYPES.get(suffix, "text/csv"), headers=headers)

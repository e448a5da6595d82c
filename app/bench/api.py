"""Everything here goes by a plate's code, and is open to blinded scorers."""

from typing import Annotated

from fastapi import APIRouter, Form, Path, Query, UploadFile
from pydantic import BaseModel, Field

from app import limits
from app.assays import losses, permissions
from app.assays import service as assays
from app.assays.losses import LossIn, LossPreview
from app.assays.models import Assay
from app.assays.schemas import Switch
from app.bench import service as bench
from app.bench import views
from app.bench.service import EntryIn
from app.bench.views import Bench, BenchPlate
from app.captures import service as captures
from app.captures import uploads
from app.db import require
from app.errors import InputError
from app.notes import service as notes
from app.notes.service import NoteIn
from app.observations import service as observations
from app.schemas import MAX_ID, Day, Input
from app.web.access import (
    CodedAssay,
    CodedPlate,
    CurrentLab,
    CurrentUser,
    Db,
    PageNumber,
    PathDay,
    PathId,
    QueryDay,
)

api = APIRouter(tags=["Bench"])


class MoveIn(Input):
    to_day: Day


class Receipt(BaseModel):
    duplicate: bool = Field(description="The assay had this file already.")


@api.get("/bench/{assay_id}")
def read_bench(assay: CodedAssay, db: Db, user: CurrentUser, page: PageNumber = 1) -> Bench:
    """An assay's plates with their counts, a hundred to a page. Blind ones go in order of code."""
    return views.bench(db, assay, user, page)


@api.get("/codes/{code}")
def read_coded_plate(plate: CodedPlate, db: Db, user: CurrentUser) -> BenchPlate:
    return views.describe(db, [plate], user)[0]


@api.put("/codes/{code}/counts/{day}")
def enter_count(
    plate: CodedPlate, day: PathDay, entry: EntryIn, db: Db, user: CurrentUser
) -> BenchPlate:
    """Safe to send twice. Answers 409 where someone else's count has come first."""
    bench.enter(db, plate, day, entry, user)
    return read_coded_plate(plate, db, user)


@api.delete("/codes/{code}/counts/{day}")
def withdraw_count(
    plate: CodedPlate,
    day: PathDay,
    replaces: Annotated[int, Query(ge=0, le=MAX_ID)],
    db: Db,
    user: CurrentUser,
) -> BenchPlate:
    """The day becomes a blank. The count stays in the plate's history."""
    bench.withdraw(db, plate, day, replaces, user)
    return read_coded_plate(plate, db, user)


@api.post("/codes/{code}/counts/{day}/confirmation")
def confirm_coded_count(plate: CodedPlate, day: PathDay, db: Db, user: CurrentUser) -> BenchPlate:
    observations.confirm(db, plate, day, user)
    return read_coded_plate(plate, db, user)


@api.post("/bench/{assay_id}/days/{day}/move", status_code=204)
def move_day(assay: CodedAssay, day: PathDay, move: MoveIn, db: Db, user: CurrentUser) -> None:
    """Move every typed count of a day that was entered wrongly, or none."""
    permissions.check_unlocked(assay)
    bench.move_day(db, assay, day, move.to_day, user)


@api.put("/codes/{code}/transfers/{day}", status_code=204)
def set_transfer(
    plate: CodedPlate, day: Annotated[int, Path(ge=0, le=limits.MAX_DAY)], switch: Switch, db: Db
) -> None:
    """The worms went to a fresh plate after that day's count or photo."""
    notes.set_transfer(db, plate, day, switch.on)


@api.post("/codes/{code}/notes", status_code=201)
def note_on_plate(plate: CodedPlate, note: NoteIn, db: Db, user: CurrentUser) -> BenchPlate:
    notes.add(db, plate.condition.assay, plate, note, user)
    return read_coded_plate(plate, db, user)


@api.post("/bench/{assay_id}/notes", status_code=201)
def note_on_assay(assay: CodedAssay, note: NoteIn, db: Db, user: CurrentUser) -> None:
    permissions.check_unlocked(assay)
    notes.add(db, assay, None, note, user)


@api.delete("/bench/{assay_id}/notes/{note_id}", status_code=204)
def remove_note(assay: CodedAssay, note_id: PathId, db: Db, user: CurrentUser) -> None:
    """Its text stays in the assay's history."""
    permissions.check_unlocked(assay)
    notes.remove(db, assay, note_id, user)


@api.get("/codes/{code}/loss")
def preview_loss(plate: CodedPlate, db: Db, censored_from_day: QueryDay = None) -> LossPreview:
    """What censoring the plate from that day would remove or, with no day, excluding it."""
    return losses.preview(db, plate, censored_from_day)


@api.put("/codes/{code}/loss", status_code=204)
def lose_plate(plate: CodedPlate, loss: LossIn, db: Db, user: CurrentUser) -> None:
    losses.set_loss(db, plate, loss, user)


@api.delete("/codes/{code}/loss", status_code=204)
def bring_plate_back(plate: CodedPlate, db: Db, user: CurrentUser) -> None:
    losses.set_loss(db, plate, None, user)


@api.post("/bench/{assay_id}/photos", status_code=202)
def add_coded_photo(
    assay_id: PathId,
    day: Annotated[int, Form(ge=0, le=limits.MAX_DAY)],
    file: UploadFile,
    lab: CurrentLab,
    db: Db,
    user: CurrentUser,
    code: Annotated[str, Form()] = "",
) -> Receipt:
    """Count a photo as the plate with that code or, with no code, as the one on its label."""
    require(db, Assay, assay_id)
    received = uploads.receive(lab.store, file.file, file.filename or "")
    assay = assays.load(db, assay_id, for_writing=True)
    permissions.check_not_deleted(assay)
    permissions.check_unlocked(assay)
    # A file's name must not pick the plate: a scorer could try names until one matched a code.
    photo, is_repeat = uploads.stage(db, assay, received, user, day=day)
    if code:
        plate_id, owner_id = assays.ids_of_code(db, code)
        if owner_id != assay.id:
            raise InputError("The plate with that code is in another assay")
        captures.file_upload(db, assay.plate(plate_id), photo, day)
    return Receipt(duplicate=is_repeat)

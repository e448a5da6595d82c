from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from app.observations import service as observations
from app.observations import standing
from app.observations.schemas import CountIn, LedgerOut, VisitIn
from app.web.access import CurrentUser, Db, PathDay, QueryDay, TheAssay, ThePlate
from app.web.pages import render

api = APIRouter(tags=["Counts"])
pages = APIRouter()


@api.post("/plates/{plate_id}/counts", status_code=201)
def record_count(plate: ThePlate, count: CountIn, db: Db, user: CurrentUser) -> LedgerOut:
    """A second count of a day replaces the first. One that waits for you is under `doubts`."""
    ledgers = observations.record(db, count.day, {plate: count}, scored_by=user)
    return LedgerOut.model_validate(ledgers[plate.id])


@api.post("/assays/{assay_id}/counts", status_code=201)
def record_visit(assay: TheAssay, visit: VisitIn, db: Db, user: CurrentUser) -> list[LedgerOut]:
    """Several plates of one day, all or none."""
    ledgers = observations.record_visit(db, assay.plates, visit.day, visit.counts, scored_by=user)
    return [LedgerOut.model_validate(ledger) for ledger in ledgers.values()]


@api.post("/plates/{plate_id}/counts/{day}/confirmation", status_code=204)
def confirm_count(plate: ThePlate, day: PathDay, db: Db, user: CurrentUser) -> None:
    """Take a doubtful count as true. After a rise, earlier days are raised to match."""
    observations.confirm(db, plate, day, user)


@api.delete("/plates/{plate_id}/counts/{day}", status_code=204)
def retract_count(plate: ThePlate, day: PathDay, db: Db, user: CurrentUser) -> None:
    """It stays in the plate's history."""
    observations.retract(db, plate, day, user)


@pages.get("/assays/{assay_id}/counts")
def counts_form(request: Request, assay: TheAssay, db: Db, day: QueryDay = None) -> HTMLResponse:
    day = assay.day_to_count if day is None else day
    doubted = [plate for plate in assay.plates if plate.doubts]
    ledgers = standing.ledgers(db, doubted)
    return render(
        request,
        "counts.html",
        assay=assay,
        day=day,
        doubts=[(plate, doubt) for plate in doubted for doubt in ledgers[plate.id].doubts],
        sheet=standing.sheet(db, assay.plates, day),
    )

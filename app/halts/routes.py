import math

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from app.halts import service as halts
from app.halts.service import HaltIn
from app.observations import standing
from app.reports.views import condition_views
from app.web.access import CurrentUser, Db, TheCondition
from app.web.pages import render

api = APIRouter(tags=["Halting"])
pages = APIRouter()


@api.post("/conditions/{condition_id}/halt", status_code=201)
def halt_condition(
    condition: TheCondition, db: Db, user: CurrentUser, wanted: HaltIn | None = None
) -> None:
    """Survivors are censored at each plate's last observation, and the forecast is kept."""
    halts.halt(db, condition, wanted or HaltIn.model_validate({}), user)


@api.delete("/conditions/{condition_id}/halt", status_code=204)
def undo_halt(condition: TheCondition, db: Db, user: CurrentUser) -> None:
    halts.undo(db, condition, user)


@pages.get("/conditions/{condition_id}/halt")
def halt_form(request: Request, condition: TheCondition, db: Db) -> HTMLResponse:
    (view,) = condition_views(db, [condition])
    day = max(condition.assay.day_to_count, math.floor(view.last_day) + 1)
    sheet = standing.sheet(db, condition.plates, day)
    return render(
        request, "halt.html", assay=condition.assay, view=view, final_day=day, sheet=sheet
    )

from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays import permissions, studies
from app.assays import service as assays
from app.assays.models import Assay
from app.captures import service as captures
from app.forecasts import service as forecasts
from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.notes import service as notes
from app.notifications import service as notifications
from app.observations import standing
from app.reports import charts, views
from app.reports.overview import overview
from app.survival.summary import compare
from app.web.access import CodedAssay, CurrentUser, Db, PageNumber, TheCondition, ThePlate
from app.web.pages import render

pages = APIRouter()

NOTICES_ON_HOME = 5


def _work(db: Session, assay: Assay) -> dict[str, Any]:
    """What the progress banner needs. Read before the results, so that they are no older."""
    return {
        "assay": assay,
        "pending": jobs.pending_for(db, assay, jobs.CHANGES_RESULTS),
        "photos_left": jobs.pending(db, assay.id, [JobKind.LOOK]),
        "failures": jobs.failed(db, assay.id),
    }


@pages.get("/")
def home(
    request: Request, db: Db, user: CurrentUser, archived: bool = False, page: PageNumber = 1
) -> HTMLResponse:
    return render(
        request,
        "home.html",
        lab=overview(db, user, archived=archived, page=page),
        page=page,
        archived=archived,
        has_archive=assays.any_archived(db),
        notices=notifications.posted(db, user, most=NOTICES_ON_HOME),
    )


@pages.get("/assays/{assay_id}")
def assay_page(request: Request, assay: CodedAssay, db: Db, user: CurrentUser) -> Response:
    if permissions.is_blinded(assay, user):
        return RedirectResponse(f"/assays/{assay.id}/score", 303)
    work = _work(db, assay)
    arms = views.condition_views(db, assay.conditions)
    control = next((arm for arm in arms if arm.condition.is_control and arm.has_counts), None)
    lengths = views.body_lengths(db, assay)
    return render(
        request,
        "assay.html",
        **work,
        views=arms,
        control=control,
        comparisons={
            arm.condition.id: compare(control.observed, arm.observed)
            for arm in arms
            if control and arm is not control and arm.has_counts
        },
        colour=charts.colour,
        chart=charts.assay_chart(arms, assay.day_axis),
        length_chart=charts.body_length_chart(arms, lengths, assay.day_axis) if lengths else None,
        unequal_losses=views.unequal_losses(arms),
        unfiled=len(captures.unfiled(db, assay)),
        plates={plate.id: plate for plate in assay.plates},
        study=studies.of(db, assay),
        notes=notes.readable(db, assay, user),
        following=assays.is_following(db, assay, user),
    )


@pages.get("/conditions/{condition_id}")
def condition_page(
    request: Request, condition: TheCondition, db: Db, user: CurrentUser
) -> HTMLResponse:
    assay = condition.assay
    work = _work(db, assay)
    (view,) = views.condition_views(db, [condition])
    past = forecasts.past(db, condition)
    return render(
        request,
        "condition.html",
        **work,
        view=view,
        past=past,
        chart=charts.condition_chart(view, assay.day_axis, past),
        plates_chart=charts.plates_chart(view, assay.day_axis),
        halted_by=db.get_one(User, view.halt.user_id) if view.halt else None,
        notices=notifications.posted(db, user, [condition]),
    )


@pages.get("/plates/{plate_id}")
def plate_page(request: Request, plate: ThePlate, db: Db, user: CurrentUser) -> HTMLResponse:
    work = _work(db, plate.condition.assay)
    photographed = captures.of_plate(db, plate.id)
    ledger = standing.reported(plate, standing.counts(db, [plate])[plate.id])
    return render(
        request,
        "plate.html",
        **work,
        plate=plate,
        ledger=ledger,
        doubts=[(plate, doubt) for doubt in ledger.doubts],
        held=[(plate, capture) for capture in captures.held(db, [plate])],
        captures=photographed,
        photos={photo.id: photo for photo in captures.filed_photos(db, plate.id)},
        notes=notes.readable(db, plate.condition.assay, user)[plate.id],
        transfers=notes.transfer_days(db, [plate.id])[plate.id],
        history=standing.history(db, plate),
    )

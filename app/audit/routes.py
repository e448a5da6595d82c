from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, or_, select

from app.accounts import people
from app.accounts.models import User
from app.assays import permissions
from app.assays.models import Assay
from app.audit.models import AuditEntry
from app.schemas import Blankable, Id, Text
from app.web.access import CurrentUser, Db
from app.web.pages import render

api = APIRouter(tags=["History"])
pages = APIRouter()

PAGE_LENGTH = 100

IdFilter = Annotated[Id | None, Blankable, Query()]


class Change(BaseModel):
    id: int
    at: datetime = Field(description="UTC")
    by: str | None = Field(description="Null for a command, or for Wormcast itself.")
    place: str | None = Field(description="The name of what was changed; null for an account.")
    path: str | None = Field(description="Its page.")
    text: str


@api.get("/audit")
def list_changes(
    db: Db,
    user: CurrentUser,
    assay_id: IdFilter = None,
    user_id: IdFilter = None,
    before: IdFilter = None,
    path: Annotated[Text, Query(description="The page of what is no lifespan assay.")] = "",
) -> list[Change]:
    """Who changed what: the newest hundred before that id. Only admins see others' accounts."""
    elsewhere: ColumnElement[bool] = AuditEntry.assay_id.is_(None)
    if not user.is_admin:
        elsewhere &= or_(AuditEntry.user_id == user.id, AuditEntry.place_path.is_not(None))
    query = (
        select(AuditEntry, User.name, Assay.name)
        .select_from(AuditEntry)
        .outerjoin(User, User.id == AuditEntry.user_id)
        .outerjoin(Assay, Assay.id == AuditEntry.assay_id)
        .where(or_(elsewhere, Assay.id.is_not(None) & permissions.not_blinded(user)))
        .order_by(AuditEntry.id.desc())
        .limit(PAGE_LENGTH)
    )
    if assay_id:
        query = query.where(AuditEntry.assay_id == assay_id)
    if user_id:
        query = query.where(AuditEntry.user_id == user_id)
    if path:
        query = query.where(AuditEntry.place_path == path)
    if before:
        query = query.where(AuditEntry.id < before)
    return [
        Change(
            id=e.id,
            at=e.created_at,
            by=by,
            place=assay or e.place_name,
            path=f"/assays/{e.assay_id}" if e.assay_id else e.place_path,
            text=e.text,
        )
        for e, by, assay in db.execute(query)
    ]


@pages.get("/audit")
def history_page(
    request: Request,
    changes: Annotated[list[Change], Depends(list_changes)],
    db: Db,
    user: CurrentUser,
    assay_id: IdFilter = None,
    user_id: IdFilter = None,
) -> HTMLResponse:
    return render(
        request,
        "audit.html",
        changes=changes,
        has_more=len(changes) == PAGE_LENGTH,
        assay=permissions.load_for(db, user, assay_id) if assay_id else None,
        people=people.everyone(db),
        user_id=user_id,
        place_path=request.query_params.get("path", ""),
    )

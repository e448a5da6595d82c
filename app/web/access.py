"""What routes depend on: the lab, a transaction, who is asking, and the record in the path."""

import hmac
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Path, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import select
from sqlalchemy.orm import Session

from app import limits
from app.accounts import service as accounts
from app.accounts.models import Role, TokenKind, User
from app.assays import permissions
from app.assays import service as assays
from app.assays.models import Assay, Condition, Plate
from app.audit.service import ACTOR
from app.captures.models import Capture
from app.db import require
from app.errors import ForbiddenError, NotFoundError
from app.jobs.service import WAKE_DISPATCHER
from app.lab.service import Lab
from app.schemas import MAX_ID

SESSION_COOKIE = "wormcast_session"
CSRF_HEADER = "X-CSRF-Token"

PathId = Annotated[int, Path(ge=1, le=MAX_ID)]
PathDay = Annotated[float, Path(ge=0, le=limits.MAX_DAY)]
QueryDay = Annotated[float | None, Query(ge=0, le=limits.MAX_DAY)]
PageNumber = Annotated[int, Query(ge=1, le=10_000)]
AssayFilter = Annotated[int | None, Query(ge=1, le=MAX_ID)]


async def _lab(request: Request) -> Lab:
    lab: Lab = request.app.state.lab
    return lab


CurrentLab = Annotated[Lab, Depends(_lab)]


def _transaction(request: Request, lab: CurrentLab) -> Iterator[Session]:
    with lab.sessions.begin() as db:
        yield db
    if db.info.get(WAKE_DISPATCHER):
        request.app.state.broker.wake()


Db = Annotated[Session, Depends(_transaction, scope="function")]


def csrf_token(session_secret: str) -> str:
    """Derived from the cookie, which no other site can read."""
    return accounts.digest(f"csrf {session_secret}")


def check_csrf(request: Request, given: str) -> None:
    secret = request.cookies.get(SESSION_COOKIE)
    if not secret or not hmac.compare_digest(
        accounts.digest(given), accounts.digest(csrf_token(secret))
    ):
        raise HTTPException(403, "This form has expired. Reload the page and try again")


@dataclass(frozen=True)
class Viewer:
    """Who a page is for. Not the row, since an error page is drawn after the rollback."""

    id: int
    name: str
    role: Role

    @property
    def is_admin(self) -> bool:
        return self.role is Role.ADMIN

    @property
    def can_edit(self) -> bool:
        return self.role is not Role.READ_ONLY


Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _current_user(request: Request, db: Db, bearer: Bearer) -> User:
    if bearer:
        user = accounts.holder(db, bearer.credentials, TokenKind.API)
    else:
        user = accounts.holder(db, request.cookies.get(SESSION_COOKIE, ""), TokenKind.BROWSER)
        if user and _writes(request):
            check_csrf(request, request.headers.get(CSRF_HEADER, ""))
    if user is None:
        cause = "That token is not valid" if bearer else "Sign in, or send a bearer token"
        raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
    request.state.viewer = Viewer(user.id, user.name, user.role)
    db.info[ACTOR] = user.id
    return user


CurrentUser = Annotated[User, Depends(_current_user)]
signed_in = Depends(_current_user)


def _writes(request: Request) -> bool:
    return request.method not in ("GET", "HEAD")


async def _may_edit(request: Request, user: CurrentUser) -> None:
    if _writes(request) and user.role is Role.READ_ONLY:
        raise ForbiddenError("Your account is read-only. An admin can change that")


async def _is_admin(user: CurrentUser) -> None:
    if not user.is_admin:
        raise ForbiddenError("Only an admin can do this")


editors_write = Depends(_may_edit)
admins_only = Depends(_is_admin)


def _assay(request: Request, db: Db, user: CurrentUser, assay_id: PathId) -> Assay:
    """Locked against other writers unless the request only reads."""
    return permissions.load_for(db, user, assay_id, for_writing=_writes(request))


def _coded_assay(request: Request, db: Db, assay_id: PathId) -> Assay:
    """Open to blinded scorers, so the route must show nothing but codes."""
    assay = assays.load(db, assay_id, for_writing=_writes(request))
    permissions.check_not_deleted(assay)
    return assay


def _coded_plate(request: Request, db: Db, code: str) -> Plate:
    """Open to blinded scorers. They never get an id, whose order would group the plates."""
    plate_id, assay_id = assays.ids_of_code(db, code)
    assay = _coded_assay(request, db, assay_id)
    if _writes(request):
        permissions.check_unlocked(assay)
    return assay.plate(plate_id)


def _assay_even_if_finished(request: Request, db: Db, user: CurrentUser, assay_id: PathId) -> Assay:
    """For a change that leaves the data as it is."""
    assay = _coded_assay(request, db, assay_id)
    permissions.check_open(assay, user)
    return assay


def _condition(request: Request, db: Db, user: CurrentUser, condition_id: PathId) -> Condition:
    assay_id = db.scalar(select(Condition.assay_id).where(Condition.id == condition_id))
    if assay_id is None:
        raise NotFoundError(f"There is no condition number {condition_id}")
    assay = _assay(request, db, user, assay_id)
    return next(condition for condition in assay.conditions if condition.id == condition_id)


def _plate(request: Request, db: Db, user: CurrentUser, plate_id: PathId) -> Plate:
    assay = _assay(request, db, user, assays.assay_id_of_plate(db, plate_id))
    return assay.plate(plate_id)


def _capture(
    request: Request, db: Db, user: CurrentUser, capture_id: PathId
) -> tuple[Plate, Capture]:
    capture = require(db, Capture, capture_id)
    plate = _plate(request, db, user, capture.plate_id)
    db.refresh(capture)
    return plate, capture


CodedAssay = Annotated[Assay, Depends(_coded_assay)]
CodedPlate = Annotated[Plate, Depends(_coded_plate)]
TheAssay = Annotated[Assay, Depends(_assay)]
TheAssayEvenIfFinished = Annotated[Assay, Depends(_assay_even_if_finished)]
TheCondition = Annotated[Condition, Depends(_condition)]
ThePlate = Annotated[Plate, Depends(_plate)]
TheCapture = Annotated[tuple[Plate, Capture], Depends(_capture)]

from fastapi import APIRouter
from pydantic import BaseModel

from app.accounts import service as accounts
from app.accounts.models import TokenKind
from app.schemas import Input, Name
from app.web.access import CurrentLab, CurrentUser, Db, PathId

api = APIRouter(tags=["Accounts"])


class TokenIn(Input):
    label: Name


class Secret(BaseModel):
    secret: str


@api.post("/tokens", status_code=201)
def make_token(wanted: TokenIn, db: Db, user: CurrentUser) -> Secret:
    """A bearer token that acts as you. It is shown only once."""
    return Secret(secret=accounts.issue(db, TokenKind.API, user, wanted.label))


@api.delete("/tokens/{token_id}", status_code=204)
def revoke_token(token_id: PathId, db: Db, user: CurrentUser) -> None:
    accounts.revoke_api_token(db, user, token_id)


@api.post("/invitations", status_code=201)
def invite(lab: CurrentLab, db: Db) -> Secret:
    """A link with which one person can make an account, within seven days."""
    return Secret(secret=accounts.invitation_link(db, lab.address(db)))

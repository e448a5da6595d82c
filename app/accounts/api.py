from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from app.accounts import people
from app.accounts import service as accounts
from app.accounts.models import Role, User
from app.accounts.people import StandingIn
from app.audit import service as audit
from app.db import require
from app.schemas import Input, Name, Output
from app.web.access import CurrentLab, CurrentUser, Db, PathId, admins_only

api = APIRouter(tags=["Accounts"])
personal = APIRouter(tags=["Accounts"])


class TokenIn(Input):
    label: Name


class TokenOut(Output):
    id: int
    label: str


class Secret(BaseModel):
    secret: str


class InvitationIn(Input):
    role: Role = Role.MEMBER


class AccountIn(Input):
    """Fields left out stay as they are."""

    name: Name | None = None
    takes_digest: bool | None = Field(None, description="A morning mail of the plates due.")


class PasswordIn(Input):
    old: str
    new: str


class PersonOut(Output):
    id: int
    name: str
    email: str
    role: Role
    active: bool


@personal.get("/account")
def read_account(user: CurrentUser) -> PersonOut:
    return PersonOut.model_validate(user)


@personal.patch("/account", status_code=204)
def edit_account(wanted: AccountIn, db: Db, user: CurrentUser) -> None:
    audit.assign(db, user, "their account", wanted.model_dump(exclude_none=True).items(), None)


@personal.put("/account/password", status_code=204)
def change_password(request: Request, given: PasswordIn, db: Db, user: CurrentUser) -> None:
    """It signs you out of every browser."""
    with request.app.state.throttle.attempt(user.email):
        accounts.check_password(db, user.email, given.old)
        accounts.change_password(db, user, given.new)


@personal.get("/tokens")
def list_tokens(db: Db, user: CurrentUser) -> list[TokenOut]:
    return [TokenOut.model_validate(token) for token in accounts.api_tokens(db, user)]


@personal.post("/tokens", status_code=201)
def make_token(wanted: TokenIn, db: Db, user: CurrentUser) -> Secret:
    """A bearer token that acts as you. It is shown only once."""
    return Secret(secret=accounts.make_api_token(db, user, wanted.label))


@personal.delete("/tokens/{token_id}", status_code=204)
def revoke_token(token_id: PathId, db: Db, user: CurrentUser) -> None:
    accounts.revoke_api_token(db, user, token_id)


@api.post("/invitations", status_code=201)
def invite(
    lab: CurrentLab, db: Db, user: CurrentUser, wanted: InvitationIn | None = None
) -> Secret:
    """A link with which one person can make an account, within seven days."""
    role = (wanted or InvitationIn()).role
    return Secret(secret=accounts.invitation_link(db, lab.address(db), user, role))


@api.get("/people")
def list_people(db: Db) -> list[PersonOut]:
    return [PersonOut.model_validate(user) for user in people.everyone(db)]


@api.patch("/people/{user_id}", status_code=204, dependencies=[admins_only])
def set_standing(user_id: PathId, wanted: StandingIn, db: Db) -> None:
    """For admins: change a role, or deactivate a leaver, whose data stays."""
    people.set_standing(db, require(db, User, user_id), wanted)


@api.post("/people/{user_id}/password-links", status_code=201, dependencies=[admins_only])
def make_password_link(user_id: PathId, lab: CurrentLab, db: Db) -> Secret:
    """For admins: a link with which that person sets a new password, within a day."""
    user = require(db, User, user_id)
    audit.record(db, f"made a password link for {user.email}")
    return Secret(secret=accounts.password_link(db, lab.address(db), user))

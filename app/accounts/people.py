"""The lab's people: their roles, and their leaving."""

from pydantic import Field
from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from app.accounts.models import Role, Token, User
from app.audit import service as audit
from app.errors import ConflictError
from app.schemas import Input


class StandingIn(Input):
    """Fields left out stay as they are."""

    role: Role | None = None
    active: bool | None = Field(None, description="False ends their sessions, tokens and links.")


def everyone(db: Session) -> list[User]:
    return list(db.scalars(select(User).order_by(User.active.desc(), User.name, User.id)))


def editors(db: Session) -> list[User]:
    return [user for user in everyone(db) if user.active and user.role is not Role.READ_ONLY]


def names(db: Session) -> dict[int | None, str]:
    return {row.id: row.name for row in db.execute(select(User.id, User.name))}


def set_standing(db: Session, user: User, wanted: StandingIn) -> None:
    """What a leaver entered stays, under their name."""
    # Locks the admins, so that two cannot each demote the other.
    admins = update(User).where(User.role == Role.ADMIN, User.active).values(role=Role.ADMIN)
    admin_ids = db.scalars(admins.returning(User.id)).all()
    old_role = user.role
    audit.assign(db, user, user.email, wanted.model_dump(exclude_none=True).items(), None)
    if admin_ids == [user.id] and not (user.is_admin and user.active):
        raise ConflictError("The lab needs an admin. Make someone else one first")
    if not user.active:
        db.execute(delete(Token).filter_by(user_id=user.id))
    elif user.role is not old_role and not user.is_admin:  # invitations could undo the demotion
        db.execute(delete(Token).where(Token.user_id == user.id, Token.role.is_not(None)))

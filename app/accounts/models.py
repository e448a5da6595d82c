from datetime import date, datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Record


class Role(StrEnum):
    ADMIN = "admin"
    MEMBER = "member"
    READ_ONLY = "read-only"


class User(Record):
    __tablename__ = "users"

    email: Mapped[str] = mapped_column(unique=True)  # in lower case
    name: Mapped[str]
    password_hash: Mapped[str | None]  # None for an account that only has API tokens
    role: Mapped[Role] = mapped_column(default=Role.MEMBER)
    active: Mapped[bool] = mapped_column(default=True)
    takes_digest: Mapped[bool] = mapped_column(default=False)
    digest_on: Mapped[date | None]  # the last morning on which one was considered

    @property
    def is_admin(self) -> bool:
        return self.role is Role.ADMIN


class TokenKind(StrEnum):
    BROWSER = "browser"
    API = "api"
    JOIN = "join"  # lets one new person make an account
    RESET = "reset"  # lets its user choose a password


class Token(Record):
    """Only the digest of a secret is kept, so a copy of the database signs nobody in."""

    __tablename__ = "tokens"

    kind: Mapped[TokenKind]
    digest: Mapped[str] = mapped_column(unique=True)
    # For an invitation, whoever made it, so that it ends when they leave.
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    label: Mapped[str] = mapped_column(default="")
    role: Mapped[Role | None]  # of the account that an invitation makes
    expires_at: Mapped[datetime | None]

from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Record


class User(Record):
    __tablename__ = "users"

    email: Mapped[str] = mapped_column(unique=True)  # in lower case
    name: Mapped[str]
    password_hash: Mapped[str | None]  # None for an account that only has API tokens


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
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"), index=True)
    label: Mapped[str] = mapped_column(default="")
    expires_at: Mapped[datetime | None]

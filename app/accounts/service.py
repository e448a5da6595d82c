"""Accounts, and the secrets that stand for them."""

import hashlib
import re
import secrets
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import ColumnElement, and_, delete, or_, select
from sqlalchemy.orm import Session

from app.accounts.models import Token, TokenKind, User
from app.db import now
from app.errors import ConflictError, InputError, NotFoundError

SHORTEST_PASSWORD = 8
LIFETIMES = {
    TokenKind.BROWSER: timedelta(days=30),
    TokenKind.JOIN: timedelta(days=7),
    TokenKind.RESET: timedelta(days=1),
}
LINK_SPENT = "This link has been used or has expired. Ask a lab member for a new one"
# Narrower than the standard allows, so that an address is safe in a mail header as it stands.
EMAIL = re.compile(r"[a-z0-9_%+'-]+(\.[a-z0-9_%+'-]+)*@[a-z0-9-]+(\.[a-z0-9-]+)*")

_hasher = PasswordHasher()


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(db: Session, kind: TokenKind, user: User | None = None, label: str = "") -> str:
    secret = new_secret()
    db.add(
        Token(
            kind=kind,
            digest=digest(secret),
            user_id=user.id if user else None,
            label=label,
            expires_at=now() + LIFETIMES[kind] if kind in LIFETIMES else None,
        )
    )
    return secret


def _is(secret: str, *kinds: TokenKind) -> ColumnElement[bool]:
    in_date = or_(Token.expires_at.is_(None), Token.expires_at > now())
    return and_(Token.digest == digest(secret), Token.kind.in_(kinds), in_date)


def invitation_link(db: Session, lab_address: str, user: User | None = None) -> str:
    """A link that makes a new account, or sets the password of `user`."""
    return f"{lab_address}/join/{issue(db, TokenKind.RESET if user else TokenKind.JOIN, user)}"


def holder(db: Session, secret: str, kind: TokenKind) -> User | None:
    return db.scalar(select(User).join(Token).where(_is(secret, kind)))


def end_browser_session(db: Session, secret: str) -> None:
    db.execute(delete(Token).where(_is(secret, TokenKind.BROWSER)))


def api_tokens(db: Session, user: User) -> list[Token]:
    mine = select(Token).where(Token.user_id == user.id, Token.kind == TokenKind.API)
    return list(db.scalars(mine.order_by(Token.id)))


def revoke_api_token(db: Session, user: User, token_id: int) -> None:
    db.execute(delete(Token).where(Token.id == token_id, Token.user_id == user.id))


def checked_email(email: str) -> str:
    email = email.strip().lower()
    if len(email) > 254 or not EMAIL.fullmatch(email):
        raise InputError(f'"{email[:80]}" is not an email address')
    return email


def find(db: Session, email: str) -> User | None:
    return db.scalar(select(User).where(User.email == checked_email(email)))


def find_or_create(db: Session, email: str) -> User:
    user = find(db, email)
    if user is None:
        email = checked_email(email)
        user = User(email=email, name=email.partition("@")[0])
        db.add(user)
        db.flush()
    return user


def anyone_can_sign_in(db: Session) -> bool:
    return db.scalar(select(User.id).where(User.password_hash.is_not(None)).limit(1)) is not None


def invited(db: Session, secret: str) -> User | None:
    """The account that a link resets, or None for a link that makes a new one."""
    token = db.scalar(select(Token).where(_is(secret, TokenKind.JOIN, TokenKind.RESET)))
    if token is None:
        raise NotFoundError(LINK_SPENT)
    return db.get(User, token.user_id) if token.user_id else None


def join(db: Session, secret: str, name: str, email: str, password: str) -> User:
    """Every check comes before the first write, so that a slip does not spend the link."""
    user, is_first = invited(db, secret), not anyone_can_sign_in(db)
    if user is None and find(db, email) and not is_first:
        raise ConflictError("That address already has an account")
    if len(password) < SHORTEST_PASSWORD:
        raise InputError(f"The password needs at least {SHORTEST_PASSWORD} characters")
    password_hash = _hasher.hash(password)
    link = _is(secret, TokenKind.JOIN, TokenKind.RESET)
    if db.scalar(delete(Token).where(link).returning(Token.id)) is None:
        raise NotFoundError(LINK_SPENT)
    if is_first:
        # Each start printed a link. The others must not stay usable in old logs.
        db.execute(delete(Token).where(Token.kind == TokenKind.JOIN))
    user = user or find_or_create(db, email)
    user.name, user.password_hash = name or user.name, password_hash
    db.execute(delete(Token).where(Token.user_id == user.id, Token.kind == TokenKind.BROWSER))
    return user


def check_password(db: Session, email: str, password: str) -> User:
    user = find(db, email)
    try:
        # An unknown address takes as long as a wrong password.
        _hasher.verify(user.password_hash if user and user.password_hash else _decoy(), password)
    except VerificationError:
        user = None
    if user is None:
        raise InputError("That email and password do not match an account")
    return user


@cache
def _decoy() -> str:
    return _hasher.hash(new_secret())

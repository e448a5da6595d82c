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

from app.accounts.models import Role, Token, TokenKind, User
from app.audit import service as audit
from app.db import now
from app.errors import ConflictError, ForbiddenError, InputError, NotFoundError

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


def issue(
    db: Session,
    kind: TokenKind,
    user: User | None = None,
    label: str = "",
    role: Role | None = None,
) -> str:
    if user and not user.active:
        raise ConflictError(f"The account of {user.email} is deactivated")
    secret = new_secret()
    db.add(
        Token(
            kind=kind,
            digest=digest(secret),
            user_id=user.id if user else None,
            label=label,
            role=role,
            expires_at=now() + LIFETIMES[kind] if kind in LIFETIMES else None,
        )
    )
    return secret


def _is(secret: str, *kinds: TokenKind) -> ColumnElement[bool]:
    in_date = or_(Token.expires_at.is_(None), Token.expires_at > now())
    return and_(Token.digest == digest(secret), Token.kind.in_(kinds), in_date)


def invitation_link(
    db: Session, lab_address: str, inviter: User | None = None, role: Role = Role.MEMBER
) -> str:
    """A link that makes a new account."""
    if inviter:
        if role is Role.ADMIN and not inviter.is_admin:
            raise ForbiddenError("Only an admin can invite an admin")
        audit.record(db, f"made an invitation with the role {role}")
    return f"{lab_address}/join/{issue(db, TokenKind.JOIN, inviter, role=role)}"


def password_link(db: Session, lab_address: str, user: User) -> str:
    return f"{lab_address}/join/{issue(db, TokenKind.RESET, user)}"


def holder(db: Session, secret: str, kind: TokenKind) -> User | None:
    return db.scalar(select(User).join(Token).where(_is(secret, kind), User.active))


def end_browser_session(db: Session, secret: str) -> None:
    db.execute(delete(Token).where(_is(secret, TokenKind.BROWSER)))


def make_api_token(db: Session, user: User, label: str) -> str:
    audit.record(db, f'made the API token "{label}" for {user.email}')
    return issue(db, TokenKind.API, user, label)


def api_tokens(db: Session, user: User) -> list[Token]:
    mine = select(Token).where(Token.user_id == user.id, Token.kind == TokenKind.API)
    return list(db.scalars(mine.order_by(Token.id)))


def revoke_api_token(db: Session, user: User, token_id: int) -> None:
    mine = delete(Token).filter_by(id=token_id, user_id=user.id, kind=TokenKind.API)
    for label in db.scalars(mine.returning(Token.label)).all():
        audit.record(db, f'revoked the API token "{label}"')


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
    return db.get(User, token.user_id) if token.kind is TokenKind.RESET else None


def join(db: Session, secret: str, name: str, email: str, password: str) -> User:
    """Every check comes before the first write, so that a slip does not spend the link."""
    user, is_first = invited(db, secret), not anyone_can_sign_in(db)
    if user is None and find(db, email) and not is_first:
        raise ConflictError("That address already has an account")
    password_hash = _hash(password)
    link = _is(secret, TokenKind.JOIN, TokenKind.RESET)
    spent = db.execute(delete(Token).where(link).returning(Token.role)).first()
    if spent is None:
        raise NotFoundError(LINK_SPENT)
    if is_first:
        # Each start printed a link. The others must not stay usable in old logs.
        db.execute(delete(Token).where(Token.kind == TokenKind.JOIN))
    user = user or find_or_create(db, email)
    user.name, user.role = name or user.name, Role.ADMIN if is_first else spent.role or user.role
    _set_password(db, user, password_hash)
    return user


def change_password(db: Session, user: User, password: str) -> None:
    _set_password(db, user, _hash(password))


def _hash(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise InputError(f"The password needs at least {SHORTEST_PASSWORD} characters")
    return _hasher.hash(password)


def _set_password(db: Session, user: User, password_hash: str) -> None:
    """Whoever knew the old one, or holds another link, is shut out."""
    db.info[audit.ACTOR] = user.id
    audit.record(db, "set a new password" if user.password_hash else f"joined as {user.role}")
    user.password_hash = password_hash
    ended = Token.kind.in_([TokenKind.BROWSER, TokenKind.RESET])
    db.execute(delete(Token).where(Token.user_id == user.id, ended))


def check_password(db: Session, email: str, password: str) -> User:
    user = find(db, email)
    try:
        # An unknown address takes as long as a wrong password.
        _hasher.verify(user.password_hash if user and user.password_hash else _decoy(), password)
    except VerificationError:
        user = None
    if user is None or not user.active:
        raise InputError("That email and password do not match an account")
    return user


@cache
def _decoy() -> str:
    return _hasher.hash(new_secret())

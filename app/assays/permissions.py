"""Who may see an assay, and when it may change."""

from sqlalchemy import ColumnElement, and_, or_
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays import service as assays
from app.assays.models import Assay
from app.errors import ConflictError, ForbiddenError, NotFoundError

NOT_DELETED = Assay.deleted_at.is_(None)


def open_to(user: User) -> ColumnElement[bool]:
    """The assays whose conditions and results this person may see. Every list starts from it."""
    return and_(NOT_DELETED, not_blinded(user))


def not_blinded(user: User) -> ColumnElement[bool]:
    return or_(Assay.key_holder_id.is_(None), Assay.key_holder_id == user.id)


def is_blinded(assay: Assay, user: User) -> bool:
    return assay.key_holder_id not in (None, user.id)


def scores_blind(assay: Assay, user: User) -> bool:
    """What the methods may claim: once the key has been shown, blinding again is no cure."""
    return is_blinded(assay, user) and not assay.was_unblinded


def load_for(db: Session, user: User, assay_id: int, *, for_writing: bool = False) -> Assay:
    """The assay with its conditions and plates, if this person may see them, or change them."""
    assay = assays.load(db, assay_id, for_writing=for_writing)
    check_open(assay, user)
    if for_writing:
        check_unlocked(assay)
    return assay


def check_open(assay: Assay, user: User) -> None:
    check_not_deleted(assay)
    if is_blinded(assay, user):
        raise ForbiddenError(f"{assay.name} is blind: you can score its plates by their codes")


def check_not_deleted(assay: Assay) -> None:
    if assay.deleted_at:
        raise NotFoundError(f"{assay.name} was deleted. It can be restored from Deleted assays")


def check_unlocked(assay: Assay) -> None:
    if assay.finished:
        raise ConflictError(f"{assay.name} is finished and locked. Unlock it in its settings first")

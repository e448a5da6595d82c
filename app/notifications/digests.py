"""The morning mail of plates due, for those who ask for it."""

from sqlalchemy import func, or_, select, update
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays.models import Assay, Condition, Follow, Plate
from app.assays.permissions import NOT_DELETED
from app.assays.schedule import is_due
from app.db import local, now, today
from app.notifications import service as notifications
from app.notifications.models import MailKind

MORNING_HOURS = range(7, 12)  # a server that was down at seven catches up until noon


def queue_due(db: Session) -> None:
    """Each person is taken by one update a day, however many processes ask."""
    not_yet = or_(User.digest_on.is_(None), User.digest_on < today())
    waiting = (User.takes_digest, User.active, not_yet)
    if local(now()).hour not in MORNING_HOURS or not db.scalar(select(User.id).where(*waiting)):
        return
    taken = update(User).where(*waiting).values(digest_on=today()).returning(User)
    for user in db.scalars(taken).all():
        if due_for(db, user):
            notifications.post(db, MailKind.DIGEST, user)


def due_for(db: Session, user: User) -> list[tuple[Assay, int]]:
    """Followed assays with their number of plates due, which a blinded scorer may know too."""
    rows = db.execute(
        select(Assay, func.count())
        .select_from(Follow)
        .join(Assay)
        .join(Condition)
        .join(Plate)
        .where(Follow.user_id == user.id, NOT_DELETED, ~Assay.archived, ~Assay.simulated, is_due())
        .group_by(Assay.id)
        .order_by(Assay.id)
    )
    return [(assay, plates) for assay, plates in rows]

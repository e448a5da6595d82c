"""Tell followers when the advice on a condition changes, and only then."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from email.utils import make_msgid

from sqlalchemy import select, union, update
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays import permissions
from app.assays.models import Assay, Condition, Follow
from app.db import now
from app.forecasts import service as forecasts
from app.forecasts.models import CurrentForecast
from app.forecasts.result import Verdict
from app.halts import service as halts
from app.halts.models import Halt
from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.notifications.models import Delivery, DeliveryState, MailKind, Notice, NoticeKind

BETWEEN_PASSWORD_MAILS = timedelta(minutes=5)


@dataclass(frozen=True)
class News:
    condition: Condition
    kind: NoticeKind
    forecast: CurrentForecast
    halt: Halt | None
    previous: Notice | None


def news(db: Session, assay: Assay) -> list[News]:
    """The conditions whose advice differs from what was last announced."""
    if assay.archived or assay.deleted_at:
        return []
    announced = select(Notice).join(Condition).where(Condition.assay_id == assay.id)
    latest = {notice.condition_id: notice for notice in db.scalars(announced.order_by(Notice.id))}
    standing_halts = halts.standing(db, assay.conditions)
    current = forecasts.rows(db, assay.conditions)
    found = []
    for condition in assay.conditions:
        forecast, halt = current.get(condition.id), standing_halts.get(condition.id)
        previous = latest.get(condition.id)
        if forecast and (kind := _kind(condition, forecast.verdict, halt, previous)):
            found.append(News(condition, kind, forecast, halt, previous))
    return found


def _kind(
    condition: Condition, verdict: Verdict, halt: Halt | None, previous: Notice | None
) -> NoticeKind | None:
    advised = previous is not None and previous.advises_halt
    if verdict is Verdict.UNDECIDED:
        return None
    if verdict is Verdict.CONTINUE and advised and not halt:
        return NoticeKind.WITHDRAWN
    if not halt:
        return NoticeKind.CAN_HALT if verdict is Verdict.HALT and not advised else None
    corrected = halt.checked_revision != condition.revision
    if verdict is Verdict.CONTINUE:
        return NoticeKind.HALT_IN_DOUBT if corrected or advised else None
    return NoticeKind.HALT_STANDS if corrected else None


def announce(db: Session, assay: Assay) -> None:
    for item in news(db, assay):
        notice = Notice(
            condition_id=item.condition.id,
            kind=item.kind,
            forecast=item.forecast.result,
            inputs=item.forecast.inputs,
        )
        db.add(notice)
        db.flush()
        if item.halt:
            item.halt.checked_revision = item.condition.revision
        for user in _audience(db, assay, item):
            post(db, MailKind.NOTICE, user, notice.id, assay.id)
        if item.previous:
            # Old advice arriving after its withdrawal could cost someone their plates.
            db.execute(
                update(Delivery)
                .filter_by(notice_id=item.previous.id, state=DeliveryState.WAITING)
                .values(state=DeliveryState.OVERTAKEN)
            )


def post(
    db: Session,
    kind: MailKind,
    user: User,
    notice_id: int | None = None,
    assay_id: int | None = None,
) -> Delivery:
    """Queue a mail. It is written only when it is sent, so that no link is ever stored."""
    message_id = make_msgid(domain="wormcast.invalid")
    delivery = Delivery(
        kind=kind, notice_id=notice_id, user_id=user.id, address=user.email, message_id=message_id
    )
    db.add(delivery)
    db.flush()
    jobs.enqueue(db, JobKind.MAIL, delivery.id, assay_id)
    return delivery


def post_password_link(db: Session, user: User) -> None:
    """Anyone can ask for one, so asking again must not flood the inbox."""
    asked = select(Delivery.id).filter_by(kind=MailKind.RESET, user_id=user.id)
    recent = Delivery.created_at > now() - BETWEEN_PASSWORD_MAILS
    if not db.scalar(asked.where(recent | (Delivery.state == DeliveryState.WAITING)).limit(1)):
        post(db, MailKind.RESET, user)


def may_be_told(user: User, assay: Assay) -> bool:
    return user.active and not permissions.is_blinded(assay, user)


def _audience(db: Session, assay: Assay, item: News) -> list[User]:
    """Followers, and whoever was told to stop, even if they no longer follow."""
    groups = [select(Follow.user_id).where(Follow.assay_id == assay.id)]
    if item.previous and item.previous.advises_halt:
        groups.append(select(Delivery.user_id).filter_by(notice_id=item.previous.id))
    users = db.scalars(select(User).where(User.id.in_(union(*groups))).order_by(User.id))
    return [user for user in users if may_be_told(user, assay)]


@dataclass(frozen=True)
class Posted:
    """A notice as the app shows it."""

    notice: Notice
    condition: Condition
    deliveries: list[Delivery]

    @property
    def headline(self) -> str:
        return self.notice.headline(self.condition.name)


def posted(
    db: Session, user: User, conditions: Iterable[Condition] | None = None, most: int = 50
) -> list[Posted]:
    """Newest first, for these conditions or else the whole lab."""
    query = select(Notice, Condition).select_from(Notice).join(Condition).join(Assay)
    query = query.where(permissions.open_to(user)).order_by(Notice.id.desc()).limit(most)
    if conditions is not None:
        query = query.where(Condition.id.in_([condition.id for condition in conditions]))
    notices = db.execute(query).all()
    deliveries: dict[int | None, list[Delivery]] = defaultdict(list)
    theirs = Delivery.notice_id.in_([notice.id for notice, _ in notices])
    for delivery in db.scalars(select(Delivery).where(theirs).order_by(Delivery.id)):
        deliveries[delivery.notice_id].append(delivery)
    return [Posted(notice, condition, deliveries[notice.id]) for notice, condition in notices]

"""Announcing changed advice, and mailing it."""

from sqlalchemy.orm import Session

from app.assays import service as assays
from app.db import now
from app.jobs import service as jobs
from app.lab.service import Lab
from app.notifications import letters, mail
from app.notifications import service as notifications
from app.notifications.models import Delivery, DeliveryState


def notify(lab: Lab, db: Session, assay_id: int) -> None:
    """Announces nothing while the forecast is out of date: the next one queues this again."""
    notifications.announce(db, assays.load(db, assay_id, for_writing=True))


def deliver(lab: Lab, db: Session, delivery_id: int) -> None:
    """Marked as sent only afterwards, so that a crash repeats a mail and never loses one."""
    delivery, settings = db.get_one(Delivery, delivery_id), lab.settings
    if delivery.state is not DeliveryState.WAITING:
        return
    if settings.smtp_url is None:
        delivery.state = DeliveryState.NO_SERVER
        return
    # In a transaction of its own: a password link must work before its mail can arrive.
    with lab.sessions.begin() as writing:
        message = letters.compose(writing, delivery, settings.mail_from, lab.address(writing))
    if message is None:
        delivery.state = DeliveryState.OVERTAKEN
        return
    try:
        mail.send(message, settings.smtp_url)
    except OSError as error:
        delivery.error = str(error)[:300]
        if not mail.is_final_refusal(error):
            raise jobs.TryAgain(f"Mail to {delivery.address} failed: {delivery.error}") from error
        delivery.state = DeliveryState.REFUSED
    else:
        delivery.state, delivery.sent_at, delivery.error = DeliveryState.SENT, now(), None

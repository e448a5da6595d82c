"""What each kind of mail says."""

from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from sqlalchemy.orm import Session

from app.accounts import service as accounts
from app.accounts.models import User
from app.assays.models import Condition
from app.db import local, today
from app.forecasts.inputs import ForecastInputs
from app.forecasts.result import Forecast
from app.notifications import digests
from app.notifications.models import Delivery, MailKind, Notice
from app.notifications.service import may_be_told
from app.reports.picture import survival_png
from app.survival.summary import observe
from app.templating import templates
from app.wording import plural


def compose(db: Session, delivery: Delivery, sender: str, lab_address: str) -> EmailMessage | None:
    """None where the mail should no longer go."""
    user = db.get_one(User, delivery.user_id)
    message = _write(db, delivery, user, lab_address) if user.active else None
    if message:
        message["From"], message["To"] = sender, delivery.address
        message["Date"], message["Message-ID"] = formatdate(localtime=True), delivery.message_id
        message["Auto-Submitted"] = "auto-generated"
    return message


def _write(db: Session, delivery: Delivery, user: User, lab_address: str) -> EmailMessage | None:
    match delivery.kind:
        case MailKind.NOTICE:
            notice = db.get_one(Notice, delivery.notice_id)
            condition = db.get_one(Condition, notice.condition_id)
            is_told = may_be_told(user, condition.assay)
            return _notice(notice, condition, lab_address) if is_told else None
        case MailKind.DIGEST:
            due = digests.due_for(db, user)
            if not due or local(delivery.created_at).date() != today():
                return None
            subject = f"[Wormcast] {plural(sum(plates for _, plates in due), 'plate')} due today"
            return _letter(subject, "digest", {"due": due, "address": lab_address})
        case MailKind.RESET:
            link = accounts.password_link(db, lab_address, user)
            return _letter("[Wormcast] Choose a new password", "reset", {"link": link})
        case MailKind.TEST:
            return _letter("[Wormcast] A test mail", "test", {"address": lab_address})


def _letter(subject: str, template: str, context: dict[str, object]) -> EmailMessage:
    message = EmailMessage()
    # "=?" would open an encoded word, which can smuggle any text into the header.
    message["Subject"] = subject.replace("=?", "= ?")
    text = templates.get_template(f"mail/{template}.txt").render(context)
    message.set_content(text, cte="quoted-printable")
    return message


def _notice(notice: Notice, condition: Condition, lab_address: str) -> EmailMessage:
    assay = condition.assay
    forecast = Forecast.model_validate(notice.forecast)
    observed = observe(ForecastInputs.model_validate(notice.inputs).plates)
    headline = notice.headline(condition.name)
    picture_id = make_msgid(domain="wormcast.invalid")
    context: dict[str, object] = {
        "assay": assay,
        "headline": headline,
        "explanation": notice.explanation(forecast.halt.reason),
        "advises_halt": notice.advises_halt,
        "forecast": forecast,
        "summary": observed.summary,
        "link": f"{lab_address}/conditions/{condition.id}",
        "picture_id": picture_id.strip("<>"),
    }
    facts = templates.get_template("mail/facts.txt").render(context)
    context["facts"] = [line for line in facts.splitlines() if line]
    subject = f"[Wormcast{', simulated' if assay.simulated else ''}] {assay.name}: {headline}"
    message = _letter(subject, "notice", context)
    page = EmailMessage()
    page.set_content(
        templates.get_template("mail/notice.html").render(context), "html", cte="quoted-printable"
    )
    page.add_related(
        survival_png(observed.table, forecast, assay.day_axis),
        "image",
        "png",
        cid=picture_id,
        filename="survival.png",
        disposition="inline",
    )
    message.make_alternative()
    message.attach(page)
    return message

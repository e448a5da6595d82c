"""Write a notice as an email and hand it to the mail server."""

import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import unquote

from pydantic import AnyUrl

from app.assays.models import Condition
from app.forecasts.inputs import ForecastInputs
from app.forecasts.result import Forecast
from app.notifications.models import Delivery, Notice
from app.reports.picture import survival_png
from app.survival.summary import observe
from app.templating import templates

TIMEOUT_SECONDS = 20


def compose(
    notice: Notice, condition: Condition, delivery: Delivery, sender: str, lab_address: str
) -> EmailMessage:
    assay = condition.assay
    forecast = Forecast.model_validate(notice.forecast)
    observed = observe(ForecastInputs.model_validate(notice.inputs).plates)
    headline = notice.headline(condition.name)
    picture_id = make_msgid(domain="wormcast.invalid")
    context = {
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
    message = EmailMessage()
    # "=?" would open an encoded word, which can smuggle any text into the header.
    message["Subject"] = subject.replace("=?", "= ?")
    message["From"], message["To"] = sender, delivery.address
    message["Date"], message["Message-ID"] = formatdate(localtime=True), delivery.message_id
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(
        templates.get_template("mail/notice.txt").render(context), cte="quoted-printable"
    )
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


def send(message: EmailMessage, server: AnyUrl) -> None:
    """A password only ever travels encrypted."""
    host, context = (server.host or "").strip("[]"), ssl.create_default_context()
    encrypted = server.scheme == "smtps"
    with (
        smtplib.SMTP_SSL(host, server.port or 465, timeout=TIMEOUT_SECONDS, context=context)
        if encrypted
        else smtplib.SMTP(host, server.port or 25, timeout=TIMEOUT_SECONDS)
    ) as smtp:
        if server.username:
            if not encrypted:
                smtp.starttls(context=context)
            smtp.login(unquote(server.username), unquote(server.password or ""))
        smtp.send_message(message)


def is_final_refusal(error: OSError) -> bool:
    """A 5xx for this address or message. Other faults are the server's, and may pass."""
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return all(code >= 500 for code, _ in error.recipients.values())
    return isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500

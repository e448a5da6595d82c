"""Hand a mail to the mail server."""

import smtplib
import ssl
from email.message import EmailMessage
from urllib.parse import unquote

from pydantic import AnyUrl

TIMEOUT_SECONDS = 20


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

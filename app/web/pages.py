"""Rendering a page."""

from fastapi import Request
from fastapi.responses import HTMLResponse, Response

from app.accounts.models import TokenKind
from app.accounts.service import LIFETIMES, new_secret
from app.templating import templates
from app.web.access import SESSION_COOKIE, csrf_token


def render(request: Request, template: str, status: int = 200, **context: object) -> HTMLResponse:
    """A visitor with no cookie gets one, so that the sign-in form has a CSRF token too."""
    secret = request.cookies.get(SESSION_COOKIE) or new_secret()
    page = templates.get_template(template).render(
        csrf_token=csrf_token(secret),
        viewer=getattr(request.state, "viewer", None),
        path=request.url.path,
        **context,
    )
    response = HTMLResponse(page, status)
    if secret != request.cookies.get(SESSION_COOKIE):
        set_session_cookie(request, response, secret)
    return response


def set_session_cookie(request: Request, response: Response, secret: str) -> None:
    """Behind a proxy a request comes as plain HTTP, so the lab's own address counts too."""
    base_url = request.app.state.lab.settings.base_url
    response.set_cookie(
        SESSION_COOKIE,
        secret,
        max_age=int(LIFETIMES[TokenKind.BROWSER].total_seconds()),
        httponly=True,
        samesite="lax",
        secure="https" in (request.url.scheme, base_url and base_url.scheme),
    )

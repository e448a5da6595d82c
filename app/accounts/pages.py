import re
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from app import limits, names
from app.accounts import people
from app.accounts import service as accounts
from app.accounts.models import TokenKind, User
from app.errors import InputError, NotFoundError
from app.notifications import service as notifications
from app.web.access import SESSION_COOKIE, CurrentLab, CurrentUser, Db, check_csrf
from app.web.pages import render, set_session_cookie

Field = Annotated[str, Form()]
LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")

public = APIRouter()
pages = APIRouter()


def _form_is_ours(request: Request, csrf_token: Field = "") -> None:
    check_csrf(request, csrf_token)


csrf_checked = [Depends(_form_is_ours)]


def _sign_in(request: Request, db: Db, user: User, destination: str) -> Response:
    response = RedirectResponse(destination if LOCAL_PATH.fullmatch(destination) else "/", 303)
    set_session_cookie(request, response, accounts.issue(db, TokenKind.BROWSER, user))
    return response


@public.get("/signin")
def sign_in_form(request: Request, db: Db, next: str = "/") -> HTMLResponse:
    return render(request, "signin.html", next=next, first=not accounts.anyone_can_sign_in(db))


@public.post("/signin", dependencies=csrf_checked)
def sign_in(
    request: Request, db: Db, email: Field = "", password: Field = "", next: Field = "/"
) -> Response:
    try:
        with request.app.state.throttle.attempt(accounts.checked_email(email)):
            user = accounts.check_password(db, email, password)
        return _sign_in(request, db, user, next)
    except InputError as error:
        return render(request, "signin.html", 422, next=next, email=email, error=error, first=False)


@public.post("/signout", dependencies=csrf_checked)
def sign_out(request: Request, db: Db) -> Response:
    accounts.end_browser_session(db, request.cookies[SESSION_COOKIE])
    response = RedirectResponse("/signin", 303)
    response.delete_cookie(SESSION_COOKIE)
    return response


@public.get("/forgot")
def forgot_form(request: Request, lab: CurrentLab) -> HTMLResponse:
    return render(request, "forgot.html", can_mail=lab.settings.smtp_url is not None, asked=False)


@public.post("/forgot", dependencies=csrf_checked)
def forgot(request: Request, lab: CurrentLab, db: Db, email: Field = "") -> HTMLResponse:
    """The answer is the same whether or not the address has an account."""
    can_mail, user = lab.settings.smtp_url is not None, accounts.find(db, email)
    if can_mail and user and user.active:
        notifications.post_password_link(db, user)
    return render(request, "forgot.html", can_mail=can_mail, asked=True)


@pages.get("/people")
def people_page(request: Request, db: Db) -> HTMLResponse:
    return render(request, "people.html", people=people.everyone(db))


@public.get("/join/{secret}")
def join_form(request: Request, db: Db, secret: str) -> HTMLResponse:
    user = accounts.invited(db, secret)
    known = {"name": user.name, "email": user.email} if user else {}
    return render(request, "join.html", 200, resets=user is not None, **known)


@public.post("/join/{secret}", dependencies=csrf_checked)
def join(
    request: Request, db: Db, secret: str, name: Field = "", email: Field = "", password: Field = ""
) -> Response:
    resets = accounts.invited(db, secret) is not None
    name = names.tidy(name)[: limits.MAX_NAME_LENGTH]
    try:
        user = accounts.join(db, secret, name, email, password)
    except NotFoundError:
        raise
    except InputError as error:
        return render(request, "join.html", 422, resets=resets, name=name, email=email, error=error)
    return _sign_in(request, db, user, "/")


@pages.get("/account")
def account(request: Request, lab: CurrentLab, db: Db, user: CurrentUser) -> HTMLResponse:
    smtp_url = lab.settings.smtp_url
    return render(
        request,
        "account.html",
        user=user,
        tokens=accounts.api_tokens(db, user),
        mail_host=smtp_url.host if smtp_url else None,
    )

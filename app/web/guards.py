"""What holds for every request: a cap on its size, who may upload, and its answer's headers."""

import re

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import limits
from app.accounts import service as accounts
from app.accounts.models import Role, TokenKind
from app.web.access import SESSION_COOKIE

HEADERS = {
    # Plotly writes inline styles, and saves a chart through a blob.
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
        "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache, private",
}
UPLOADS = {
    re.compile(r"/api/\w+/\d+/photos"): limits.MAX_PHOTO_BYTES,
    re.compile(r"/api/image-sets/\d+/images"): limits.MAX_PHOTO_BYTES,
    re.compile(r"/api/image-sets/\d+/table"): limits.MAX_LABEL_TABLE_BYTES,
    re.compile(r"/api/imports"): limits.MAX_TABLE_BYTES,
    re.compile(r"/api/zebrafish/imports"): limits.MAX_DOSE_TABLE_BYTES,
}
MULTIPART_SLACK_BYTES = 64 * 1024


class Guards:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(scope)
        uploads = (most for path, most in UPLOADS.items() if path.fullmatch(scope["path"]))
        most = next(uploads, limits.MAX_FORM_BYTES)
        stated = int(request.headers.get("content-length", 0))
        received = 0
        is_unchecked = most > limits.MAX_FORM_BYTES

        async def receive_within_limit() -> Message:
            nonlocal received, is_unchecked
            # A body is stored before its route asks who sent it. Given none, the route refuses.
            if is_unchecked:
                is_unchecked = False
                if not await run_in_threadpool(_may_upload, request):
                    return {"type": "http.request"}
            if max(stated, received) > most + MULTIPART_SLACK_BYTES:
                raise HTTPException(413, f"This upload is larger than {most // 2**20} MB")
            message = await receive()
            received += len(message.get("body", b""))
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        return await self.app(scope, receive_within_limit, send_with_headers)


def _may_upload(request: Request) -> bool:
    scheme, token = get_authorization_scheme_param(request.headers.get("authorization"))
    with request.app.state.lab.sessions() as db:
        if scheme.lower() == "bearer" and token:
            user = accounts.holder(db, token, TokenKind.API)
        else:
            user = accounts.holder(db, request.cookies.get(SESSION_COOKIE, ""), TokenKind.BROWSER)
    return user is not None and user.role is not Role.READ_ONLY

"""Errors as one sentence: JSON for the API, a page elsewhere."""

import logging
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse, Response
from pydantic import BaseModel
from sqlalchemy.exc import DBAPIError
from starlette.exceptions import HTTPException

from app import outages
from app.errors import ConflictError, ForbiddenError, InputError, NotFoundError, TooLargeError
from app.web.pages import render

STATUSES = {ForbiddenError: 403, NotFoundError: 404, ConflictError: 409, TooLargeError: 413}
MOST_FAULTS_NAMED = 3
DISK_FULL = "The server's disk is full, so nothing was saved"
DATABASE_AWAY = "The database is not answering. Try again in a moment"

log = logging.getLogger(__name__)


class Problem(BaseModel):
    detail: str


REFUSAL = {"model": Problem, "description": "Refused, with the cause"}


def install(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    def refuse_input(request: Request, error: InputError) -> Response:
        return _answer(request, STATUSES.get(type(error), 422), str(error))

    @app.exception_handler(RequestValidationError)
    def refuse_fields(request: Request, error: RequestValidationError) -> Response:
        faults = error.errors()[:MOST_FAULTS_NAMED]
        return _answer(request, 422, "; ".join(map(_describe, faults)))

    @app.exception_handler(HTTPException)
    def refuse(request: Request, error: HTTPException) -> Response:
        # FastAPI turns whatever goes wrong while it reads a body into a 400.
        if isinstance(error.__cause__, Exception) and outages.is_outage(error.__cause__):
            return report_outage(request, error.__cause__)
        if error.status_code == 401 and not _is_api(request):
            wanted = request.url.path + (f"?{request.url.query}" if request.url.query else "")
            return RedirectResponse(f"/signin?{urlencode({'next': wanted})}", 303)
        return _answer(request, error.status_code, error.detail, error.headers)

    @app.exception_handler(OSError)
    @app.exception_handler(DBAPIError)
    def report_outage(request: Request, error: Exception) -> Response:
        if not outages.is_outage(error):
            raise error
        log.warning("Refused a request: %s", outages.describe(error))
        if outages.is_disk_full(error):
            return _answer(request, 507, DISK_FULL)
        return _answer(request, 503, DATABASE_AWAY, {"Retry-After": "5"})

    @app.exception_handler(Exception)
    def apologise(request: Request, error: Exception) -> Response:
        return _answer(request, 500, "The server failed and saved nothing. Its log has the cause")


def _is_api(request: Request) -> bool:
    return request.url.path.startswith("/api/")


def _answer(
    request: Request, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    message = message.encode(errors="replace").decode()
    if _is_api(request):
        return JSONResponse({"detail": message}, status, headers)
    return render(request, "problem.html", status, message=message, not_found=status == 404)


def _describe(fault: Mapping[str, Any]) -> str:
    """As in "conditions 2, plates 1, worms: Input should be ...", counting from one."""
    if fault["type"] == "json_invalid":
        return "The body is not valid JSON"
    place = "".join(
        f" {part + 1}" if isinstance(part, int) else f", {part}" for part in fault["loc"][1:]
    )
    cause: str = fault["msg"].removeprefix("Value error, ")
    return f"{place.lstrip(', ')}: {cause}" if place else cause

"""The OpenAPI description, and a page that shows it."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from app.web.access import CurrentLab, Db
from app.web.pages import render

api = APIRouter(include_in_schema=False)
pages = APIRouter()


@api.get("/openapi.json")
@pages.get("/openapi.json")
def description(request: Request) -> dict[str, Any]:
    spec: dict[str, Any] = request.app.openapi()
    return spec


@pages.get("/docs")
def docs(request: Request, lab: CurrentLab, db: Db) -> HTMLResponse:
    spec = description(request)
    topics = defaultdict(list)
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            topics[operation["tags"][0]].append((method.upper(), path, operation))
    schemas = spec["components"]["schemas"]
    return render(request, "api_docs.html", topics=topics, schemas=schemas, address=lab.address(db))

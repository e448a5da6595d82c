from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import RedirectResponse, Response

from app.accounts import people
from app.assays import codes
from app.search import service as searching
from app.search.service import FoundAssay, Search
from app.web.access import CurrentUser, Db
from app.web.pages import render

api = APIRouter(tags=["Assays"])
pages = APIRouter()

Wanted = Annotated[Search, Query()]


@api.get("/search")
def search_assays(search: Wanted, db: Db, user: CurrentUser) -> list[FoundAssay]:
    """Fifty to a page, archived ones included."""
    return searching.find(db, search, user)


@pages.get("/search")
def search_page(request: Request, search: Wanted, db: Db, user: CurrentUser) -> Response:
    found = searching.find(db, search, user)
    if not found and (code := codes.as_stored(search.q)):
        return RedirectResponse(f"/p/{code}", 303)
    return render(
        request,
        "search.html",
        search=search,
        found=found,
        has_more=len(found) == searching.PAGE_LENGTH,
        people=people.everyone(db),
    )

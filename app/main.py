"""The web application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import distribution, version
from importlib.resources import files

from fastapi import APIRouter, FastAPI
from sqlalchemy import select
from starlette.middleware.gzip import GZipMiddleware
from starlette.staticfiles import StaticFiles

from app.accounts import api as accounts_api
from app.accounts import pages as accounts_pages
from app.accounts.throttle import SignInThrottle
from app.admin import routes as admin
from app.assays import api as assays_api
from app.assays import pages as assays_pages
from app.audit import routes as audit
from app.backtests import routes as backtests
from app.bench import api as bench_api
from app.bench import pages as bench_pages
from app.captures import api as captures_api
from app.captures import pages as captures_pages
from app.exports import routes as exports
from app.halts import routes as halts
from app.imports import routes as imports
from app.jobs.broker import Broker
from app.lab.service import Lab
from app.learning import routes as learning
from app.observations import routes as observations
from app.reports import api as reports_api
from app.reports import pages as reports_pages
from app.search import routes as search
from app.statistics import routes as statistics
from app.web import api_docs, problems
from app.web.access import Db, editors_write, signed_in
from app.web.guards import Guards
from app.zebrafish import routes as zebrafish

# What changes only the caller's own account, and so is open to read-only users.
PERSONAL = (assays_api.personal, accounts_api.personal)
API = (
    assays_api.api,
    search.api,
    bench_api.api,
    observations.api,
    captures_api.api,
    imports.api,
    reports_api.api,
    statistics.api,
    exports.api,
    halts.api,
    zebrafish.api,
    learning.api,
    admin.api,
    backtests.api,
    accounts_api.api,
    *PERSONAL,
    audit.api,
    api_docs.api,
)
PAGES = (
    assays_pages.pages,
    bench_pages.pages,
    search.pages,
    audit.pages,
    reports_pages.pages,
    observations.pages,
    captures_pages.pages,
    imports.pages,
    statistics.pages,
    exports.pages,
    halts.pages,
    zebrafish.pages,
    learning.pages,
    admin.pages,
    backtests.pages,
    accounts_pages.pages,
    api_docs.pages,
)


def create_app(lab: Lab) -> FastAPI:
    broker = Broker(lab)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with broker.sweeping():
            yield

    # FastAPI's own docs pages load from the internet and need no sign-in.
    app = FastAPI(
        title="Wormcast",
        version=version("wormcast"),
        lifespan=lifespan,
        openapi_url=None,
        form_limits={"max_files": 4, "max_fields": 20},
    )
    app.state.lab, app.state.broker, app.state.throttle = lab, broker, SignInThrottle()
    app.add_middleware(Guards)
    problems.install(app)

    private = APIRouter(dependencies=[signed_in])
    for router in API:
        private.include_router(
            router,
            prefix="/api",
            dependencies=[] if any(router is one for one in PERSONAL) else [editors_write],
            responses={"4XX": problems.REFUSAL},
        )
    for router in PAGES:
        private.include_router(router, include_in_schema=False)
    app.include_router(private)
    app.include_router(accounts_pages.public, include_in_schema=False)

    @app.get("/healthz", include_in_schema=False)
    def healthz(db: Db) -> dict[str, str]:
        db.execute(select(1))
        return {"status": "ok"}

    for path, folder in (
        ("/static/plotly", distribution("plotly").locate_file("plotly/package_data")),
        ("/static", files("frontend") / "static"),
    ):
        app.mount(path, GZipMiddleware(StaticFiles(directory=str(folder)), compresslevel=1))
    return app

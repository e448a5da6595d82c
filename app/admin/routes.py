from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from app.admin import service as admin
from app.web.access import CurrentLab, CurrentUser, Db, PathId, admins_only
from app.web.pages import render

api = APIRouter(tags=["Server"], dependencies=[admins_only])
pages = APIRouter(dependencies=[admins_only])


@api.get("/admin/status")
def read_status(lab: CurrentLab, db: Db, user: CurrentUser) -> admin.Status:
    """Workers, queues, failed jobs, mail and free disk."""
    return admin.status(lab, db, user)


@api.post("/admin/retries", status_code=202)
def retry_all_failed_jobs(db: Db) -> None:
    admin.retry(db)


@api.post("/admin/jobs/{job_id}/retries", status_code=202)
def retry_failed_job(job_id: PathId, db: Db) -> None:
    admin.retry(db, job_id)


@api.post("/admin/test-mail", status_code=202)
def send_test_mail(lab: CurrentLab, db: Db, user: CurrentUser) -> None:
    """To yourself, by the same queue and worker as any other mail."""
    admin.send_test_mail(lab, db, user)


@pages.get("/admin")
def server_page(request: Request, lab: CurrentLab, db: Db, user: CurrentUser) -> HTMLResponse:
    faults = [chore for chore in request.app.state.broker.sweep.chores if chore.fault]
    return render(request, "admin.html", server=admin.status(lab, db, user), faults=faults)

"""The real app on a migrated database, with its jobs run in the test's own process."""

import pytest
from fastapi.testclient import TestClient

from app.accounts import service as accounts
from app.accounts.models import TokenKind
from app.lab.service import open_lab
from app.main import create_app
from app.settings import Settings
from workers.tasks.runner import run_due_jobs


class Member:
    """Someone using the API. Calls that must succeed are checked."""

    def __init__(self, lab, app, email):
        with lab.sessions.begin() as db:
            token = accounts.issue(db, TokenKind.API, accounts.find_or_create(db, email))
        self.lab = lab
        self.http = TestClient(app, headers={"Authorization": f"Bearer {token}"})

    def call(self, method, path, json=None, **options):
        response = self.http.request(method, f"/api{path}", json=json, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def refused(self, method, path, json=None, **options):
        response = self.http.request(method, f"/api{path}", json=json, **options)
        assert response.is_client_error, response.text
        return f"{response.status_code} {response.json()['detail']}"

    def page(self, path):
        response = self.http.get(path)
        assert response.status_code == 200, response.text
        return " ".join(response.text.split())

    def assay(self, *conditions, plates=1, worms=10, **details):
        """The first of several conditions is the control."""
        conditions = conditions or ["N2"]
        body = {"name": "Trial", "start_date": "2026-11-02", "day_zero": "adult", **details}
        body["conditions"] = [
            {
                "name": name,
                "is_control": at == 0 and len(conditions) > 1,
                "plates": [{"label": str(n + 1), "worms": worms} for n in range(plates)],
            }
            for at, name in enumerate(conditions)
        ]
        return self.call("POST", "/assays", body)

    def count(self, plate_id, day, **numbers):
        return self.call("POST", f"/plates/{plate_id}/counts", {"day": day, **numbers})

    def enter(self, days):
        """Live counts by day and plate, where a plate's label is also its id."""
        for day, plates in days.items():
            counts = [{"plate_id": int(label), "alive": n} for label, n in plates.items()]
            self.call("POST", "/assays/1/counts", {"day": day, "counts": counts})

    def photo(self, plate_id, day, data, name="photo.png"):
        files = {"file": (name, data)}
        return self.call("POST", f"/plates/{plate_id}/photos", data={"day": day}, files=files)

    def work(self):
        return list(run_due_jobs(self.lab))

    def condition(self, condition_id=1):
        self.work()
        return self.call("GET", f"/conditions/{condition_id}")


@pytest.fixture
def lab(tmp_path, database):
    lab = open_lab(Settings(data_dir=tmp_path, notice_delay_seconds=0))
    yield lab
    lab.engine.dispose()


@pytest.fixture
def app(lab):
    return create_app(lab)


@pytest.fixture
def ada(lab, app):
    return Member(lab, app, "ada@example.org")


@pytest.fixture
def ben(lab, app):
    return Member(lab, app, "ben@example.org")

"""Time every page and list of a large simulated lab, and a crowd scoring while photos are counted.

python -m benchmarks.scale [--assays 1000] [--postgres] [--only pages|crowd]

With --postgres the queue is on Redis. The crowd's photos need the real plate in --data.
"""

import argparse
import os
import re
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import cv2
import httpx2 as httpx
import numpy as np
from fastapi.testclient import TestClient
from playwright.sync_api import sync_playwright
from sqlalchemy import event

from app.accounts import service as accounts
from app.accounts.models import TokenKind, User
from app.lab.service import Lab, open_lab
from app.main import API, PAGES, create_app
from app.settings import load_settings
from app.web.access import SESSION_COOKIE
from benchmarks import big_lab
from benchmarks.lab import peak_memory_mb, report
from tests.browser.conftest import launch_chromium, traces
from tests.server import Server, wait_until
from tests.services import Postgres, Redis

REPEATS = 40
SCORERS, PHOTOS = 20, 500
QUERIES = ["/search?compound=compound+7", "/search?person=3", "/search?q=strain+12", "/?page=2"]


def issue(lab: Lab, kind: TokenKind, user_id: int = 1) -> str:
    with lab.sessions.begin() as db:
        return accounts.issue(db, kind, db.get_one(User, user_id))


def client(server: Server, lab: Lab, user_id: int = 1) -> httpx.Client:
    headers = {"Authorization": f"Bearer {issue(lab, TokenKind.API, user_id)}"}
    return httpx.Client(base_url=server.url, headers=headers, timeout=120, trust_env=False)


def readable_paths(api: httpx.Client, assay_id: int) -> list[str]:
    """Every GET that answers for a running assay, downloads apart."""
    condition = api.get(f"/api/assays/{assay_id}").json()["conditions"][1]
    plate = condition["plates"][0]
    values = {"assay_id": assay_id, "condition_id": condition["id"], "plate_id": plate["id"]}
    values |= {"code": plate["code"], "study_id": 1}
    paths = [*QUERIES, f"/audit?assay_id={assay_id // 2}", "/audit?user_id=3"]
    for prefix, routers in (("", PAGES), ("/api", API)):
        for route in (route for router in routers for route in router.routes):
            if "GET" in route.methods and set(re.findall(r"{(\w+)}", route.path)) <= set(values):
                paths.append(prefix + route.path.format(**values))
    answers = {path: api.get(path) for path in paths}
    assert not any(answer.is_server_error for answer in answers.values())
    return [
        path
        for path, answer in answers.items()
        if answer.is_success and "content-disposition" not in answer.headers
    ]


def time_pages(server: Server, lab: Lab, assay_id: int) -> None:
    api, queries = client(server, lab), []
    counter = TestClient(create_app(lab), headers={"Authorization": api.headers["Authorization"]})
    event.listen(lab.engine, "before_cursor_execute", lambda *_: queries.append(1))
    rows = []
    for path in readable_paths(api, assay_id):
        queries.clear()
        counter.get(path)
        seconds = [api.get(path).elapsed.total_seconds() for _ in range(REPEATS)]
        rows.append((1000 * np.percentile(seconds, 95), len(queries), path))
    for milliseconds, count, path in sorted(rows, reverse=True):
        print(f"  {path:<52}{milliseconds:6.0f} ms at the 95th percentile{count:4} queries")

    with sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page(base_url=server.url)
        cookie = {"name": SESSION_COOKIE, "value": issue(lab, TokenKind.BROWSER), "url": server.url}
        page.context.add_cookies([cookie])
        report("dashboard drawn", lambda: (page.goto(f"/assays/{assay_id}"), traces(page)), 7)
    plate = api.get(f"/api/bench/{assay_id}").json()["plates"][0]
    days = iter(range(big_lab.VISITS + 1, 100))

    def count() -> None:
        url = f"/api/codes/{plate['code']}/counts/{next(days)}"
        api.put(url, json={"replaces": 0, "dead": 0}).raise_for_status()

    def forecast() -> None:
        count()
        wait_until(lambda: not progress(api, assay_id)["pending"], "the forecast")

    report("saved count to fresh forecast", forecast, 7)
    report("save a count", count, REPEATS)


def progress(api: httpx.Client, assay_id: int) -> dict:
    return api.get(f"/api/assays/{assay_id}/progress").json()


def time_crowd(server: Server, lab: Lab, assays: int, originals: list[Path], pace: float) -> None:
    """Each person scores an assay of their own, and opens a page after every fifth plate."""
    done, answers, failures = threading.Event(), [], []

    def ask(api: httpx.Client, method: str, path: str, **body) -> httpx.Response:
        answer = api.request(method, path, **body)
        answers.append((answer.elapsed.total_seconds(), method, path))
        if not answer.is_success:
            failures.append(answer.text)
        return answer

    def score(person: int) -> None:
        api, assay_id = client(server, lab, person + 1), assays - person
        time.sleep(person * pace / SCORERS)
        plates = ask(api, "GET", f"/api/bench/{assay_id}").json()["plates"]
        pages = ["/", f"/assays/{assay_id}/score", f"/assays/{assay_id}"]
        for turn in range(10**6):
            day, plate = 100 + turn // len(plates), plates[turn % len(plates)]
            url = f"/api/codes/{plate['code']}/counts/{day}"
            ask(api, "PUT", url, json={"replaces": 0, "dead": 0})
            if turn % 5 == 4:
                ask(api, "GET", pages[turn % len(pages)])
            if done.wait(pace):
                return

    api = client(server, lab)
    labels = range(-(-PHOTOS // len(originals)))
    plates = [{"label": str(label), "worms": 10} for label in labels]
    details = {"name": "Photos", "start_date": "2026-11-02", "day_zero": "adult"}
    assay = api.post(
        "/api/assays", json=details | {"conditions": [{"name": "N2", "plates": plates}]}
    )
    plate_ids = [plate["id"] for plate in assay.json()["conditions"][0]["plates"]]
    files = [cv2.imencode(".png", cv2.imread(str(path), 0))[1].tobytes() for path in originals]
    started = time.perf_counter()
    with ThreadPoolExecutor(SCORERS) as pool:
        scoring = [pool.submit(score, person) for person in range(SCORERS)]
        try:
            for number in range(PHOTOS):
                plate, day = divmod(number, len(files))
                # Bytes after the end of a PNG give each copy a checksum of its own.
                file = ("photo.png", files[day] + str(plate).encode())
                url = f"/api/plates/{plate_ids[plate]}/photos"
                api.post(url, data={"day": day + 1}, files={"file": file}).raise_for_status()
            while (state := progress(api, assay.json()["id"]))["pending"]:
                time.sleep(1)
        finally:
            done.set()
        for scorer in scoring:
            scorer.result()
    seconds = [taken for taken, _, _ in answers]
    middle, high, worst = 1000 * np.percentile(seconds, [50, 95, 100])
    print(f"  {PHOTOS} photos counted in {time.perf_counter() - started:.0f} s")
    print(f"  {len(seconds)} answers: median {middle:.0f}, 95% {high:.0f}, worst {worst:.0f} ms")
    print(f"  the slowest: {sorted(answers, reverse=True)[:5]}")
    print(f"  errors: {failures + state['failures']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assays", type=int, default=1000)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--only", choices=["pages", "crowd"])
    parser.add_argument(
        "--pace", type=float, default=5, help="Seconds that a plate takes a person."
    )
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "lab"
        if options.postgres:
            os.environ["WORMCAST_DATABASE_URL"] = stack.enter_context(Postgres()).create()
            os.environ["WORMCAST_BROKER_URL"] = stack.enter_context(Redis()).url
        lab = open_lab(load_settings(folder))
        big_lab.fill(lab, options.assays)
        server = stack.enter_context(Server(folder))
        api = client(server, lab)
        for assay_id in range(options.assays - big_lab.RUNNING + 1, options.assays + 1):
            path = f"/api/conditions/{assay_id * big_lab.CONDITIONS}/past-forecasts"
            wait_until(lambda path=path: api.get(path).json(), "the history", 600)
        if options.only != "crowd":
            time_pages(server, lab, options.assays)
        if options.only != "pages":
            photos = sorted((options.data / "plate_series" / "photos").glob("*.png"))
            time_crowd(server, lab, options.assays, photos, options.pace)
        print(f"  the web server's peak memory: {peak_memory_mb(server.process.pid):.0f} MB")


if __name__ == "__main__":
    main()

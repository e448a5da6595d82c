"""A running lab, as a laptop has it and as a server does. A module's tests share one."""

import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

import pytest
from sqlalchemy import select, update

from app.accounts import service as accounts
from app.accounts.models import Role, TokenKind
from app.db import now
from app.jobs import roster
from app.jobs.models import Job, JobState
from app.jobs.queues import Queue
from app.lab.service import attach
from app.settings import Settings
from tests.samples import PLATES, WORMS, encode, until_alive, weibull_counts
from tests.server import Mailbox, Server, wait_until
from tests.services import Postgres, Redis
from workers.counting.simulate import draw_plate_series

RIGGED = [sys.executable, "-P", Path(__file__).with_name("rigged.py")]
SET_UPS = ["laptop", "server"]


class Stack:
    """A web server and a worker as real processes, and an admin who uses them."""

    def __init__(self, exits, folder, **services):
        self.traps, self.mailbox = folder.with_name("traps"), Mailbox()
        self.traps.mkdir()
        self.mailbox.start()
        exits.callback(self.mailbox.stop)
        mail = {"smtp_url": self.mailbox.url, "notice_delay_seconds": 0}
        self.server = exits.enter_context(Server(folder, "--no-worker", **mail, **services))
        self.server.environment["TRAPS"] = str(self.traps)
        self.lab = attach(Settings(data_dir=folder, **services))
        exits.callback(self.lab.engine.dispose)
        self.api = self.member("ada@example.org")
        exits.enter_context(self.worker())

    def member(self, email):
        with self.lab.sessions.begin() as db:
            user = accounts.find_or_create(db, email)
            user.role = Role.ADMIN
            token = accounts.issue(db, TokenKind.API, user)
        return self.server.client(token)

    @contextmanager
    def worker(self, *queues):
        wanted = len(self.workers()) + len(queues or Queue)
        options = [word for queue in queues for word in ("--queue", queue)]
        with self.server.beside("worker", *options, program=RIGGED) as process:
            wait_until(lambda: len(self.workers()) == wanted, "the worker to start")
            yield process

    def workers(self):
        with self.lab.sessions() as db:
            return roster.everyone(db)

    def jobs(self):
        with self.lab.sessions() as db:
            return list(db.scalars(select(Job)))

    def skip_waits(self):
        """Between attempts, which would make a test take minutes."""
        retried = Job.state == JobState.WAITING, Job.error.is_not(None)
        with self.lab.sessions.begin() as db:
            db.execute(update(Job).where(*retried).values(run_after=now()))

    def hold(self, kind):
        trap = self.traps / f"hold-{kind}-{uuid4().hex}"
        trap.touch()
        return Hold(trap.with_name(f"sprung-{trap.name}"))

    def assay(self, plates=1, worms=5):
        wanted = [{"label": str(n + 1), "worms": worms} for n in range(plates)]
        body = {"name": "Trial", "start_date": "2026-11-02", "day_zero": "adult"}
        body["conditions"] = [{"name": "N2", "plates": wanted}]
        assay = Assay(self, self.api.post("/api/assays", json=body).raise_for_status().json())
        assay.settled()
        return assay

    def assay_that_can_halt(self, *followers):
        """Its forecast is held until every count is in, so each follower is due one mail."""
        assay = self.assay(PLATES, WORMS)
        for follower in followers:
            following = {"on": True}
            follower.put(f"/api/assays/{assay.id}/following", json=following).raise_for_status()
        held = self.hold("forecast")
        for day, plates in until_alive(weibull_counts(20, seed=1), 20).items():
            counts = zip(assay.plate_ids, plates.values(), strict=True)
            visit = {"day": day, "counts": [{"plate_id": id_, "alive": n} for id_, n in counts]}
            self.api.post(f"/api/assays/{assay.id}/counts", json=visit).raise_for_status()
        held.release()
        return assay


class Hold:
    def __init__(self, sprung):
        self.sprung = sprung

    def wait(self):
        wait_until(self.sprung.exists, "a job to be held")

    def release(self):
        self.wait()
        self.sprung.unlink()


class Assay:
    def __init__(self, stack, made):
        self.stack, self.api, self.id = stack, stack.api, made["id"]
        (condition,) = made["conditions"]
        self.condition_id = condition["id"]
        self.plate_ids = [plate["id"] for plate in condition["plates"]]

    def count(self, day, dead):
        body = {"day": day, "dead": dead}
        return self.api.post(f"/api/plates/{self.plate_ids[0]}/counts", json=body)

    def photo(self, day, data, name="photo.png"):
        path = f"/api/plates/{self.plate_ids[0]}/photos"
        return self.api.post(path, data={"day": day}, files={"file": (name, data)})

    def read(self):
        return self.api.get(f"/api/conditions/{self.condition_id}").raise_for_status().json()

    def settled(self):
        def answer():
            self.stack.skip_waits()
            return None if (condition := self.read())["pending"] else condition

        return wait_until(answer, "the jobs")

    def deaths(self):
        return {
            visit["day"]: visit["dead"] for visit in self.settled()["observed"] if visit["dead"]
        }


@pytest.fixture(scope="session")
def photos():
    """Of five worms, one of which is found dead on day 3."""
    series = draw_plate_series([2.5, 30, 30, 30, 30], [1, 2, 3, 4], seed=3)
    return {day: encode(grey, compress_level=1) for day, grey in series}


@pytest.fixture(scope="module", params=SET_UPS)
def running(request, tmp_path_factory):
    with ExitStack() as exits:
        folder, services = tmp_path_factory.mktemp(request.param) / "lab", {}
        if request.param == "server":
            postgres, redis = exits.enter_context(Postgres()), exits.enter_context(Redis())
            services = {"database_url": postgres.create(), "broker_url": redis.url}
        stack = Stack(exits, folder, **services)
        if services:
            stack.postgres, stack.redis = postgres, redis
        yield stack


@pytest.fixture
def stack(running):
    running.mailbox.messages.clear()
    yield running
    for trap in running.traps.iterdir():
        trap.unlink()

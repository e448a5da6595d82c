"""Fills a database with years of simulated assays, by inserting their rows directly."""

from datetime import timedelta

import numpy as np
from sqlalchemy import insert, literal, select, text
from sqlalchemy.orm import Session

from app.accounts.models import Role, User
from app.assays import codes
from app.assays.models import Assay, Condition, Plate, Study
from app.audit.models import AuditEntry
from app.captures.models import Capture, Photo
from app.db import today
from app.forecasts.models import CurrentForecast
from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.lab.service import Lab
from app.observations.models import Observation
from workers.tasks.runner import run_due_jobs

PEOPLE, CONDITIONS, PLATES, WORMS, VISITS = 50, 4, 10, 15, 25
RUNNING = 20  # the newest assays
TRIALS = 3
PHOTOGRAPHED_EVERY = 20  # these also get a photo's records, with no file, for every count


def fill(lab: Lab, assays: int) -> None:
    """Ids run in order, so assay `n` has the conditions from `CONDITIONS * (n - 1) + 1`."""
    random = np.random.default_rng(11)
    with lab.sessions.begin() as db:
        people = [{"email": f"p{n}@example.org", "name": f"P{n}"} for n in range(1, PEOPLE + 1)]
        db.execute(insert(User), [person | {"role": Role.ADMIN} for person in people])
        names = [f"Study {n}" for n in range(assays // TRIALS + 1)]
        db.execute(insert(Study), [{"name": name, "name_key": name.lower()} for name in names])
        unused = {codes.new_code() for _ in range(2 * assays * CONDITIONS * PLATES)}
        for assay_id in range(1, assays + 1):
            _add_assay(db, assay_id, assays - assay_id, unused, random)
        for assay_id in (1, 2, 3, *range(assays - RUNNING + 1, assays + 1)):
            jobs.enqueue(db, JobKind.FORECAST, assay_id, assay_id)
    list(run_due_jobs(lab))
    with lab.sessions.begin() as db:
        _copy_forecasts(db)
        db.execute(text("ANALYZE"))


def _add_assay(db: Session, assay_id: int, age: int, unused: set[str], random) -> None:
    is_running, person = age < RUNNING, assay_id % PEOPLE + 1
    days = np.arange(1, VISITS + 1) * (1 if is_running else 2)
    start = today() - timedelta(days=VISITS + 1 if is_running else 50 + age)
    assay = {
        "name": f"Simulated {assay_id}",
        "start_date": start,
        "day_zero": "adult",
        "forecast_method": "calibrated",
        "halt_tolerance": 0.05,
        "lost_as_dead": False,
        "simulated": True,
        "created_by": person,
        "study_id": (assay_id - 1) // TRIALS + 1,
    }
    conditions, plates, counts = [], [], []
    for arm in range(CONDITIONS):
        condition_id, scale_days = (assay_id - 1) * CONDITIONS + arm + 1, random.uniform(24, 30)
        conditions.append(
            {
                "assay_id": assay_id,
                "name": f"Dose {arm}",
                "strain": f"strain {assay_id % 40}",
                "treatment": f"compound {(assay_id - 1) // TRIALS}",
                "is_control": arm == 0,
            }
        )
        for label in range(1, PLATES + 1):
            ages = np.minimum(scale_days * random.weibull(5, WORMS), 2 * VISITS)
            dead = np.bincount(np.searchsorted(days, ages), minlength=VISITS + 1)
            plates.append(
                {
                    "condition_id": condition_id,
                    "label": str(label),
                    "code": unused.pop(),
                    "worms": WORMS,
                    "alive": int(dead[-1]),
                    "last_day": int(days[-1]),
                    "due_on": today(),
                }
            )
            place = {"plate_id": (condition_id - 1) * PLATES + label}
            counts += [
                place | {"day": day, "dead": worms, "method": "hand", "user_id": person}
                for day, worms in zip(days.tolist(), dead.tolist(), strict=False)
            ]
    changes = [{"user_id": person, "assay_id": assay_id, "text": "counted a plate"}] * len(counts)
    tables = {Assay: [assay], Condition: conditions, Plate: plates, Observation: counts}
    for table, rows in (tables | {AuditEntry: changes}).items():
        db.execute(insert(table.__table__), rows)
    if assay_id % PHOTOGRAPHED_EVERY == 10 and not is_running:
        _add_photos(db, assay_id, counts, random)


def _add_photos(db: Session, assay_id: int, counts: list[dict], random) -> None:
    places = [{"plate_id": count["plate_id"], "day": count["day"]} for count in counts]
    file = {"assay_id": assay_id, "name": "a.png", "width": 1944, "height": 1944, "filed": True}
    rows = [place | file | {"sha256": str(at)} for at, place in enumerate(places)]
    ids = db.scalars(insert(Photo).returning(Photo.id, sort_by_parameter_order=True), rows)
    captures = [
        place | {"photo_id": photo_id, "recipe": "simulated", "doubt": random.random()}
        for place, photo_id in zip(places, ids, strict=True)
    ]
    db.execute(insert(Capture.__table__), captures)


def _copy_forecasts(db: Session) -> None:
    """Every finished condition gets the stored forecast of the first."""
    columns = ["fingerprint", "verdict", "result", "other_result", "inputs"]
    first = select(CurrentForecast).filter_by(condition_id=1).subquery()
    lacking = Condition.id.not_in(select(CurrentForecast.condition_id))
    copies = select(Condition.id, *(first.c[name] for name in columns)).join(first, literal(True))
    db.execute(
        insert(CurrentForecast).from_select(["condition_id", *columns], copies.where(lacking))
    )

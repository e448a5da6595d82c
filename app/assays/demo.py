"""The outline of the simulated assay. A worker fills in its counts and photos."""

from datetime import timedelta

from sqlalchemy.orm import Session

from app.assays import service as assays
from app.assays.models import Assay, DayZero
from app.assays.schemas import AssayDetails, ConditionIn, PlateIn
from app.db import today
from app.jobs import service as jobs
from app.jobs.models import JobKind

DAYS_RUN = 24


def create_demo(db: Session) -> Assay:
    """Nobody follows it, so that simulated data sends no mail."""
    details = AssayDetails(
        name="Simulated demo assay",
        start_date=today() - timedelta(days=DAYS_RUN),
        day_zero=DayZero.ADULT,
        temperature_c=20,
    )
    plates = [PlateIn(label="1", worms=12), *(PlateIn(label=label, worms=30) for label in "234")]
    conditions = [
        ConditionIn(name="Wild type", strain="simulated", is_control=True, plates=plates),
        ConditionIn(name="Long-lived", strain="simulated", plates=plates),
    ]
    assay = assays.create(db, details, conditions, None)
    assay.simulated = True
    jobs.enqueue(db, JobKind.DEMO, assay.id, assay.id)
    return assay

"""Replaying finished assays, so that a lab can see whether to trust the forecasts."""

from pydantic import Field
from sqlalchemy import and_, exists, select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays import service as assays
from app.assays.models import Assay, Condition, Plate
from app.assays.permissions import NOT_DELETED
from app.assays.schemas import Tolerance
from app.backtests.models import Backtest
from app.db import require
from app.errors import InputError
from app.forecasts.result import DEFAULT_TOLERANCE, ForecastMethod
from app.imports import service as imports
from app.imports.models import Import
from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.observations import standing
from app.schemas import Id, Input, Name
from app.store import FileStore
from app.survival.ledger import ConditionCounts

_UNFINISHED = exists().where(Plate.condition_id == Condition.id, Plate.alive > 0)
# Everyone can read a backtest, so it leaves out blind assays.
_HAS_A_FINISHED_ARM = and_(
    ~Assay.simulated,
    Assay.key_holder_id.is_(None),
    NOT_DELETED,
    exists().where(Condition.assay_id == Assay.id, ~_UNFINISHED),
)


class BacktestIn(Input):
    import_id: Id | None = Field(None, description="An uploaded table; else the lab's own assays.")
    method: ForecastMethod = ForecastMethod.CALIBRATED
    halt_tolerance: Tolerance = DEFAULT_TOLERANCE
    control: Name | None = Field(None, description="The name of the control in a table.")


def has_finished_assays(db: Session) -> bool:
    return db.scalar(select(Assay.id).where(_HAS_A_FINISHED_ARM).limit(1)) is not None


def start(db: Session, wanted: BacktestIn, user: User) -> Backtest:
    if wanted.import_id:
        source = imports.load_own(db, user, wanted.import_id).name
    elif has_finished_assays(db):
        source = "This lab's finished assays"
    else:
        raise InputError("No assay here has run to its last death yet. Upload a table of old ones")
    backtest = Backtest(**wanted.model_dump(), source=source, user_id=user.id)
    db.add(backtest)
    db.flush()
    jobs.enqueue(db, JobKind.BACKTEST, backtest.id, None)
    return backtest


def conditions(db: Session, store: FileStore, backtest: Backtest) -> list[ConditionCounts]:
    if backtest.import_id:
        return imports.read_all(store, require(db, Import, backtest.import_id))
    found = []
    for assay in db.scalars(assays.with_plates().where(_HAS_A_FINISHED_ARM).order_by(Assay.id)):
        counts = standing.counts(db, assay.plates)
        found += [
            ConditionCounts(
                f"{assay.name} (no. {assay.id})",
                condition.name,
                [counts[plate.id] for plate in condition.included_plates],
                condition.is_control,
            )
            for condition in assay.conditions
        ]
    return found

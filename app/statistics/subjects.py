"""What a statistics page is about, an assay or a study, read from the lab's records."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from app import limits
from app.accounts.models import User
from app.assays import permissions
from app.assays import service as assays
from app.assays.models import Assay, Condition, Study
from app.db import require
from app.errors import NotFoundError
from app.observations import standing
from app.statistics.analysis import Analysis
from app.statistics.choices import Choices
from app.statistics.trials import Arm, Trial
from app.survival.ledger import PlateCounts
from app.survival.summary import observe


@dataclass(frozen=True)
class Subject:
    name: str
    path: str  # of its page
    api_path: str
    assays: Sequence[Assay]
    trials: Sequence[Trial]  # one for each assay
    study: Study | None = None

    def analyse(self, choices: Choices) -> Analysis:
        return Analysis(self.trials, choices, limits.MAX_PAIRS_ON_A_PAGE)


def of_assay(db: Session, assay: Assay) -> Subject:
    path = f"/assays/{assay.id}"
    return Subject(assay.name, f"{path}/statistics", f"/api{path}", [assay], _trials(db, [assay]))


def of_study(db: Session, user: User, study_id: int) -> Subject:
    """With only the trials that this person may see."""
    study = require(db, Study, study_id)
    query = assays.with_plates().where(Assay.study_id == study.id, permissions.open_to(user))
    found = db.scalars(query.order_by(Assay.start_date, Assay.id)).all()
    if not found:
        raise NotFoundError(f"{study.name} has no trial that you can see")
    path = f"/studies/{study.id}"
    return Subject(study.name, path, f"/api{path}", found, _trials(db, found), study)


def _trials(db: Session, found: Sequence[Assay]) -> list[Trial]:
    times_used = Counter(assay.name for assay in found)
    trials = []
    for assay in found:
        counts = standing.counts(db, assay.included_plates)
        arms = [_arm(condition, counts) for condition in assay.conditions]
        counted_as_dead = sorted(assay.dead_reasons)
        if assay.lost_as_dead and any(arm.is_photographed for arm in arms):
            counted_as_dead.append("lost from view")
        trials.append(
            Trial(
                assay.name if times_used[assay.name] == 1 else f"{assay.name} (assay {assay.id})",
                arms,
                assay.day_axis,
                assay.finished,
                assay.simulated,
                counted_as_dead,
            )
        )
    return trials


def _arm(condition: Condition, counts: dict[int, PlateCounts]) -> Arm:
    plates = [standing.reported(plate, counts[plate.id]) for plate in condition.included_plates]
    traits: dict[str, str | float] = {
        "strain": condition.strain or "not given",
        "treatment": condition.treatment or "none",
    }
    if condition.assay.temperature_c is not None:
        traits["temperature"] = condition.assay.temperature_c
    observed = observe(plates, halted=condition.halted)
    return Arm(condition.name, observed, condition.is_control, condition.halted, traits)

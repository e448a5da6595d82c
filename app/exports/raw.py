"""An assay's observed data as the statistics use it. No forecast is part of it."""

from dataclasses import dataclass
from datetime import date

from sqlalchemy.orm import Session

from app.assays.models import DAY_ZERO_WORDS, Assay, Condition
from app.observations import standing
from app.survival.ledger import PlateLedger
from app.survival.summary import ASSUMED_DEAD_NOTE


@dataclass(frozen=True)
class Cohort:
    name: str
    plates: list[PlateLedger]
    strain: str = ""
    treatment: str = ""
    is_control: bool = False
    halted_after_day: float | None = None


@dataclass(frozen=True)
class RawData:
    name: str
    start_date: date
    cohorts: list[Cohort]
    caveats: list[str]  # what the numbers alone do not say
    day_zero: str = ""  # what it means


def raw_data(db: Session, assay: Assay) -> RawData:
    counts = standing.counts(db, assay.included_plates)
    cohorts = [
        Cohort(
            condition.name,
            [standing.reported(plate, counts[plate.id]) for plate in condition.included_plates],
            condition.strain,
            condition.treatment,
            condition.is_control,
            condition.halted_after_day,
        )
        for condition in assay.conditions
    ]
    plates = [plate for cohort in cohorts for plate in cohort.plates]
    caveats = ["The data is simulated."] * assay.simulated
    if any(plate.alive for plate in plates):
        caveats.append("Interim: some worms are still alive.")
    if any(visit.assumed_dead for plate in plates for visit in plate.visits):
        caveats.append(ASSUMED_DEAD_NOTE)
    if assay.dead_reasons:
        caveats.append(f"Counted as deaths: {', '.join(assay.dead_reasons)}.")
    for condition, cohort in zip(assay.conditions, cohorts, strict=True):
        caveats += _caveats_of(condition, cohort)
    cohorts = [one for one in cohorts if one.plates]
    return RawData(assay.name, assay.start_date, cohorts, caveats, DAY_ZERO_WORDS[assay.day_zero])


def _caveats_of(condition: Condition, cohort: Cohort) -> list[str]:
    caveats = []
    if condition.halted:
        caveats.append(
            f"{condition.name} was halted after day {condition.halted_after_day:g}, and its "
            "survivors are censored."
        )
    for plate in condition.plates:
        why = f" ({plate.loss_reason})" if plate.loss_reason else ""
        if plate.excluded:
            caveats.append(f"{plate.title} is excluded{why}.")
        elif plate.censored_from_day is not None:
            caveats.append(f"{plate.title} is censored from day {plate.censored_from_day:g}{why}.")
    return caveats + [
        f"{condition.name}, plate {plate.label}: the count of day {doubt.day:g} is in doubt and "
        "left out."
        for plate in cohort.plates
        for doubt in plate.doubts
    ]

"""Everything known about a condition, put together for a page or the API."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.assays.models import Assay, Condition, Plate
from app.captures import service as captures
from app.captures.models import HAS_PHOTO, Capture
from app.forecasts import service as forecasts
from app.forecasts.result import Forecast
from app.forecasts.service import Outlook
from app.halts import service as halts
from app.halts.models import Halt
from app.observations import standing
from app.reports.overview import condition_state
from app.survival.estimates import chance_of_at_least, life_table, restricted_mean
from app.survival.ledger import Doubt, Method, PlateCounts, PlateLedger
from app.survival.steep_falls import steep_falls
from app.survival.summary import Observed, observe


@dataclass(frozen=True)
class Losses:
    """Worms that vanished from the photos, and the observed mean under each way to count them."""

    worms: int
    mean_if_censored: float
    mean_if_dead: float


@dataclass(frozen=True)
class ConditionView:
    condition: Condition
    ledgers: dict[Plate, PlateLedger]
    observed: Observed
    outlook: Outlook | None
    halt: Halt | None
    losses: Losses | None
    held: list[tuple[Plate, Capture]]

    @property
    def has_counts(self) -> bool:
        return any(plate.last_day is not None for plate in self.ledgers)

    @property
    def last_day(self) -> float:
        return max((ledger.last_day for ledger in self.ledgers.values()), default=0)

    @property
    def forecast(self) -> Forecast | None:
        return self.outlook.forecast if self.outlook else None

    @property
    def shown_forecast(self) -> Forecast | None:
        """None where there is nothing left to forecast."""
        return self.forecast if self.forecast and self.forecast.curve else None

    @property
    def forecast_at_halt(self) -> Forecast | None:
        kept = self.halt.forecast if self.halt else None
        return Forecast.model_validate(kept) if kept else None

    @property
    def doubts(self) -> list[tuple[Plate, Doubt]]:
        return [(plate, doubt) for plate, ledger in self.ledgers.items() for doubt in ledger.doubts]

    @property
    def falls(self) -> list[tuple[Plate, Doubt]]:
        falls = steep_falls(list(self.ledgers.values()))
        return [(plate, falls[plate.label]) for plate in self.ledgers if plate.label in falls]

    @property
    def state(self) -> str:
        verdict = self.forecast.halt.verdict if self.forecast else None
        return condition_state(self.condition.halted, verdict, self.has_counts)


def condition_views(db: Session, conditions: Sequence[Condition]) -> list[ConditionView]:
    """The conditions must be of one assay."""
    plates = {plate.id: plate for one in conditions for plate in one.included_plates}
    counts = standing.counts(db, list(plates.values()))
    outlooks = forecasts.current(db, conditions)
    standing_halts = halts.standing(db, conditions)
    held = defaultdict(list)
    for capture in captures.held(db, plates.values()):
        plate = plates[capture.plate_id]
        held[plate.condition_id].append((plate, capture))
    views = []
    for condition in conditions:
        included = condition.included_plates
        ledgers = {plate: standing.reported(plate, counts[plate.id]) for plate in included}
        views.append(
            ConditionView(
                condition,
                ledgers,
                observe(list(ledgers.values()), halted=condition.halted),
                outlooks.get(condition.id),
                standing_halts.get(condition.id),
                _losses([counts[plate.id] for plate in included]),
                held[condition.id],
            )
        )
    return views


def _losses(plates: Sequence[PlateCounts]) -> Losses | None:
    if not any(count.method is Method.PHOTO for plate in plates for count in plate.counts):
        return None
    censoring, dying = (
        life_table(replace(plate, lost_as_dead=choice).ledger() for plate in plates)
        for choice in (False, True)
    )
    worms = round(float(dying.dead.sum() - censoring.dead.sum()))
    return Losses(worms, restricted_mean(censoring)[0], restricted_mean(dying)[0])


def unequal_losses(views: Sequence[ConditionView]) -> list[tuple[ConditionView, float]]:
    """Arms that lose more worms from view than the rest, by Fisher's test, with its p-value."""
    arms = [(view, view.losses.worms, view.observed.summary.n) for view in views if view.losses]
    all_lost, all_worms = sum(lost for _, lost, _ in arms), sum(worms for _, _, worms in arms)
    if len(arms) < 2 or not all_lost:
        return []
    flagged = []
    for view, lost, worms in arms:
        p = min(1, len(arms) * chance_of_at_least(lost, worms, all_lost, all_worms))
        if p < 0.05:
            flagged.append((view, p))
    return flagged


def body_lengths(db: Session, assay: Assay) -> dict[int, dict[int, float]]:
    """By condition id and day: the mean over plates of their live worms' median length."""
    rows = db.execute(
        select(Plate.condition_id, Capture.day, Capture.body_length_px)
        .join(Plate, Plate.id == Capture.plate_id)
        .join(Condition)
        .where(Condition.assay_id == assay.id, HAS_PHOTO)
        .order_by(Capture.day)
    )
    lengths: dict[int, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for condition_id, day, length_px in rows:
        if length_px is not None:
            lengths[condition_id][day].append(length_px)
    return {
        condition_id: {day: fmean(plates) for day, plates in days.items()}
        for condition_id, days in lengths.items()
    }

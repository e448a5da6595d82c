"""Gathers what a forecast is made from."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.assays.models import Assay, Condition
from app.captures.models import HAS_PHOTO, Capture
from app.forecasts.result import Cohort, compared_with
from app.observations import standing
from app.survival.ledger import PlateCounts, PlateLedger


class ForecastInputs(BaseModel):
    """The origin of a forecast, stored beside it."""

    plates: list[PlateLedger]
    positions_sha256: str

    @classmethod
    def of(cls, cohort: Cohort) -> "ForecastInputs":
        digest = hashlib.sha256()
        for label, days in sorted(cohort.positions.items()):
            for day, points in sorted(days.items()):
                digest.update(f"{label} {day} ".encode() + points.tobytes())
        return cls(plates=list(cohort.plates), positions_sha256=digest.hexdigest())


@dataclass(frozen=True)
class AssayData:
    """Each mapping is by plate id."""

    counts: dict[int, PlateCounts]
    positions: dict[int, dict[float, NDArray[np.float32]]]
    unsettled_photos: Counter[int]

    def cohort(self, condition: Condition, up_to_day: float = math.inf) -> Cohort:
        """Looking back to `up_to_day` leaves out the state of today's review and halts."""
        is_now = math.isinf(up_to_day)
        plates = condition.included_plates
        ledgers = [self.counts[plate.id].ledger(up_to_day) for plate in plates]
        return Cohort(
            condition.name,
            ledgers,
            positions={
                plate.label: {day: points for day, points in days.items() if day <= up_to_day}
                for plate in plates
                if (days := self.positions.get(plate.id))
            },
            awaiting_review=is_now * sum(self.unsettled_photos[plate.id] for plate in plates),
            missing={ledger.label: ledger.missing for ledger in ledgers if ledger.missing},
            is_control=condition.is_control,
            halted=is_now and condition.halted,
        )

    def fingerprints(self, assay: Assay, days: Sequence[float]) -> dict[tuple[int, float], str]:
        """By condition id and day, a digest of all that its forecast from that day depends on.

        `days` are in order, and infinity is today.
        """
        own = {condition: self._running_digests(condition, days) for condition in assay.conditions}
        settings = f"{assay.forecast_method} {assay.halt_tolerance} {assay.lost_as_dead}"
        settings += str(assay.dead_reasons)
        found = {}
        for condition, digests in own.items():
            others = [own[other] for other in compared_with(condition, own)]
            for day, digest, *theirs in zip(days, digests, *others, strict=True):
                inputs = f"{settings} {digest} {''.join(theirs)}"
                found[condition.id, day] = hashlib.sha256(inputs.encode()).hexdigest()
        return found

    def _running_digests(self, condition: Condition, days: Sequence[float]) -> list[str]:
        facts: list[tuple[float, object]] = [(0, (condition.name, condition.is_control))]
        for plate in condition.included_plates:
            facts.append((0, (plate.label, plate.worms, plate.censored_from_day)))
            facts += [(count.day, (plate.id, count)) for count in self.counts[plate.id].counts]
            facts += [
                (day, (plate.id, day, points.tobytes()))
                for day, points in self.positions.get(plate.id, {}).items()
            ]
            facts.append((math.inf, (condition.halted, self.unsettled_photos[plate.id])))
        facts.sort(key=lambda fact: fact[0], reverse=True)
        digest, digests = hashlib.sha256(), []
        for day in days:
            while facts and facts[-1][0] <= day:
                digest.update(repr(facts.pop()[1]).encode())
            digests.append(digest.hexdigest())
        return digests


def gather(db: Session, assay: Assay) -> AssayData:
    positions: dict[int, dict[float, NDArray[np.float32]]] = defaultdict(dict)
    unsettled: Counter[int] = Counter()
    plates = {plate.id: plate for plate in assay.plates}
    captures = select(Capture.plate_id, Capture.day, Capture.positions, Capture.overruled).where(
        Capture.plate_id.in_(plates), HAS_PHOTO
    )
    for plate_id, day, points, overruled in db.execute(captures):
        if not plates[plate_id].counts_on(day):
            continue
        if points is not None:
            positions[plate_id][day] = np.frombuffer(points, np.float32).reshape(-1, 2).copy()
        elif not overruled:  # held, or never counted
            unsettled[plate_id] += 1
    return AssayData(standing.counts(db, assay.plates), positions, unsettled)

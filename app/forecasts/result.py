"""What goes into a forecast and what comes out, for the app, the workers and the command."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from app.survival.ledger import PlateLedger

DEFAULT_TOLERANCE = 0.05
# docs/forecasting.md has the figures behind this.
PUBLISHED_RECORD = (
    "On real finished assays, about half of its halts missed the mean lifespan by over 5% or "
    "failed log-rank, and its 95% band held under half of the later counts."
)

# Per day, an (n, 2) array of x and y as shares of the frame: every worm in view, live or dead.
Positions = Mapping[float, NDArray[np.float32]]


class ForecastMethod(StrEnum):
    CALIBRATED = "calibrated"
    PUBLISHED = "published"


@dataclass(frozen=True)
class Cohort:
    """One condition as known on a day."""

    name: str
    plates: Sequence[PlateLedger]
    positions: Mapping[str, Positions] = field(default_factory=dict)  # by plate label
    as_of: float | None = None  # None means the last day on which any plate was counted
    awaiting_review: int = 0  # held photos; doubtful counts are in each ledger's `doubts`
    missing: Mapping[str, int] = field(default_factory=dict)  # by plate: see `DayCall.missing`
    is_control: bool = False
    halted: bool = False  # its counting has stopped, but other arms are still compared with it


class _HasRole(Protocol):
    @property
    def is_control(self) -> bool: ...


_Arm = TypeVar("_Arm", bound=_HasRole)


def compared_with(arm: _Arm, assay: Iterable[_Arm]) -> list[_Arm]:
    """An arm is compared with the control, and the control with every other arm."""
    return [other for other in assay if other.is_control != arm.is_control]


class Verdict(StrEnum):
    HALT = "halt"
    CONTINUE = "continue"
    UNDECIDED = "undecided"  # counts are half entered, under review or provisional: no mail
    FINISHED = "finished"  # no worm is left to count


class CurvePoint(BaseModel):
    day: int
    survival: float
    lower: float
    upper: float


class Interval(BaseModel):
    """An estimate with its 95% interval."""

    estimate: float
    lower: float
    upper: float


class HaltAdvice(BaseModel):
    recommended: bool
    verdict: Verdict
    reason: str
    days_saved: int | None = None  # from `as_of` to the likely day of the last death
    likely_day: int | None = None  # when a halt will probably be recommended, if not yet


class AgainstControl(BaseModel):
    control: str
    mean_change_percent: Interval
    chance_significant: float  # of a log-rank p under 0.05 if both arms run to the end


class Forecast(BaseModel):
    name: str
    as_of: int | float
    method: ForecastMethod
    curve: list[CurvePoint]
    mean_lifespan: Interval | None
    median_lifespan: Interval | None
    halt: HaltAdvice
    against_control: AgainstControl | None = None
    model_version: str
    seed: int

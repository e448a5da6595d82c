"""What is analysed: trials of named conditions, from the lab's records or from a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from app.survival.ledger import Method
from app.survival.summary import Observed


@dataclass(frozen=True)
class Arm:
    name: str
    observed: Observed
    is_control: bool = False
    halted: bool = False
    traits: Mapping[str, str | float] = field(default_factory=dict)  # covariates, by name

    @property
    def has_counts(self) -> bool:
        return self.observed.table.last_day > 0

    @property
    def is_photographed(self) -> bool:
        plates = self.observed.plates
        return any(visit.method is Method.PHOTO for plate in plates for visit in plate.visits)


@dataclass(frozen=True)
class Trial:
    name: str
    arms: Sequence[Arm]
    day_axis: str = "Days"
    finished: bool = False  # so that worms left alive are not waiting to be counted
    simulated: bool = False
    counted_as_dead: Sequence[str] = ()  # losses that other labs would censor

    @property
    def age_words(self) -> str:
        return self.day_axis[:1].lower() + self.day_axis[1:]

    @property
    def is_running(self) -> bool:
        return not self.finished and any(arm.observed.summary.alive for arm in self.arms)

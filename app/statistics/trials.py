"""What is analysed: trials of named conditions, from the lab's records or from a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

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


@dataclass(frozen=True)
class Trial:
    name: str
    arms: Sequence[Arm]
    day_axis: str = "Days"
    finished: bool = False  # so that worms left alive are not waiting to be counted
    simulated: bool = False

    @property
    def is_running(self) -> bool:
        return not self.finished and any(arm.observed.summary.alive for arm in self.arms)

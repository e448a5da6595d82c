from typing import Self

from pydantic import Field, model_validator

from app.observations.models import CensorReason
from app.schemas import Day, Id, Input, Output, ShownDay, Worms
from app.survival.ledger import Method


class Tally(Input):
    """The worms left alive, or those newly dead and censored, or both."""

    alive: Worms | None = None
    dead: Worms | None = None
    censored: Worms | None = None
    censor_reason: CensorReason | None = None
    confirmed: bool = Field(False, description="Take a surprising rise or fall as true.")

    @model_validator(mode="after")
    def _needs_a_number(self) -> Self:
        if self.alive is None and self.dead is None and self.censored is None:
            raise ValueError("give alive, or dead and censored")
        return self


class CountIn(Tally):
    day: Day


class PlateTally(Tally):
    plate_id: Id
    replaces: int | None = Field(
        None, description="Send 0 to be refused if the plate has a count for that day already."
    )


class VisitIn(Input):
    day: Day
    counts: list[PlateTally]


class DoubtOut(Output):
    day: ShownDay
    reason: str
    confirmable: bool


class VisitOut(Output):
    day: ShownDay
    dead: int
    censored: int
    alive: int
    died_after_day: ShownDay
    method: Method
    counted_alive: int | None
    assumed_dead: int
    lost: int


class LedgerOut(Output):
    label: str
    start: int
    alive: int
    visits: list[VisitOut]
    doubts: list[DoubtOut]

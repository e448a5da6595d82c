from typing import Self

from pydantic import Field, model_validator

from app.schemas import Day, Id, Input, Output, ShownDay, Worms
from app.survival.ledger import CensorReason, Count, Method


class Tally(Input):
    """The worms left alive, or those newly dead and censored, or both."""

    alive: Worms | None = None
    dead: Worms | None = None
    censored: Worms | None = None
    censor_reason: CensorReason | None = Field(None, description="For all the censored worms.")
    censored_by_reason: dict[CensorReason, Worms] = Field(
        {}, description="For worms censored for several reasons. `censored` defaults to their sum."
    )
    confirmed: bool = Field(False, description="Take a surprising rise or fall as true.")
    replaces: int | None = Field(
        None,
        description="The id of the count that you saw for that day, or 0 for none. "
        "Refused if another has taken its place.",
    )

    @model_validator(mode="after")
    def _needs_a_number(self) -> Self:
        explained = sum(self.censored_by_reason.values())
        if self.censored_by_reason and self.censor_reason:
            raise ValueError("give censor_reason or censored_by_reason, not both")
        if self.censored_by_reason and self.censored is None:
            self.censored = explained
        if explained > (self.censored or 0):
            raise ValueError(f"the reasons add up to {explained}, more than censored")
        if self.alive is None and self.dead is None and self.censored is None:
            raise ValueError("give alive, or dead and censored")
        return self

    def count(self, day: float) -> Count:
        given = self.censored_by_reason
        if self.censor_reason:
            given = {self.censor_reason: self.censored or 0}
        reasons = tuple(sorted((reason, worms) for reason, worms in given.items() if worms))
        return Count(
            day, self.alive, self.dead, self.censored, confirmed=self.confirmed, reasons=reasons
        )


class CountIn(Tally):
    day: Day


class PlateTally(Tally):
    plate_id: Id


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

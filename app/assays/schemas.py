from datetime import date
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from app import limits
from app.assays.models import DayZero
from app.assays.schedule import read_days
from app.forecasts.result import DEFAULT_TOLERANCE, ForecastMethod
from app.schemas import Id, Input, Name, Output, ShownDay, Text, WholeDay, Worms
from app.survival.ledger import CensorReason

StartDate = Annotated[date, Field(ge=date(1970, 1, 1), le=date(2200, 1, 1))]
Meaning = Annotated[DayZero, BeforeValidator(lambda word: str(word).lower())]
Tolerance = Annotated[float, Field(ge=0.01, le=0.25)]
WormLength = Annotated[float, Field(ge=8, le=2000)]


def _listed_days(given: object) -> object:
    return read_days(given) if isinstance(given, str) else given


class PlateIn(Input):
    label: Name
    worms: Annotated[Worms, Field(ge=1)]


class ConditionDetails(Input):
    name: Name
    strain: Text = ""
    treatment: Text = ""
    is_control: bool = False


class ConditionIn(ConditionDetails):
    plates: list[PlateIn] = Field(min_length=1, max_length=limits.MAX_PLATES_PER_CONDITION)


class AssayDetails(Input):
    name: Name
    start_date: StartDate
    day_zero: Meaning
    temperature_c: Annotated[float, Field(ge=0, le=45)] | None = None
    forecast_method: ForecastMethod = ForecastMethod.CALIBRATED
    halt_tolerance: Tolerance = DEFAULT_TOLERANCE
    lost_as_dead: bool = False
    worm_length_px: WormLength | None = None


class AssayIn(AssayDetails):
    conditions: list[ConditionIn] = Field(min_length=1, max_length=limits.MAX_CONDITIONS_PER_ASSAY)
    study: Text = Field("", description="The name of the study that it is a trial of.")
    blind: bool = Field(False, description="Show everyone but you only the plates' codes.")


class Protocol(Input):
    scoring_weekdays: set[Annotated[int, Field(ge=0, le=6)]] = Field(
        set(), description="Monday is 0."
    )
    scoring_days: Annotated[set[WholeDay], BeforeValidator(_listed_days)] = Field(
        set(), description='Days of the assay, as a list or as text like "1, 3, 10-30/2".'
    )
    dead_reasons: set[CensorReason] = Field(set(), description="Those that count as deaths.")

    @field_validator("dead_reasons")
    @classmethod
    def _a_lost_plate_is_no_death(cls, reasons: set[CensorReason]) -> set[CensorReason]:
        if CensorReason.PLATE_LOST in reasons:
            raise ValueError("the worms of a lost plate cannot count as dead")
        return reasons


class PastedIn(Input):
    text: str = Field(description="A row per condition or per plate, under a header.")


class StudyIn(Input):
    name: Text = Field("", description="Empty for no study.")


class BlindingIn(Input):
    key_holder_id: Id | None = Field(description="Who sees the conditions. Null ends the blinding.")


class DuplicateIn(Input):
    name: Name
    start_date: StartDate
    study: Text = Field("", description="Both assays become trials of this study.")


class Switch(Input):
    on: bool


class RigIn(Input):
    name: Name
    worm_length_px: WormLength


class PlateOut(Output):
    id: int
    label: str
    code: str
    worms: int
    alive: int
    last_day: ShownDay | None
    excluded: bool
    censored_from_day: ShownDay | None
    loss_reason: str


class ConditionOut(Output):
    id: int
    name: str
    strain: str
    treatment: str
    is_control: bool
    halted: bool
    plates: list[PlateOut]


class AssayBrief(Output):
    id: int
    name: str
    start_date: date
    day_zero: DayZero
    temperature_c: float | None
    forecast_method: ForecastMethod
    halt_tolerance: float
    lost_as_dead: bool
    worm_length_px: float | None
    simulated: bool
    archived: bool
    finished: bool
    blind: bool
    key_holder_id: int | None
    study_id: int | None
    scoring_weekdays: list[int]
    scoring_days: list[int]
    dead_reasons: list[CensorReason]


class AssayOut(AssayBrief):
    conditions: list[ConditionOut]

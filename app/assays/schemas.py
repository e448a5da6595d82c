from datetime import date
from typing import Annotated

from pydantic import BeforeValidator, Field

from app import limits
from app.assays.models import DayZero
from app.forecasts.result import DEFAULT_TOLERANCE, ForecastMethod
from app.schemas import Input, Name, Output, ShownDay, Text, Worms

StartDate = Annotated[date, Field(ge=date(1970, 1, 1), le=date(2200, 1, 1))]
Meaning = Annotated[DayZero, BeforeValidator(lambda word: str(word).lower())]
Tolerance = Annotated[float, Field(ge=0.01, le=0.25)]
WormLength = Annotated[float, Field(ge=8, le=2000)]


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


class Switch(Input):
    on: bool


class RigIn(Input):
    name: Name
    worm_length_px: WormLength


class PlateOut(Output):
    id: int
    label: str
    worms: int
    alive: int
    last_day: ShownDay | None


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


class AssayOut(AssayBrief):
    conditions: list[ConditionOut]

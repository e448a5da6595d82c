"""What the forms and the API send and get."""

import re
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from app import limits
from app.dose_response.records import Protocol, Role, Tally
from app.learning.presets import LARVAE
from app.learning.vocabulary import spelling
from app.schemas import MAX_ID, Id, Input, Name, Output, Text

PAPER_DEFECTS = [
    *(name for name in LARVAE.phenotypes if name != LARVAE.normal and name not in LARVAE.unions),
    "chorion",
]


def _numbers(given: object) -> object:
    """A form sends its list as text. A comma needs a space after it, as 0,5 may be a half."""
    if not isinstance(given, str):
        return given
    if unclear := re.search(r"[\d.]*\d,\d[\d.]*", given[:10_000]):
        raise ValueError(f"{unclear[0]} is unclear: use a decimal point, and a space after a comma")
    return re.findall(r"[^\s,;]+", given)


def _lines(given: object) -> object:
    return [*filter(str.strip, given.splitlines())] if isinstance(given, str) else given


def _in_order(values: list[float]) -> list[float]:
    if len(set(values)) < len(values):
        raise ValueError("one is given twice")
    return sorted(values)


def _distinct(names: list[str]) -> list[str]:
    if len(set(map(spelling, names))) < len(names):
        raise ValueError("one is given twice")
    return names


Hours = Annotated[float, Field(ge=0, le=limits.MAX_HOURS)]
Concentration = Annotated[
    float, Field(ge=1 / limits.MAX_CONCENTRATION, le=limits.MAX_CONCENTRATION)
]
Count = Annotated[int, Field(ge=0, le=limits.MAX_EMBRYOS_PER_WELL, strict=True)]
Embryos = Annotated[int, Field(ge=1, le=limits.MAX_EMBRYOS_PER_WELL, strict=True)]
Wells = Annotated[int, Field(ge=1, le=limits.MAX_WELLS)]
Seen = Annotated[int, Field(ge=0, le=MAX_ID)]
Times = Annotated[
    list[Hours],
    Field(min_length=1, max_length=limits.MAX_SCORING_TIMES, description="After fertilisation."),
    BeforeValidator(_numbers),
    AfterValidator(_in_order),
]
Defects = Annotated[
    list[Name],
    Field(max_length=limits.MAX_DEFECTS),
    BeforeValidator(_lines),
    AfterValidator(_distinct),
]


class Details(Input):
    name: Text = Field("", description="By default, the compound's.")
    compound: Name
    unit: Text = Field("", description="Of every concentration, such as mg/L.")
    start_date: date | None = None
    hours: Times = Field(default=[96])
    defects: Defects = PAPER_DEFECTS
    protocol: Protocol = Protocol()


class FishAssayIn(Details):
    concentrations: Annotated[
        list[Concentration],
        Field(min_length=1, max_length=limits.MAX_CONCENTRATIONS - 1),
        BeforeValidator(_numbers),
        AfterValidator(_in_order),
    ]
    negative_control: bool = True
    solvent_control: bool = False
    positive_control: bool = False
    wells_per_group: Wells = 1
    embryos_per_well: Embryos = 20
    plate_size: Literal[6, 12, 24, 48, 96, 384] = 24


class SettingsIn(Details):
    defects: Defects = Field(default=[])
    revision: Seen = Field(description="The assay's, as last read.")


class Dosed(Input):
    role: Role = Role.TREATED
    concentration: Concentration | None = Field(None, description="Of treated wells only.")
    plate: Text = ""
    embryos: Embryos

    @model_validator(mode="after")
    def _only_the_treated_have_a_concentration(self) -> Self:
        if (self.role is Role.TREATED) == (self.concentration is None):
            raise ValueError("give a concentration for treated wells, and none for controls")
        return self


class WellsIn(Dosed):
    wells: Wells = 1


class WellIn(Dosed):
    position: Name
    excluded: Text = Field("", description="A reason leaves the well out of the results.")
    revision: Seen


class ConcentrationIn(Input):
    old: Concentration
    new: Concentration


class PlateExclusionIn(Input):
    plate: Text = ""
    reason: Text = Field("", description="With none, its wells count again.")


class ScoreIn(Input):
    well_id: Id
    replaces: Seen = Field(0, description="The id of the score that stands, as last read.")
    n: Embryos | None = Field(None, description="By default all placed; fewer if some were lost.")
    dead: Count | None = Field(None, description="All so far. Null withdraws the score.")
    malformed: Count | None = Field(None, description="Survivors with any defect.")
    hatched: Count | None = None
    defects: dict[Name, Count] = Field(default={})


class ScoresIn(Input):
    hours: Hours
    scores: list[ScoreIn] = Field(min_length=1, max_length=limits.MAX_WELLS)


class FilingIn(Input):
    well_id: Id
    hours: Hours
    was_in: Seen = Field(0, description="The id of its well as last read; 0 for none.")


class ModelIn(Input):
    model_id: Id


class FinishedIn(Input):
    finished: bool


class ConfirmationIn(Input):
    hours: Hours | None = Field(None, description="Needed where the table gives no time.")
    unit: Text = Field("", description="For compounds that the table gives none.")
    assay_id: Id | None = Field(None, description="Score this assay's wells, and make no new one.")
    last_score_id: Seen = Field(0, description="With `assay_id`: as the preview gave it.")


class WellOut(Output):
    id: int
    plate: str
    position: str
    role: Role
    concentration: float
    embryos: int
    excluded: str


class FishAssayBrief(Output):
    id: int
    name: str
    compound: str
    unit: str
    finished: bool


class FishAssayOut(FishAssayBrief):
    start_date: date | None
    hours: list[float]
    defects: list[str]
    protocol: Protocol
    revision: int
    wells: list[WellOut]


class ScoreOut(Output):
    id: int
    well_id: int
    hours: float
    tally: Tally | None


class FilingOut(Output):
    image_id: int
    well_id: int | None
    hours: float
    problem: str

"""What a person can choose about an analysis, on the page, through the API or in the command."""

from enum import StrEnum
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from app import limits
from app.schemas import Input, Text
from app.survival.corrections import Correction


class Method(StrEnum):
    LOGRANK = "log-rank"
    GEHAN = "gehan"
    TARONE_WARE = "tarone-ware"
    FLEMING_HARRINGTON = "fleming-harrington"
    PLATES = "plates"


class Pairs(StrEnum):
    USUAL = "usual"  # against the control; with none, all pairs of a few conditions
    ALL = "all"


class PlotKind(StrEnum):
    SURVIVAL = "survival"
    MORTALITY = "mortality"
    CUMULATIVE_HAZARD = "cumulative-hazard"


class FigureFormat(StrEnum):
    SVG = "svg"
    PDF = "pdf"
    PNG = "png"


METHOD_NAMES = {
    Method.LOGRANK: "log-rank",
    Method.GEHAN: "Gehan-Breslow-Wilcoxon",
    Method.TARONE_WARE: "Tarone-Ware",
    Method.FLEMING_HARRINGTON: "Fleming-Harrington",
    Method.PLATES: "plate-level t",
}
CORRECTION_NAMES = {
    Correction.HOLM: "Holm",
    Correction.BONFERRONI: "Bonferroni",
    Correction.BENJAMINI_HOCHBERG: "Benjamini-Hochberg",
    Correction.NONE: "none",
}


def _without_blanks(values: object) -> object:
    """A form sends its empty pickers too."""
    return [value for value in values if value != ""] if isinstance(values, list) else values


Names = Annotated[
    list[Text],
    BeforeValidator(_without_blanks),
    Field(max_length=limits.MAX_CONDITIONS_PER_ASSAY),
]
Score = Annotated[float, Field(ge=-1e12, le=1e12)]


class Choices(Input):
    condition: Names = Field([], description="Only these conditions, by name. By default, all.")
    control: Text = Field("", description="The name of the condition to compare the others with.")
    pairs: Pairs = Field(Pairs.USUAL, description="All pairs, even where there is a control.")
    test: Method = Field(Method.LOGRANK, description="The test of each comparison.")
    rho: float = Field(0, ge=0, le=10, description="Fleming-Harrington's weight on early deaths.")
    gamma: float = Field(1, ge=0, le=10, description="Its weight on late deaths.")
    correction: Correction = Field(Correction.HOLM, description="For the number of comparisons.")
    trend: Names = Field([], description="Three or more conditions, in order, to test for trend.")
    trend_score: Annotated[list[Score], BeforeValidator(_without_blanks)] = Field(
        [], description="Such as their doses. By default 1, 2, 3..."
    )
    covariate: Names = Field(
        [], description="For a Cox model: condition, trial, or a trait such as strain."
    )
    interaction: bool = Field(False, description="Between the first two covariates.")

    @model_validator(mode="before")
    @classmethod
    def _without_unused_steps(cls, given: Any) -> Any:
        """A score left beside an empty picker must not pass to another condition."""
        match given:
            case {"trend": list(steps), "trend_score": list(scores)} if len(steps) == len(scores):
                used = [score for step, score in zip(steps, scores, strict=True) if step != ""]
                return {**given, "trend_score": used}
        return given

    def name_of(self, method: Method) -> str:
        if method is Method.FLEMING_HARRINGTON:
            return f"{METHOD_NAMES[method]} ({self.rho:g}, {self.gamma:g})"
        return METHOD_NAMES[method]


class Look(Input):
    """Of a figure."""

    plot: PlotKind = Field(PlotKind.SURVIVAL, description="What the figure shows.")
    bands: bool = Field(False, description="Shade the 95% interval of each survival curve.")
    grey: bool = Field(False, description="Use no colour.")


class FigureChoices(Choices, Look):
    pass

"""The results of an analysis, in the shape that the API and the command give."""

from dataclasses import dataclass

from app.statistics.choices import Method
from app.survival.cox import HazardRatio
from app.survival.fits import Gompertz, Weibull
from app.survival.plate_test import PlateTest
from app.survival.shape_tests import AtMortality, WidestGap
from app.survival.summary import Comparison, Summary


@dataclass(frozen=True)
class Age:
    """With its 95% interval. Each is None where not reached."""

    day: float | None
    lower: float | None
    upper: float | None


@dataclass(frozen=True)
class ConditionResult(Summary):
    assay: str
    name: str
    plates: int
    cut_short: bool
    median_lower: float | None
    median_upper: float | None
    age_at_mortality: dict[int, Age]  # by percent dead
    # Means that can be set side by side: up to one day, and on shared intervals if need be.
    common_day: float
    common_mean: float | None  # None where it ended too early to share that day
    common_mean_se: float | None
    on_intervals: bool


@dataclass(frozen=True)
class PairResult(Comparison):
    assay: str
    a: str
    b: str
    chi2: float | None
    p_corrected: float | None
    by_plate: PlateTest | None


@dataclass(frozen=True)
class AcrossTrials:
    """One pair of conditions, compared within each trial that has both and then combined."""

    a: str
    b: str
    assays: list[str]
    test: str
    chi2: float | None
    p: float | None
    p_corrected: float | None
    on_intervals: bool
    cut_short: bool
    change_percent: float | None
    change_lower: float | None
    change_upper: float | None
    by_plate: PlateTest | None


@dataclass(frozen=True)
class Trend:
    conditions: list[str]
    scores: list[float]
    assays: list[str]
    test: str
    chi2: float | None
    p: float | None
    lifespan_rises: bool | None  # with the score


@dataclass(frozen=True)
class Results:
    interim: bool
    control: str | None  # None where all pairs are compared
    correction: str
    conditions: list[ConditionResult]
    comparisons: list[PairResult]
    across_trials: list[AcrossTrials]
    trend: Trend | None
    notes: list[str]


@dataclass(frozen=True)
class CurvePoint:
    day: float
    at_risk: int
    dead: int
    censored: int
    survival: float
    lower: float | None
    upper: float | None


@dataclass(frozen=True)
class Curve:
    assay: str
    name: str
    points: list[CurvePoint]


@dataclass(frozen=True)
class Fits:
    assay: str
    name: str
    weibull: Weibull | None
    gompertz: Gompertz | None
    why_none: str | None  # where neither could be tried


@dataclass(frozen=True)
class RankTest:
    chi2: float | None
    p: float | None


@dataclass(frozen=True)
class _OfContrast:
    assay: str | None  # None across trials
    a: str
    b: str
    on_intervals: bool


@dataclass(frozen=True)
class RankTests(_OfContrast):
    tests: dict[Method, RankTest]


@dataclass(frozen=True)
class ShapeTests(_OfContrast):
    oldest_withheld: bool  # an arm was cut short
    fisher_at_mortality: dict[int, AtMortality | None]  # by percent dead
    kolmogorov_smirnov: WidestGap | None
    maximal_lifespan: AtMortality | None


@dataclass(frozen=True)
class PairHazard(_OfContrast):
    hazard: HazardRatio  # of b to a


@dataclass(frozen=True)
class CoxTerm:
    name: str
    hazard: HazardRatio


@dataclass(frozen=True)
class CoxModel:
    terms: list[CoxTerm]
    stratified_by_trial: bool
    on_intervals: bool
    proportional_p: float | None


@dataclass(frozen=True)
class FullResults(Results):
    """The p-values of the added parts are not corrected."""

    curves: list[Curve]
    fits: list[Fits]
    rank_tests: list[RankTests]
    shape_tests: list[ShapeTests]
    hazard_ratios: list[PairHazard]
    cox_model: CoxModel | None

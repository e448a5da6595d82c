"""What a replay of finished assays shows, for the page and the command."""

from pydantic import BaseModel

from app.forecasts.result import ForecastMethod


class StageScore(BaseModel):
    """Forecasts made at the first visit on which a given share of the worms was dead."""

    stage: str  # "quarter dead", "half dead" or "three quarters dead"
    forecasts: int
    error_points: float  # mean distance from the real curve, in percentage points of survival
    coverage: float  # share of the later real points that lay inside the band
    band_points: float  # mean width of the band, in percentage points


class ReplayedHalt(BaseModel):
    """The first halt recommended for a condition, against what then happened."""

    day: float
    days_saved: float
    forecast_mean_days: float
    kept: bool  # the real mean lay within the tolerance, and log-rank saw no difference
    withdrawn: bool  # a later visit said to continue


class ReplayedComparison(BaseModel):
    """Log-rank against the control. A p-value is None where no death tells the arms apart."""

    control: str
    p_finished: float | None
    p_halted: float | None  # with both arms cut short at their recommended halts
    survives: bool  # both are significant in the same direction, or neither is significant


class ConditionReplay(BaseModel):
    assay: str
    name: str
    worms: int
    deaths: int
    last_day: float
    mean_days: float
    stages: list[StageScore]  # leaves out a stage that the curve jumped past
    halt: ReplayedHalt | None  # None where no halt was recommended before the end
    against_control: ReplayedComparison | None = None


class SkippedCondition(BaseModel):
    assay: str
    name: str
    reason: str


class BacktestSummary(BaseModel):
    conditions: int
    stages: list[StageScore]
    halts: int
    halts_kept: int
    halts_withdrawn: int
    days_saved: float
    share_of_days_saved: float  # averaged over conditions; one never halted saves nothing
    comparisons: int
    comparisons_surviving: int
    assays_compared: int
    assays_surviving: int  # those in which every comparison survives


class BacktestReport(BaseModel):
    method: ForecastMethod
    tolerance: float
    model_version: str
    summary: BacktestSummary
    conditions: list[ConditionReplay]
    skipped: list[SkippedCondition]

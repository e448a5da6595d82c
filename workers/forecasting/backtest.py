"""Replay finished assays visit by visit, and score the advice against what happened."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np

from app.forecasts.backtest_result import (
    BacktestReport,
    BacktestSummary,
    ConditionReplay,
    ReplayedComparison,
    ReplayedHalt,
    SkippedCondition,
    StageScore,
)
from app.forecasts.result import DEFAULT_TOLERANCE, Cohort, Forecast, ForecastMethod, Verdict
from app.survival.estimates import LifeTable, life_table, logrank, restricted_mean
from app.survival.ledger import ConditionCounts, Count, PlateCounts
from workers.forecasting.arm import Arm
from workers.forecasting.assays import by_assay
from workers.forecasting.comparison import logrank_verdicts
from workers.forecasting.forecast import forecast_arm
from workers.forecasting.model import Model, load_model
from workers.forecasting.outlook import Band
from workers.forecasting.replay import (
    FINISHED_SURVIVAL,
    STAGES,
    halt_was_kept,
    score_band,
    stage_visits,
)

FEWEST_DEATHS = 10


def backtest(
    conditions: Sequence[ConditionCounts],
    *,
    method: ForecastMethod = ForecastMethod.CALIBRATED,
    tolerance: float = DEFAULT_TOLERANCE,
    control: str | None = None,
) -> BacktestReport:
    """`control` names the control of every assay; without it, each `is_control` is used."""
    return backtest_with(load_model(), by_assay(conditions, control), method, tolerance)


def backtest_with(
    model: Model,
    assays: Iterable[Sequence[ConditionCounts]],
    method: ForecastMethod,
    tolerance: float,
) -> BacktestReport:
    replays, skipped = [], []
    for conditions in assays:
        usable = []
        for condition in conditions:
            replay = _Replay(condition, model)
            if reason := replay.why_skipped():
                skipped.append(
                    SkippedCondition(assay=condition.assay, name=condition.name, reason=reason)
                )
            else:
                usable.append(replay)
        replays += _replay_assay(usable, method, tolerance)
    return BacktestReport(
        method=method,
        tolerance=tolerance,
        model_version=model.version,
        summary=summarise(replays),
        conditions=replays,
        skipped=skipped,
    )


class _Replay:
    """One condition's progress through its own past."""

    def __init__(self, condition: ConditionCounts, model: Model) -> None:
        self.condition = condition
        self.model = model
        self.plates = [_dated_to_visits(plate) for plate in condition.plates]
        self.days = {count.day for plate in self.plates for count in plate.counts}
        self.whole = self.on_day(math.inf)
        self.stages: list[StageScore] = []
        self.halt: ReplayedHalt | None = None
        self.halted_arm: Arm | None = None
        self.told_to_halt = self.withdrawn = False

    def on_day(self, day: float) -> Arm:
        plates = [plate.with_quiet_days(self.days | {day}).ledger(day) for plate in self.plates]
        cohort = Cohort(self.condition.name, plates, is_control=self.condition.is_control)
        return Arm(cohort, self.model)

    def why_skipped(self) -> str | None:
        for plate in self.whole.plates:
            for doubt in plate.doubts:
                return f"Plate {plate.label}, day {doubt.day:g}: {doubt.reason}."
        if not self.whole.counted or self.whole.tally.deaths < FEWEST_DEATHS:
            return f"It has fewer than {FEWEST_DEATHS} deaths."
        if (left := self.whole.tally.survival[-1]) > FINISHED_SURVIVAL:
            return f"It was not followed to the end: its curve stops at {left:.0%} alive."
        return None

    def score(self, forecast: Forecast, tolerance: float) -> None:
        finished = self.whole.tally
        visit = int(np.searchsorted(finished.days, forecast.as_of))
        if not forecast.mean_lifespan or visit + 1 >= len(finished.table.days):
            return
        points = [(p.day, p.survival, p.lower, p.upper) for p in forecast.curve]
        rows = np.array([(forecast.as_of, *[finished.survival[visit]] * 3), *points]).T
        band = Band(rows[0], rows[1:])
        for stage in (stage for stage, at in stage_visits(finished).items() if at == visit):
            self.stages.append(_stage_score(stage, [score_band(finished, visit, band)]))
        if forecast.halt.recommended and not self.halt:
            self.halt = ReplayedHalt(
                day=forecast.as_of,
                days_saved=finished.table.days[-1] - forecast.as_of,
                forecast_mean_days=forecast.mean_lifespan.estimate,
                kept=halt_was_kept(finished, visit, band, tolerance),
                withdrawn=False,
            )

    def halted_table(self) -> LifeTable:
        return life_table((self.halted_arm or self.whole).plates)

    def result(self, control: "_Replay | None") -> ConditionReplay:
        table = life_table(self.whole.plates)
        return ConditionReplay(
            assay=self.condition.assay,
            name=self.condition.name,
            worms=table.worms,
            deaths=self.whole.tally.deaths,
            last_day=table.days[-1],
            mean_days=round(restricted_mean(table)[0], 2),
            stages=self.stages,
            halt=self.halt and self.halt.model_copy(update={"withdrawn": self.withdrawn}),
            against_control=_compare(self, control) if control and control is not self else None,
        )


def _replay_assay(
    replays: Sequence[_Replay], method: ForecastMethod, tolerance: float
) -> list[ConditionReplay]:
    """Each halt is taken as soon as it is recommended, so later advice builds on it."""
    for day in sorted({day for replay in replays for day in replay.days}):
        running = [replay.on_day(day) for replay in replays]
        obeyed = [replay.halted_arm or arm for replay, arm in zip(replays, running, strict=True)]
        for replay, arm in zip(replays, running, strict=True):
            if day not in replay.days:
                continue
            forecast = forecast_arm(arm, obeyed, method, tolerance)
            replay.score(forecast, tolerance)
            if replay.halt and not replay.halted_arm:
                replay.halted_arm = Arm(replace(arm.cohort, halted=True), arm.model)
            # Advice is withdrawn only from those who carried on, with every arm.
            if replay.halt and obeyed != running:
                forecast = forecast_arm(arm, running, method, tolerance)
            replay.withdrawn |= replay.told_to_halt and forecast.halt.verdict is Verdict.CONTINUE
            replay.told_to_halt |= forecast.halt.recommended
    control = next((replay for replay in replays if replay.condition.is_control), None)
    return [replay.result(control) for replay in replays]


def _dated_to_visits(plate: PlateCounts) -> PlateCounts:
    """A scanner dates each death to the minute; the replay looks at it once a day."""
    if not plate.losses_only or all(count.day % 0.25 == 0 for count in plate.counts):
        return plate
    days: dict[int, list[Count]] = defaultdict(list)
    for count in plate.counts:
        days[math.ceil(count.day)].append(count)
    counts = [
        Count(day, None, sum(c.dead or 0 for c in found), sum(c.censored or 0 for c in found))
        for day, found in days.items()
    ]
    return replace(plate, counts=counts)


def _compare(arm: _Replay, control: _Replay) -> ReplayedComparison:
    p_finished, finished = _test(life_table(arm.whole.plates), life_table(control.whole.plates))
    p_halted, halted = _test(arm.halted_table(), control.halted_table())
    return ReplayedComparison(
        control=control.condition.name,
        p_finished=p_finished,
        p_halted=p_halted,
        survives=finished == halted,
    )


def _test(first: LifeTable, second: LifeTable) -> tuple[float | None, float]:
    days = np.union1d(first.days, second.days)
    rows = [read(days) for table in (first, second) for read in (table.at_risk_on, table.dead_on)]
    _, p = logrank(first, second) or (None, None)
    return p, float(logrank_verdicts(*rows))


def _stage_score(stage: str, scores: Sequence[tuple[float, float, float]]) -> StageScore:
    error, coverage, band = np.mean(scores, axis=0).round(4).tolist()
    return StageScore(
        stage=stage, forecasts=len(scores), error_points=error, coverage=coverage, band_points=band
    )


def summarise(replays: Sequence[ConditionReplay]) -> BacktestSummary:
    scores = defaultdict(list)
    survived = defaultdict(list)
    for replay in replays:
        for score in replay.stages:
            scores[score.stage].append((score.error_points, score.coverage, score.band_points))
        if replay.against_control:
            survived[replay.assay].append(replay.against_control.survives)
    halts = [replay.halt for replay in replays if replay.halt]
    shares = [replay.halt.days_saved / replay.last_day if replay.halt else 0 for replay in replays]
    return BacktestSummary(
        conditions=len(replays),
        stages=[_stage_score(stage, scores[stage]) for stage in STAGES if stage in scores],
        halts=len(halts),
        halts_kept=sum(halt.kept for halt in halts),
        halts_withdrawn=sum(halt.withdrawn for halt in halts),
        days_saved=sum(halt.days_saved for halt in halts),
        share_of_days_saved=fmean(shares or [0]),
        comparisons=sum(map(len, survived.values())),
        comparisons_surviving=sum(map(sum, survived.values())),
        assays_compared=len(survived),
        assays_surviving=sum(map(all, survived.values())),
    )

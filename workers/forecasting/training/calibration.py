"""Set the band's width and the halt threshold on real cohorts, weighing labs equally."""

from collections.abc import Sequence

import numpy as np

from app.forecasts.result import DEFAULT_TOLERANCE
from app.survival.estimates import Floats
from workers.forecasting.count_features import digest, encode_counts
from workers.forecasting.familiarity import unfamiliar
from workers.forecasting.futures import draw_futures
from workers.forecasting.halting import FEWEST_DEATHS
from workers.forecasting.model import Calibration, Model
from workers.forecasting.outlook import Outlook
from workers.forecasting.replay import (
    FINISHED_SURVIVAL,
    STAGES,
    halt_was_kept,
    score_band,
    stage_visits,
)
from workers.forecasting.tally import Tally

BAND_TAILS = np.arange(0.005, 0.0501, 0.0025)
# Odds grow in leaps between visits, so halts that need odds of 88% average over 95%. Less
# would do for the labs that set the priors, but broke the promise on labs left out.
HALT_CHANCES = np.arange(0.99, 0.8799, -0.005)
# A lab's record on few cohorts is mostly luck, so it counts in full only from this many.
COHORTS_FOR_FULL_WEIGHT = 30
# Both lie above the promise, since a lab not seen here will fit a little less well.
COVERAGE = 0.96
HALTS_KEPT = 0.965


def calibrate(
    model: Model, labs: Sequence[Sequence[Tally]], most_per_lab: int, random: np.random.Generator
) -> Calibration:
    """The narrowest band and the earliest halts that still keep their word."""
    coverage, kept, weights = [], [], []
    for cohorts in labs:
        chosen = random.permutation(len(cohorts))[:most_per_lab]
        for number in chosen:
            cohort_coverage, cohort_kept = _replay(model, cohorts[number])
            coverage.append(cohort_coverage)
            kept.append(cohort_kept)
            weights.append(min(len(cohorts) / COHORTS_FOR_FULL_WEIGHT, 1) / len(chosen))
    worst_stage = _average(np.array(coverage), weights).min(axis=0)
    return Calibration(
        band_tail=_last_passing(BAND_TAILS, worst_stage, COVERAGE),
        halt_chance=_last_passing(HALT_CHANCES, _average(np.array(kept), weights), HALTS_KEPT),
    )


def _replay(model: Model, finished: Tally) -> tuple[Floats, Floats]:
    """Coverage by stage and tail, and whether the first halt at each threshold was kept."""
    coverage = np.full((len(STAGES), len(BAND_TAILS)), np.nan)
    kept = np.full(len(HALT_CHANCES), np.nan)
    stages = {visit: list(STAGES).index(stage) for stage, visit in stage_visits(finished).items()}
    survival = finished.table.survival[:-1]
    for visit in np.flatnonzero((survival < 1) & (survival > FINISHED_SURVIVAL)).tolist():
        known = finished.first(visit + 1)
        may_halt = known.deaths >= FEWEST_DEATHS and np.isnan(kept).any()
        if not known.age_days or not (may_halt or visit in stages):
            continue
        paces = model.paces(encode_counts(digest(known)[None])[0])
        outlook = Outlook(known, draw_futures(known, paces))
        if visit in stages:
            bands = (outlook.band(tail) for tail in BAND_TAILS)
            coverage[stages[visit]] = [score_band(finished, visit, band)[1] for band in bands]
        if may_halt and not unfamiliar(outlook):
            first = np.isnan(kept) & (
                outlook.risk_of_halting(DEFAULT_TOLERANCE) <= 1 - HALT_CHANCES
            )
            kept[first] = halt_was_kept(finished, visit, outlook.band(0), DEFAULT_TOLERANCE)
    return coverage, kept


def _average(values: Floats, weights: Sequence[float]) -> Floats:
    """Over cohorts, skipping the gaps. Zero where there is nothing but gaps."""
    total = np.tensordot(weights, np.nan_to_num(values), 1)
    average: Floats = total / np.maximum(np.tensordot(weights, ~np.isnan(values), 1), 1e-9)
    return average


def _last_passing(settings: Floats, scores: Floats, least: float) -> float:
    """Settings run from safest to boldest. The safest is the fallback."""
    passing = np.flatnonzero(scores >= least)
    return round(float(settings[passing[-1] if len(passing) else 0]), 4)

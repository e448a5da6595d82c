"""The procedure of García-Garví, Layana-Castro and Sánchez-Salmerón, run on our network.

Each plate is forecast alone from many noisy copies of its counts. The band comes from the paper's
equations 4 and 9, and the assay may halt once log-rank cannot tell the band's edges apart.
"""

from dataclasses import replace

import numpy as np

from app.forecasts.result import HaltAdvice, Interval, Verdict
from app.survival.estimates import Floats
from workers.forecasting.arm import Arm, name_plates
from workers.forecasting.count_features import DAY, SURVIVAL, digest, encode_counts
from workers.forecasting.futures import SEED, STEP_DAYS
from workers.forecasting.halting import advice, days_saved, saving
from workers.forecasting.outlook import Band, Timeline, interval
from workers.forecasting.pace import cumulative_hazard
from workers.forecasting.position_features import encode_positions
from workers.forecasting.promise import SIGNIFICANT_CHI2, curves_chi2, mean_days

PASSES = 100
PLATES_PER_BATCH = 20


class PublishedOutlook:
    def __init__(self, arm: Arm) -> None:
        self.arm = arm
        self.band = _band(arm)
        self.timeline = Timeline(arm.tally, self.band.days[-1])
        self.whole = self.timeline.whole_curves(self.band.days, self.band.curves)

    @property
    def mean_lifespan(self) -> Interval:
        return interval(*mean_days(self.timeline.days, self.whole).tolist())

    @property
    def median_lifespan(self) -> Interval:
        return interval(*self.timeline.median_days(self.whole).tolist())

    def advise(self) -> HaltAdvice:
        arm, (estimate, lower, upper) = self.arm, self.whole
        saved = days_saved(arm, self.timeline.days[(estimate <= 0).argmax()])
        waiting = [
            plate
            for plate in arm.counted
            if plate.alive and not any(visit.dead for visit in plate.visits)
        ]
        if waiting:
            reason = (
                f"Keep counting: the published rule waits for a death on {name_plates(waiting)}."
            )
            return advice(Verdict.CONTINUE, reason, days_saved=saved)
        if curves_chi2(lower, upper, arm.tally.start.sum()) >= SIGNIFICANT_CHI2:
            reason = (
                "Keep counting: by the published rule, the band's edges still differ by log-rank."
            )
            return advice(Verdict.CONTINUE, reason, days_saved=saved)
        reason = "The published rule says stop, as log-rank cannot tell the band's edges apart."
        return advice(Verdict.HALT, f"{reason} {saving(saved)}", days_saved=saved)


def _band(arm: Arm) -> Band:
    tally, random = arm.tally, np.random.default_rng(SEED)
    days = np.append(tally.age_days, STEP_DAYS[tally.age_days < STEP_DAYS])
    days = days[: np.searchsorted(days, 12 * tally.age_days) + 1]
    running = np.flatnonzero(tally.alive[:, -1])
    total, variance = np.zeros((2, len(days)))
    for rows in np.array_split(running, -(-len(running) // PLATES_PER_BATCH)):
        alive = _noisy_forecasts(arm, rows.tolist(), days, random)
        total += alive.mean(axis=1).sum(axis=0)
        variance += alive.var(axis=1, ddof=1).sum(axis=0)  # equation 4
    reach = np.sqrt(SIGNIFICANT_CHI2 * variance / len(tally.start))  # equation 9
    worms = np.array([total, total - reach, total + reach]).clip(0, tally.left_alive)
    worms = np.minimum.accumulate(np.where(worms < 0.5, 0, worms), axis=1)
    worms[:, 0], worms[:, -1] = tally.left_alive, 0
    end = int((worms[2] <= 0).argmax()) + 1
    return Band(days[:end], worms[:, :end] / tally.left_alive * tally.survival[-1])


def _noisy_forecasts(
    arm: Arm, rows: list[int], days: Floats, random: np.random.Generator
) -> Floats:
    """Live worms as (plates, passes, days)."""
    tally = arm.tally
    digests, positions, worms_per_share = [], [], []
    for row in rows:
        alone = replace(
            tally, start=tally.start[[row]], dead=tally.dead[[row]], censored=tally.censored[[row]]
        )
        groups = [replace(group, plates=[0]) for group in arm.stillness if group.plates == [row]]
        copies = np.tile(digest(alone), (PASSES, 1, 1))
        worms = alone.left_alive / alone.survival[-1]
        counted = copies[0, DAY] > 0
        noisy = copies[:, SURVIVAL, counted] + random.normal(0, 1 / worms, (PASSES, counted.sum()))
        # The network reads only curves that never rise. Sorting makes one without shifting it.
        copies[:, SURVIVAL, counted] = np.sort(noisy.clip(0, 1))[:, ::-1]
        digests.append(copies)
        positions.append(encode_positions(groups, alone))
        worms_per_share.append(worms)
    batch = np.concatenate(digests)
    paces = arm.model.paces(encode_counts(batch), np.repeat(positions, PASSES, axis=0)).mean
    now = batch[:, SURVIVAL, -1] * np.repeat(worms_per_share, PASSES)
    alive: Floats = now[:, None] * np.exp(-cumulative_hazard(paces, days / days[0] - 1))
    return alive.reshape(len(rows), PASSES, len(days))

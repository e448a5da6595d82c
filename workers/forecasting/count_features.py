"""The count branch's input: a survival curve so far, read on a clock that ends at 1 today.

Scaling time by the current age is what lets one network serve lifespans of 3 and of 100 days.
"""

import numpy as np

from app.survival.estimates import Floats
from workers.forecasting.tally import Tally

ROWS = 48
LAST_VISITS = 6
SHARES_OF_AGE = np.array(
    [0.2, 0.35, 0.45, 0.53, 0.6, 0.66, 0.71, 0.76, 0.8, 0.84, 0.88, 0.91, 0.94, 0.97, 1]
)
SHARES_OF_DEATHS = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9])
DAY, SURVIVAL, AT_RISK, FACTS = range(4)
COUNT_FEATURES = 2 * len(SHARES_OF_AGE) + len(SHARES_OF_DEATHS) + 5 * LAST_VISITS + 16


def digest(tally: Tally) -> Floats:
    """Pool the plates into a (4, ROWS) array, newest visit last, so that cohorts can be batched."""
    age, worms = tally.days[-1], tally.start.sum()
    slot = np.floor((age - tally.days) / age * (ROWS - 1))
    kept = np.flatnonzero((np.diff(slot, append=-1) != 0) & (tally.days > 0))
    rows = np.zeros((4, ROWS))
    rows[SURVIVAL], rows[AT_RISK] = 1, worms
    rows[DAY, -len(kept) :] = tally.days[kept]
    rows[SURVIVAL, -len(kept) :] = tally.survival[kept]
    rows[AT_RISK, -len(kept) :] = tally.at_risk.sum(axis=0)[np.append(0, kept[:-1] + 1)]
    censored = tally.censored.sum() / worms
    rows[FACTS, :5] = len(tally.start), *tally.plate_effects(), censored, tally.lagged
    return rows


def encode_counts(digests: Floats) -> Floats:
    """Turn a batch of digests into rows of COUNT_FEATURES numbers, each of about unit size."""
    days, survival, at_risk = (digests[:, row] for row in (DAY, SURVIVAL, AT_RISK))
    age, worms, dead_now = days[:, -1:], at_risk[:, :1], 1 - survival[:, -1:]
    clock = days / age
    gap = np.diff(clock, axis=1, prepend=0)
    fall = -np.diff(survival, axis=1, prepend=1)
    deaths = at_risk * fall / np.maximum(survival + fall, 1e-9)
    # Tables leave out quiet days, so deaths after a long gap most likely came near its end.
    spread = np.clip(np.minimum(gap, 0.2 * clock), 1e-6, None)

    elapsed = (SHARES_OF_AGE[:, None] - (clock - spread)[:, None]) / spread[:, None]
    dead_by = np.einsum("bgv,bv->bg", np.clip(elapsed, 0, 1), fall).clip(0, 1)
    hazard_by = -np.log(1 - dead_by + 1e-3) + 1e-3

    wanted = SHARES_OF_DEATHS * dead_now
    row = (1 - survival[:, None] < wanted[..., None]).sum(axis=2).clip(max=ROWS - 1)
    at, wide, step, left = (
        np.take_along_axis(values, row, axis=1) for values in (clock, spread, fall, survival)
    )
    reached = at - wide * np.clip((1 - left - wanted) / np.maximum(step, 1e-9), 0, 1)

    recent = np.s_[:, -LAST_VISITS:]
    visited = days[recent] > 0
    rate = (deaths[recent] + 0.5) / (np.maximum(at_risk[recent] - deaths[recent] / 2, 0) + 0.5)
    last_visits = [
        np.log(gap[recent] + 1e-3) + 2.5,
        np.log(gap[recent] * age + 0.05),
        np.log(rate) / 2 + 1,
        np.log(rate / (spread[recent] + 1e-3)) / 2,
        np.log1p(deaths[recent]) - 1,
    ]

    plates, disagreement, frailty, censored, lagged = digests[:, FACTS, :5].T
    facts = [
        2 * np.log(age[:, 0] / 20),
        np.log(worms[:, 0] / 80),
        np.log1p(np.maximum(at_risk[:, -1] - deaths[:, -1], 0)) - 3,
        np.log1p(deaths.sum(axis=1)) - 3,
        np.log(survival[:, -1] + 0.005) + 1,
        dead_now[:, 0] > 0,
        np.log((days > 0).sum(axis=1) / 8),
        3 * gap.max(axis=1) - 1,
        ((days > 0) & (fall <= 0)).any(axis=1),
        2 * np.where(fall > 0, clock, 1).min(axis=1) - 1,
        np.log(np.minimum(plates, 100)) - 1,
        plates > 1,
        np.log(disagreement + 0.5),
        5 * frailty,
        5 * censored,
        lagged,
    ]
    return np.hstack(
        [
            4 * dead_by - 0.5,
            np.log(hazard_by + 0.5 / worms) / 2 + 1.5,
            np.log(1.01 - reached) + 1.5,
            *(values * visited for values in last_visits),
            np.stack(facts, axis=1),
        ]
    ).astype(np.float32)

"""Simulated plates, scored through the real ledger by a person or a camera."""

import numpy as np

from app.survival.ledger import Count, Method, PlateCounts
from app.survival.summary import observe

DAILY = np.arange(1.0, 71)
MON_WED_FRI = DAILY[np.isin(DAILY % 7, (0, 2, 4))]
TUE_THU_SAT = DAILY[np.isin(DAILY % 7, (1, 3, 5))]
EVERY_OTHER_DAY = DAILY[1::2]


def simulated_plate(
    random,
    days,
    worms=33,
    scale_days=21.0,
    shape=5.0,
    censored_share=0.15,
    camera=False,
    quiet_days=True,
):
    """A camera books a death a visit after a person would, and sees only that a worm is gone."""
    dies = scale_days * random.weibull(shape, worms)
    leaves = np.where(random.random(worms) < censored_share, scale_days * random.random(worms), 1e9)
    died = dies < leaves
    visit = np.searchsorted(days, np.minimum(dies, leaves)) + (died & camera)
    dead, gone = (np.bincount(visit[which], minlength=len(days) + 2) for which in (died, ~died))
    alive = worms - np.cumsum(dead + gone)
    rows = list(zip(days.tolist(), alive.tolist(), dead.tolist(), gone.tolist(), strict=False))
    rows = rows[: visit.max() + 1]
    if camera:
        counts = [Count(day, left, d, 0, Method.PHOTO) for day, left, d, _ in rows]
    else:
        counts = [Count(day, None, d, c) for day, _, d, c in rows if quiet_days or d or c]
    return PlateCounts("1", worms, counts)


def simulated_arm(random, days=DAILY, plates=3, plate_spread=0.0, scale_days=21.0, **plate):
    scales = scale_days * np.exp(random.normal(0, plate_spread, plates))
    return observe(
        [simulated_plate(random, days, scale_days=scale, **plate).ledger() for scale in scales]
    )

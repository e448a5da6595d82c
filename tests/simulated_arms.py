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


def simulated_table(scales_days, seed=1, plates=3, days=DAILY, **plate):
    """A plain table of the conditions named in `scales_days`."""
    random, lines = np.random.default_rng(seed), ["condition,plate,day,alive,dead,censored"]
    for name, scale_days in scales_days.items():
        for label in range(1, plates + 1):
            scale = scale_days * np.exp(random.normal(0, 0.03))
            ledger = simulated_plate(random, days, scale_days=scale, **plate).ledger()
            lines += [
                f"{name},{label},{one.day:g},{one.alive},{one.dead},{one.censored}"
                for one in ledger.visits
            ]
    return "\n".join(lines).encode()


def import_assay(http, name, table, control="N2"):
    """Through the API, with any signed-in client."""
    upload = http.post("/api/imports", files={"file": ("table.csv", table)}).raise_for_status()
    details = {"name": name, "start_date": "2026-09-07", "day_zero": "adult", "temperature_c": 20}
    body = {"new_assay": details, "control": control}
    http.post(f"/api/imports/{upload.json()['id']}/confirmation", json=body).raise_for_status()

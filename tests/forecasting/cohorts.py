"""Made-up cohorts whose worms die at the quantiles of a Weibull, so that no luck is involved."""

import numpy as np

from app.forecasts.result import DEFAULT_TOLERANCE, Cohort, ForecastMethod
from app.survival.ledger import ConditionCounts, Count, Method, PlateCounts
from workers.forecasting.forecast import forecast_with
from workers.forecasting.model import load_model


def lifespans(scale_days=20.0, worms=120, shape=5.0):
    return scale_days * (-np.log(1 - (np.arange(worms) + 0.5) / worms)) ** (1 / shape)


def condition(name="WT", lives=None, plates=4, every=1, method=Method.HAND, assay=""):
    lives = lifespans() if lives is None else np.asarray(lives)
    days = [every * visit for visit in range(1, int(lives.max() / every) + 2)]
    counted = []
    for number in range(plates):
        own = lives[number::plates]
        alive = [int((own > day).sum()) for day in days]
        dead = (-np.diff([len(own), *alive])).tolist()
        counts = [Count(*row, 0, method) for row in zip(days, alive, dead, strict=True)]
        counted.append(PlateCounts(f"P{number + 1}", len(own), counts))
    return ConditionCounts(assay, name, counted)


def on_day(counts, day, **fields):
    return Cohort(counts.name, [plate.ledger(day) for plate in counts.plates], **fields)


def forecast_assay(cohorts, method=ForecastMethod.CALIBRATED, tolerance=DEFAULT_TOLERANCE):
    return forecast_with(load_model(), cohorts, method, tolerance)


def alone(cohort, **options):
    return forecast_assay([cohort], **options)[0]


def first_halt_day(counts, **options):
    days = sorted(count.day for count in counts.plates[0].counts)
    return next(day for day in days if alone(on_day(counts, day), **options).halt.recommended)


def write_table(path, *conditions):
    rows = [
        f"{one.assay},{one.name},{plate.label},{count.day},{count.alive},{count.dead},0"
        for one in conditions
        for plate in one.plates
        for count in plate.counts
    ]
    path.write_text("\n".join(["assay,condition,plate,day,alive,dead,censored", *rows]))
    return path

"""Simulated cohorts in the form that the app hands to the forecaster."""

import numpy as np

from app.forecasts.result import Cohort
from app.survival.estimates import Floats
from app.survival.ledger import Count, PlateCounts
from workers.forecasting.tally import Tally
from workers.forecasting.training.lifespans import Trait
from workers.forecasting.training.priors import FIRST_GUESS
from workers.forecasting.training.simulator import SimulatedCohort


def wild_type(median_days: float = 18, plates: int = 10, worms_per_plate: int = 12) -> Floats:
    """Traits of an ordinary assay, counted on weekdays."""
    traits = np.append(FIRST_GUESS, np.log([worms_per_plate, plates, 1.4, 1, 0.05, 0.04]))
    traits[Trait.MEDIAN_DAYS] = np.log(median_days)
    return traits


def as_cohort(simulated: SimulatedCohort, known: Tally, name: str = "simulated") -> Cohort:
    plates = []
    for row, start in enumerate(known.start):
        visits = np.array([known.days, known.dead[row], known.censored[row]]).T.tolist()
        counts = [Count(day, None, int(dead), int(censored)) for day, dead, censored in visits]
        plates.append(PlateCounts(str(row + 1), int(start), counts).ledger())
    positions = {
        str(row + 1): {
            float(day): points[~np.isnan(points[:, 0])].astype(np.float32)
            for day, points in zip(simulated.photo_days, photos, strict=True)
            if day <= known.age_days
        }
        for row, photos in enumerate(simulated.points)
    }
    return Cohort(name, plates, positions)

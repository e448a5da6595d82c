"""Simulated cohorts: lifespans, plates, schedules, censoring, hidden worms and photos."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from app.survival.estimates import Floats
from workers.forecasting.position_features import MOST_PHOTOS
from workers.forecasting.tally import Tally
from workers.forecasting.training.lifespans import Trait, draw_lifespans
from workers.forecasting.training.movement import Flags, Rig, log_uniform, photograph
from workers.forecasting.training.priors import Priors
from workers.forecasting.training.schedules import draw_schedule

SPARE_WORMS = 400
DRIFT = 0.3  # the spread of the log of the speed of ageing
DRIFT_LASTS = 0.35  # as a share of the median lifespan
MOST_PAIRS_PER_DAY = 8000  # of photographed worms; it bounds the time that matching them takes


@dataclass(frozen=True)
class SimulatedCohort:
    tally: Tally  # of the finished assay
    lifespans: Floats  # (plates, worms), on the clock by which deaths are recorded
    censored_on: Floats  # the day on which each worm was censored, if it was; else infinite
    spare_lifespans: Floats  # of like worms that nobody counted, sorted
    hiding_chance: float  # that a live worm is missed at a visit, and for now counted dead
    photo_days: Floats
    points: Floats  # (first plates, photos, points, 2), padded with NaN

    def as_known_at(self, visits: int, random: np.random.Generator) -> Tally:
        """Worms hidden at earlier visits have been found again, but not those hidden today."""
        tally = self.tally.first(visits)
        if not self.hiding_chance:
            return tally
        dead = tally.dead.copy()
        dead[:, -1] += random.binomial(tally.alive[:, -1].astype(int), self.hiding_chance)
        return replace(tally, dead=dead)


def draw_traits(priors: Priors, random: np.random.Generator) -> Floats:
    """A known lab, a lab not seen, or anything in the range that the forecast claims."""
    kind = random.random()
    if kind < 0.55:
        return priors.labs[int(random.integers(len(priors.labs)))].draw(random)
    traits = priors.any_lab.draw(random, widen=random.uniform(0.9, 1.5))
    if kind > 0.8:
        median_days = log_uniform(2.5, 110, random)
        traits[Trait.MEDIAN_DAYS] = np.log(median_days)
        gap_days = median_days * log_uniform(0.025, 0.22, random)
        traits[Trait.DAYS_BETWEEN_VISITS] = np.log(gap_days)
        if random.random() < 0.6:
            traits[Trait.DAYS_BETWEEN_VISITS] = np.log(np.clip(gap_days, 1, 3.5))
        traits[Trait.WORMS_PER_PLATE] = np.log(log_uniform(1, 220, random))
        traits[Trait.PLATES] = np.log(log_uniform(1, 110, random))
    return traits


def camera_traits(priors: Priors, random: np.random.Generator) -> Floats:
    """Camera rigs mostly hold many small plates, photographed on most days."""
    traits = draw_traits(priors, random)
    if random.random() < 0.7:
        traits[Trait.WORMS_PER_PLATE] = np.log(log_uniform(6, 35, random))
        traits[Trait.PLATES] = np.log(log_uniform(2, 16, random))
        traits[Trait.DAYS_BETWEEN_VISITS] = np.log(random.choice([1, 1.17, 1.4, 1.4, 2.3]))
        traits[Trait.GAP_GROWTH] = 0
    if random.random() < 0.4:
        traits[Trait.CENSORED_SHARE] = logit(0.001)
    return traits


def simulate(
    traits: Floats, random: np.random.Generator, rig: Rig | None = None
) -> SimulatedCohort:
    """A cohort is photographed if given a rig."""
    lifespans, spare, present = _draw_plates(traits, random)
    gap_days, growth, median_days, noise = np.exp(
        traits[[Trait.DAYS_BETWEEN_VISITS, Trait.GAP_GROWTH, Trait.MEDIAN_DAYS, Trait.VISIT_NOISE]]
    )
    gap_days = min(max(gap_days, median_days / 60), median_days / 3)
    end_day = 1.1 * max(lifespans.max(), spare.max()) + 2 * gap_days
    days = draw_schedule(gap_days, growth, median_days, end_day, random)
    edges = np.append(0, days)
    felt = _felt_days(edges, min(noise, 1), random)
    lifespans, spare = (_reclock(lives, felt, edges) for lives in (lifespans, spare))
    unlagged = lifespans
    lagged = len(days) > 2 and random.random() < (0.5 if rig else 0.06)
    if lagged:
        before = np.r_[0, days[0] / 2, days[:-1]]
        lifespans, spare = (_reclock(lives, before, edges) for lives in (lifespans, spare))

    leaves_on = _draw_losses(traits, lifespans, random)
    found_dead = np.searchsorted(days, lifespans).clip(max=len(days) - 1)
    found_gone = np.searchsorted(days, leaves_on)
    censored = present & (leaves_on < lifespans) & (found_gone < len(days))
    cell = np.where(censored, found_gone, found_dead) + len(days) * np.arange(len(present))[:, None]
    dead, gone = (
        np.bincount(cell[worms], minlength=len(days) * len(present)).reshape(-1, len(days)) * 1.0
        for worms in (present & ~censored, censored)
    )
    events = (dead + gone).any(axis=0)
    listed = np.arange(len(days)) <= np.flatnonzero(events)[-1]
    censored_on = np.where(censored, days[found_gone.clip(max=len(days) - 1)], np.inf)
    censored_on[~present] = 0

    photo_days = days[:0]
    points: Floats = np.zeros((0, 0, 0, 2))
    if rig:
        photo_days = _draw_photo_days(days[listed], rig, random)
        plates = max(MOST_PAIRS_PER_DAY // present.shape[1] ** 2, 1)
        if rig.plates_missed:
            plates = min(plates, random.integers(1, len(present) + 1))
        stop_moving, vanishes_on = _draw_escapes(unlagged[:plates], random)
        lost_on = np.minimum(censored_on[:plates], vanishes_on)
        points = photograph(stop_moving, lost_on, photo_days, rig, random)
    elif random.random() < 0.6:
        listed = events  # most published tables leave out quiet days
    start = present.sum(axis=1).astype(float)
    if not rig and random.random() < 0.06:  # many tables do not tell their plates apart
        start, dead, gone = (worms.sum(axis=0, keepdims=True) for worms in (start, dead, gone))
    tally = Tally(
        days[listed],
        start,
        dead[:, listed],
        gone[:, listed],
        lagged and random.random() < 0.6,  # a table of counts does not say how they were made
    )
    hides = random.random() < (0.5 if rig else 0.1)
    hiding_chance = log_uniform(0.003, 0.05, random) if hides else 0
    return SimulatedCohort(
        tally, lifespans, censored_on, np.sort(spare), hiding_chance, photo_days, points
    )


def _draw_plates(traits: Floats, random: np.random.Generator) -> tuple[Floats, Floats, Flags]:
    """Lifespans by plate, those of the spare worms, and which places on a plate hold a worm."""
    worms, plates, effect = np.exp(
        traits[[Trait.WORMS_PER_PLATE, Trait.PLATES, Trait.PLATE_EFFECT]]
    )
    plates = int(np.clip(round(plates), 1, 110))
    starts = np.clip(np.round(worms * random.lognormal(0, 0.12, plates)), 1, 220).astype(int)
    places = plates * starts.max()
    lives = draw_lifespans(traits, places + SPARE_WORMS, random)
    lives = np.log(_age_unevenly(lives, np.exp(traits[Trait.MEDIAN_DAYS]), random))
    if plates > 1:
        # The priors describe pooled curves, so plates take their share of the spread.
        effect = min(effect, 0.8 * lives.std())
        lives = lives.mean() + (lives - lives.mean()) * np.sqrt(1 - (effect / lives.std()) ** 2)
        plate = np.append(np.arange(places) // starts.max(), np.arange(SPARE_WORMS) % plates)
        lives += 0.8 * effect * random.standard_t(5, plates).clip(-5, 5)[plate]
    lives = np.exp(lives)
    present = np.arange(starts.max()) < starts[:, None]
    return lives[:places].reshape(plates, -1), lives[places:], present


def _age_unevenly(lifespans: Floats, median_days: float, random: np.random.Generator) -> Floats:
    """Let the clock of ageing drift, keeping the median.

    No formula fits every lab. A network that had seen only the family's curves would read the tail
    off the early deaths with a confidence that labs it has not seen do not bear out.
    """
    ages = np.linspace(0, 5, 51)
    turns = np.arange(-DRIFT_LASTS, ages[-1] + DRIFT_LASTS, DRIFT_LASTS)
    turns += random.uniform(0, DRIFT_LASTS)
    drifted = np.cumsum(np.exp(np.interp(ages, turns, random.normal(0, DRIFT, len(turns)))))
    drifted -= drifted[0]
    drifted *= median_days / np.interp(1, ages, drifted)
    uneven: Floats = np.interp(lifespans / median_days, ages, drifted) + 1e-6
    return uneven


def _felt_days(edges: Floats, noise: float, random: np.random.Generator) -> Floats:
    """The age that each visit seems to find: some days are harsh, and some scorers strict."""
    gaps = np.diff(edges)
    lasting = random.uniform(0.1, 0.9)
    usual = np.minimum(gaps, 1.5 * np.median(gaps))
    harshness = random.gamma(1 / (lasting * noise**2), lasting * noise**2, len(gaps))
    strictness = noise * np.sqrt((1 - lasting) / 2) * np.median(gaps)
    felt = np.cumsum(gaps + usual * (harshness - 1)) + random.normal(0, strictness, len(gaps))
    steps = np.maximum(np.diff(np.sort(np.abs(felt)), prepend=0), 0.1 * usual)
    return np.append(0, np.cumsum(steps))


def _reclock(lifespans: Floats, old: Floats, new: Floats) -> Floats:
    return np.interp(lifespans, np.append(old, old[-1] + 1e4), np.append(new, new[-1] + 1e4))


def _draw_losses(traits: Floats, lifespans: Floats, random: np.random.Generator) -> Floats:
    """When each worm would crawl off, bag or rupture, or its plate go mouldy."""
    share = min(expit(traits[Trait.CENSORED_SHARE]), 0.8)
    median_days = np.exp(traits[Trait.MEDIAN_DAYS])
    waits = random.exponential(-1 / np.log1p(-share), lifespans.shape)
    leaves_on: Floats = median_days * np.minimum(waits ** random.uniform(0.6, 2.5), 100) + 1e-6
    if share > 0.01 and len(lifespans) > 1:
        spoilt = random.random((len(lifespans), 1)) < 0.04
        spoilt_on = median_days * random.uniform(0.1, 1.5, spoilt.shape)
        leaves_on = np.minimum(leaves_on, np.where(spoilt, spoilt_on, np.inf))
    return leaves_on


def _draw_escapes(deaths: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
    """When each worm really dies, and when it vanishes from the photos, if it does.

    Some labs count a worm that has escaped or burrowed for good as dead. It leaves no corpse.
    """
    share = random.uniform(0, 0.25) if random.random() < 0.5 else 0
    escapes = random.random(deaths.shape) < share
    later = np.maximum(deaths, random.permuted(deaths))
    return np.where(escapes, later, deaths), np.where(escapes, deaths, np.inf)


def _draw_photo_days(days: Floats, rig: Rig, random: np.random.Generator) -> Floats:
    taken = random.random(len(days)) >= rig.days_missed * random.uniform(0, 0.5)
    if rig.days_missed and random.random() < 0.5:
        edge = random.uniform(0, days[-1])
        taken &= days < edge if random.random() < 0.5 else days > edge
    taken[random.integers(len(days))] = True
    photo_days: Floats = days[taken][-2 * MOST_PHOTOS :]
    return photo_days

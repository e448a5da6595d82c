"""Simulated photos of plates, as the positions that a detector would report.

The only real positions to hand are kept for testing, so these ranges are drawn wide and not fitted.
The network has to work out from a cohort's own history what stillness has meant so far.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.survival.estimates import Floats

Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class Rig:
    """What can make positions say less than usual. Detection is noisy on every rig."""

    transfers: bool = False
    corpses_picked: bool = False
    moves_until_death: bool = False
    paralysed: bool = False
    days_missed: bool = False
    plates_missed: bool = False

    @staticmethod
    def draw(random: np.random.Generator) -> "Rig":
        return Rig(*(random.random(6) < [0.12, 0.1, 0.1, 0.07, 0.2, 0.07]).tolist())


def log_uniform(low: float, high: float, random: np.random.Generator) -> float:
    return float(low * (high / low) ** random.random())


def photograph(
    lifespans: Floats, lost_on: Floats, days: Floats, rig: Rig, random: np.random.Generator
) -> Floats:
    """From (plates, worms) lifespans to (plates, photos, points, 2), padded with NaN.

    A worm leaves the picture on its day in `lost_on`; a place with no worm has 0 there.
    """
    transferred = np.zeros(len(days), bool)
    if rig.transfers:
        until = random.uniform(0.3, 2) * np.median(lifespans)
        transferred = (np.arange(len(days)) % random.integers(1, 5) == 0) & (days < until)
    mobility = _mobility(lifespans, days, rig, random)
    mobility[transferred] = 1
    places = _crawl(mobility, random)
    in_view = (days[:, None, None] < lost_on) & _corpse_stays(
        lifespans, days, transferred, rig, random
    )
    in_view &= random.random(in_view.shape) > log_uniform(0.005, 0.3, random)
    # Some rigs cannot see the rim, so that a worm which dies there is never found.
    in_view &= np.hypot(places[..., 0], places[..., 1]) < random.uniform(0.41, 0.53)
    places[~in_view] = np.nan
    places = np.concatenate([places, _false_worms(places.shape, transferred, random)], axis=2)
    if random.random() < 0.5:
        places[_hidden_by_neighbour(places, log_uniform(0.004, 0.025, random))] = np.nan
    places += log_uniform(0.0003, 0.005, random) * random.standard_normal(places.shape)
    shift = log_uniform(0.0002, 0.008, random) * random.standard_t(3, (*places.shape[:2], 1, 2))
    turn = log_uniform(0.0005, 0.02, random) * random.standard_t(3, (*places.shape[:2], 1, 1))
    places += shift + turn * places[..., ::-1] * [-1, 1]
    if random.random() < 0.3:
        pixels = random.choice([200, 256, 512])
        places = np.round(places * pixels) / pixels
    return places.swapaxes(0, 1) + 0.5


def _mobility(lifespans: Floats, days: Floats, rig: Rig, random: np.random.Generator) -> Floats:
    """Between photos: 1 where a worm could be anywhere next, 0 where it stays put."""
    since = np.append(days[0] - 1, days[:-1])[:, None, None]
    lived = np.clip(np.minimum(lifespans, days[:, None, None]) - since, 0, None)
    age, typical = since + lived / 2, np.median(lifespans)
    # Decline takes a share of a worm's own life, or about as long in every worm.
    share = min(random.lognormal(np.log(0.3), 0.35), 0.8)
    decline = share * typical * (lifespans / typical) ** random.random()
    decline = decline * random.lognormal(0, random.uniform(0.15, 0.6), lifespans.shape)
    vigour = np.clip((lifespans - age) / decline, 0, 1) ** log_uniform(0.7, 1.7, random)
    # A dying worm stays put for about its last day.
    last_reach = log_uniform(0.004, 0.05, random)
    if rig.moves_until_death:
        last_reach = min(log_uniform(0.05, 4, random), 1)
    reach = last_reach ** (1 - vigour)
    reach *= np.exp(-log_uniform(0.03, 2, random) * (age / typical) ** 2)
    reach *= log_uniform(0.03, 1, random) if rig.paralysed else 1.5
    reach *= random.lognormal(0, random.uniform(0, 0.7), lifespans.shape)  # sluggish for life
    reach *= random.lognormal(0, random.uniform(0.2, 0.9), reach.shape)
    nudged = random.random(reach.shape) < log_uniform(0.005, 0.15, random)
    mobility: Floats = np.minimum(reach * np.sqrt(lived * 18 / typical) + 0.05 * nudged, 1)
    return mobility


def _crawl(mobility: Floats, random: np.random.Generator) -> Floats:
    """A walk that keeps to the lawn, around the middle of a dish that fills the frame."""
    places = random.standard_normal((*mobility.shape, 2))
    stay, move = np.sqrt(1 - mobility**2)[..., None], mobility[..., None]
    for photo in range(1, len(places)):
        places[photo] = stay[photo] * places[photo - 1] + move[photo] * places[photo]
    radius = np.hypot(places[..., :1], places[..., 1:])
    on_dish: Floats = places / radius * 0.47 * np.tanh(radius * log_uniform(0.15, 0.9, random))
    return on_dish


def _corpse_stays(
    lifespans: Floats, days: Floats, transferred: Flags, rig: Rig, random: np.random.Generator
) -> Flags:
    """Corpses are picked off, left behind at a transfer, or fade."""
    cleared = np.maximum.accumulate(np.where(transferred, days, 0))
    if rig.corpses_picked:
        cleared = np.maximum(cleared, np.append(0, days[:-1]))
    fading = log_uniform(0.2, 10, random) * np.median(lifespans)
    faded_on = lifespans + fading * random.exponential(1, lifespans.shape)
    stays: Flags = (lifespans > cleared[:, None, None]) & (faded_on > days[:, None, None])
    return stays


def _hidden_by_neighbour(places: Floats, within: float) -> Flags:
    """Worms that touch make one mark."""
    x, y = (places[..., axis].astype(np.float32) for axis in range(2))
    squared = (x[..., None] - x[..., None, :]) ** 2 + (y[..., None] - y[..., None, :]) ** 2
    hidden: Flags = ((squared < within**2) & np.tri(x.shape[-1], k=-1, dtype=bool)).any(axis=-1)
    return hidden


def _false_worms(shape: tuple[int, ...], transferred: Flags, random: np.random.Generator) -> Floats:
    """Dirt that stays, and specks that come and go."""
    photos, plates, worms, _ = shape
    specks = random.integers(0, 2 + worms // 4)
    is_dirt = random.random((plates, specks)) < random.random()
    places = _crawl(np.maximum(transferred[:, None, None], ~is_dirt).astype(float), random)
    places[random.random((photos, plates, specks)) > random.random() ** 2] = np.nan
    return places

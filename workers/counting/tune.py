"""Fit the detector to one lab's photos, keeping the result only if it is better on other plates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.random import Generator

from app.errors import InputError
from app.images.decode import Grey
from app.wording import plural
from workers.counting import network, scoring
from workers.counting.learning.photos import MarkedPhoto
from workers.counting.learning.scenes import Scene, draw_scene
from workers.counting.learning.training import fit
from workers.counting.sighting import look, survey

FEWEST_PLATES = 3
FEWEST_WORMS = 10  # on each side of the split
MOST_PHOTOS = 120  # on each side, to bound the time and memory taken
LAB_SHARE = 0.6  # drawn scenes make up the rest, so that it forgets nothing
LEAST_GAIN = 0.005
REACH = 0.6  # in worm lengths


@dataclass(frozen=True)
class ReviewedPhoto:
    load: Callable[[], Grey]
    worms: Sequence[tuple[float, float]]  # every worm in view, live or dead
    worm_length_px: float


@dataclass(frozen=True)
class TuneResult:
    f1_before: float
    f1_after: float
    held_back_plates: int
    better: bool


def tune(
    plates: Sequence[Sequence[ReviewedPhoto]],
    out: Path,
    base: Path | None = None,
    seed: int = 0,
    on_progress: Callable[[float], None] | None = None,
    steps: int = 2000,
) -> TuneResult:
    """A third of the plates are held back whole, since one plate's photos repeat its corpses."""
    report = on_progress or (lambda _share: None)
    random = np.random.default_rng(seed)
    usable = [plate for plate in plates if any(photo.worms for photo in plate)]
    if len(usable) < FEWEST_PLATES:
        raise InputError(
            f"Tuning needs reviewed photos of at least {FEWEST_PLATES} plates with worms, "
            f"and has {plural(len(usable), 'plate')}"
        )
    usable = [usable[index] for index in random.permutation(len(usable))]
    held_back = round(len(usable) / 3)
    exam, lessons = (_sample(side, random) for side in (usable[:held_back], usable[held_back:]))
    before = _f1(exam, base)
    photos = [_marked(photo, base) for photo in lessons]
    report(0.1)

    def next_scene(random: Generator) -> Scene:
        if random.random() < LAB_SHARE:
            return photos[random.integers(len(photos))].scene(random)
        return draw_scene(random)

    # Left in evaluation mode: a few photos must not shift the normalising statistics.
    detector = network.load(base)
    for step, _loss in enumerate(fit(detector, next_scene, seed, steps, rate=0.002)):
        if step % 20 == 0:
            report(0.1 + 0.85 * step / steps)
    with TemporaryDirectory() as folder:
        network.save(detector, tuned := Path(folder, "tuned.safetensors"))
        after = _f1(exam, tuned)
    if better := after >= before + LEAST_GAIN:
        network.save(detector, out)
    report(1)
    return TuneResult(before, after, held_back, better)


def _sample(plates: Sequence[Sequence[ReviewedPhoto]], random: Generator) -> list[ReviewedPhoto]:
    photos = [photo for plate in plates for photo in plate]
    photos = [photos[index] for index in random.permutation(len(photos))[:MOST_PHOTOS]]
    if sum(len(photo.worms) for photo in photos) < FEWEST_WORMS:
        raise InputError(
            f"Tuning needs at least {FEWEST_WORMS} reviewed worms to learn from, "
            "and as many on other plates to be tested on"
        )
    return photos


def _marked(photo: ReviewedPhoto, weights: Path | None) -> MarkedPhoto:
    grey = photo.load()
    dark_field = survey(grey, photo.worm_length_px, weights)[1].dark_field
    return MarkedPhoto.of(grey, np.reshape(photo.worms, (-1, 2)), photo.worm_length_px, dark_field)


def _f1(photos: Sequence[ReviewedPhoto], weights: Path | None) -> float:
    hit = found = 0
    for photo in photos:
        worms = look(photo.load(), photo.worm_length_px, weights).worms
        hit += scoring.hits(worms, np.array(photo.worms), REACH * photo.worm_length_px)
        found += len(worms)
    return scoring.f1(hit, found, sum(len(photo.worms) for photo in photos))

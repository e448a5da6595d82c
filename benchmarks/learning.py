"""Accuracy and speed of image models. Run one part at a time, so that peak memory is its own.

python -m benchmarks.learning real ../shared/data    # every classifier, on held-back real images
python -m benchmarks.learning drawn [IMAGES]         # simulated larvae: eleven classes, and timings
python -m benchmarks.learning luck                   # how often no skill beats the baseline
"""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from app.errors import InputError
from app.learning.plan import FOLDS, Example, make_plan
from app.learning.presets import LARVAE
from app.learning.report import Classifier, Options, Report
from app.learning.vocabulary import Answer, Vocabulary
from cli.learning import labelled_photos
from workers.learning import judging
from workers.learning.cropping import to_square
from workers.learning.drawn_larvae import draw_larvae
from workers.learning.linear import fit_logistic
from workers.learning.model import load_model
from workers.learning.training import Photo, train

REAL = ("zebrafish/embryonet/labels.csv", "single_worms/quantworm_sex_stage")
DRAWN_WIDTH_PX = 640
CAMERA_PX = (2575, 1932)  # the paper's
FRESH_LARVAE = 150
TIMED_PHOTOS = 20


@contextmanager
def timed(what: str, count: int = 1) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = (time.perf_counter() - wall) / count, (time.process_time() - cpu) / count
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{what}: {wall:.3f} s, {cpu:.3f} s of CPU, peak {peak_gb:.2f} GB", flush=True)


def show(report: Report) -> None:
    print(f"{report.images} images, holding back {report.held_back}", *report.notes, sep="\n")
    for finding in report.findings:
        print(finding.phenotype or finding.answers, f"baseline {finding.baseline_accuracy:.2f}")
        for one in finding.scores:
            print(
                f"  {one.classifier:10} balanced {one.balanced_accuracy:.2f} ({one.lower:.2f} to "
                f"{one.upper:.2f}), accuracy {one.accuracy:.2f}, {one.confusion}",
                one.shortfall or "",
            )


def real(data: str) -> None:
    for source in REAL:
        with timed(source):
            show(train(*labelled_photos(Path(data, source), Vocabulary()), Options()).card.report)


def drawn(count: str = "500") -> None:
    with TemporaryDirectory() as scratch:
        photos, file = [], Path(scratch, "model")
        for at, (words, pixels) in enumerate(draw_larvae(int(count), 1, DRAWN_WIDTH_PX)):
            Image.fromarray(pixels).save(path := Path(scratch, f"{at:05}.tif"))
            photos.append(Photo(path, path.name, Example(LARVAE.answer(words), day=str(at % 6))))
        with timed(f"Training on {count} simulated larvae"):
            train(photos, LARVAE, Options()).save(file)
        model = load_model(file, "model")
        show(model.card.report)
        print(f"The model's file is {file.stat().st_size / 1e6:.0f} MB")

        right, certainties, hatched = [], [], []
        for words, pixels in draw_larvae(FRESH_LARVAE, 2, DRAWN_WIDTH_PX):
            truth, call = LARVAE.answer(words), model.call(to_square(Image.fromarray(pixels), True))
            right.append(call.answer == truth)
            certainties.append(call.certainty)
            hatched += [pixels] * (truth.class_name == LARVAE.phenotypes_of)
        wrong = ~np.array(right)[np.argsort(certainties)]
        print(
            f"Of {FRESH_LARVAE} new ones, {sum(right)} are right in every part. The least certain "
            f"fifth holds {wrong[: FRESH_LARVAE // 5].sum()} of the {wrong.sum()} others"
        )

        paths = [Path(scratch, f"large{at}.tif") for at in range(TIMED_PHOTOS)]
        for path, pixels in zip(paths, hatched, strict=False):
            Image.fromarray(pixels).resize(CAMERA_PX).save(path)
        with timed("Reading and calling a hatched larva, 2575 × 1932 TIFF", TIMED_PHOTOS):
            for path in paths:
                model.call_photo(path, path.name)


def luck(trials: int = 600) -> None:
    """Features that know the animal or the day, and labels that have nothing to do with them."""
    rng, vocabulary = np.random.default_rng(0), Vocabulary(classes=["a", "b"])
    for groups, each, by_day in ((40, 1, False), (10, 24, False), (6, 40, True)):
        passed = lucky = tried = 0
        for seed in range(trials):
            group = np.repeat(np.arange(groups), each)
            truth = rng.integers(2, size=groups)[group]
            features = rng.normal(size=(groups, 20))[group] + rng.normal(0, 0.3, (len(group), 20))
            examples = [
                Example(Answer(class_name="ab"[one]), **{"day" if by_day else "animal": str(at)})
                for one, at in zip(truth, group, strict=True)
            ]
            try:
                plan = make_plan(examples, vocabulary, "day" if by_day else None)
            except InputError:
                continue
            folds, calls = judging.deal(plan, np.arange(len(truth)), seed), np.zeros_like(truth)
            for fold in range(FOLDS):
                fitted = fit_logistic(features[folds != fold], truth[folds != fold], 2)
                calls[folds == fold] = fitted.scores(features[folds == fold]).argmax(axis=1)
            units = judging.independent_units(plan, truth)
            score = judging.judge(Classifier.PRETRAINED, ["a", "b"], truth, calls, units, 1)
            tried, passed = tried + 1, passed + (score.shortfall is None)
            lucky += score.accuracy > np.bincount(truth).max() / len(truth)
        kind = "days" if by_day else "animals"
        print(f"{groups} {kind} of {each}: of {tried}, {lucky} score above it and {passed} pass")


if __name__ == "__main__":
    {"real": real, "drawn": drawn, "luck": luck}[sys.argv[1]](*sys.argv[2:])

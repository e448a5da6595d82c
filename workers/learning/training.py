"""From labelled photos to a model and an honest account of it.

Each third of the groups is held back in turn. The paper's settings are chosen within the other two
thirds alone, so no held-back image has a say in the classifiers that call it. The best classifier
for each question is then fitted again on everything.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

from app.errors import InputError
from app.learning.plan import FOLDS, UNKNOWN, Example, Plan, make_plan
from app.learning.report import Classifier, Finding, Options, Report
from app.learning.vocabulary import Vocabulary
from app.wording import list_some, plural
from workers.learning import familiarity, forests, judging, subwindows
from workers.learning.backbone import Backbone, load_backbone
from workers.learning.cropping import Pixels, read_square
from workers.learning.forests import (
    MODES,
    SETTINGS,
    SIZE_RANGES,
    SUBWINDOWS,
    TREES,
    Forest,
    Setting,
)
from workers.learning.linear import Indices, Linear, Scores, fit_logistic
from workers.learning.model import Card, HeadCard, Model
from workers.learning.subwindows import Floats, Subwindows

SEARCH_SUBWINDOWS = 200
SEARCH_TREES = 5
MOST_THREADS = 4
MOST_SEARCH_IMAGES = 400
# The share of the work that is done when each stage starts and ends.
STAGES = {
    "Cropping the images": (0, 0.05),
    "Describing them with the pretrained network": (0.05, 0.2),
    "Choosing subwindow sizes and node tests": (0.2, 0.55),
    "Testing on held-back images": (0.55, 0.9),
    "Fitting the chosen classifiers": (0.9, 1),
}
CROPPING, DESCRIBING, SEARCHING, TESTING, FITTING = STAGES

Progress = Callable[[float, str], None]  # it may raise, to stop the training
Step = TypeVar("Step")


@dataclass(frozen=True)
class Photo:
    path: Path
    name: str
    example: Example


@dataclass(frozen=True)
class Trial:
    """One growing of trees."""

    at: int  # the question
    fold: int | None
    setting: Setting
    learned: Indices
    tested: Indices


Outcome = tuple[Trial, dict[Classifier, Forest], dict[Classifier, Scores]]


def train(
    photos: Sequence[Photo],
    vocabulary: Vocabulary,
    options: Options,
    backbone_folder: Path | None = None,
    progress: Progress = lambda share, stage: None,
) -> Model:
    make_plan([photo.example for photo in photos], vocabulary, options.split)  # to fail early
    photos = sorted(photos, key=lambda photo: photo.name)  # uploads arrive in any order
    examples, pyramids, measures, notes = _read(photos, options.crop, progress)
    try:
        plan = make_plan(examples, vocabulary, options.split)
    except InputError as error:
        raise InputError(" ".join([*notes, str(error)])) from error
    backbone = None
    if options.pretrained:
        progress(STAGES[DESCRIBING][0], "Fetching the pretrained network")
        try:
            backbone = load_backbone(backbone_folder)
        except InputError as error:
            notes.append(f"The pretrained classifier was not tried: {error}.")
    contest = Contest(plan, pyramids, backbone, options.seed, progress)
    findings = contest.findings(vocabulary)
    heads = contest.fit_winners(findings)
    report = Report(
        options=options,
        split=plan.split,
        images=len(examples),
        groups=len(set(plan.groups)),
        findings=findings,
        notes=plan.notes + notes,
    )
    cards = {
        at: HeadCard(
            sharpness=contest.sharpness(at, findings[at].chosen.classifier),
            sizes=head.sizes if isinstance(head, Forest) else None,
        )
        for at, head in heads.items()
    }
    familiar = familiarity.ranges_of(measures)
    card = Card(vocabulary=vocabulary, report=report, familiar=familiar, heads=cards)
    is_used = any(isinstance(head, Linear) for head in heads.values())
    return Model(card, heads, backbone if is_used else None)


def _steps(steps: Sequence[Step], stage: str, progress: Progress) -> Iterator[Step]:
    start, end = STAGES[stage]
    for done, step in enumerate(steps):
        progress(start + (end - start) * done / len(steps), stage)
        yield step


def _read(
    photos: Sequence[Photo], crop: bool, progress: Progress
) -> tuple[list[Example], Pixels, list[list[float]], list[str]]:
    pyramids = np.empty((len(photos), subwindows.PYRAMID_BYTES), np.uint8)
    examples: list[Example] = []
    seen: dict[int, Photo] = {}
    measures, problems = [], []
    for photo in _steps(photos, CROPPING, progress):
        try:
            square = read_square(photo.path, photo.name, crop)
        except InputError as error:
            problems.append(str(error))
            continue
        # A copy in another format would be tested on its twin.
        if (twin := seen.setdefault(hash(square.pixels.tobytes()), photo)) is not photo:
            problems.append(f"{photo.name}: it is the same picture as {twin.name}")
            continue
        pyramids[len(examples)] = subwindows.pyramid(square.pixels)
        examples.append(photo.example)
        measures.append(familiarity.measure(square))
    notes = [f"Left out {plural(len(problems), 'image')}: {list_some(problems, 3)}."]
    return examples, pyramids[: len(examples)], measures, notes if problems else []


class Contest:
    """Every classifier's held-back scores, on every question."""

    def __init__(
        self, plan: Plan, pyramids: Pixels, backbone: Backbone | None, seed: int, progress: Progress
    ) -> None:
        self.plan, self.pyramids, self.seed, self.progress = plan, pyramids, seed, progress
        self.rng = np.random.default_rng(seed)
        self.truths = [np.array(question.truth) for question in plan.questions]
        self.everything = np.arange(len(pyramids))
        self.folds = judging.deal(plan, self.everything, seed)
        self.scores: list[dict[Classifier, Scores]] = [{} for _ in plan.questions]
        self.features: Floats = np.empty(0, np.float32)
        if backbone:
            images = _steps(list(subwindows.full_size(pyramids)), DESCRIBING, progress)
            self.features = np.array([backbone.describe(image) for image in images])
            self._test_pretrained()
        self.merits = self._search()
        self._test_forests()

    def _known(self, at: int, images: Indices) -> Indices:
        return np.extract(self.truths[at][images] != UNKNOWN, images)

    def _turns(self) -> Iterator[tuple[int, int, Indices, Indices]]:
        """Each question and fold, with the images to learn from and those held back."""
        for at, fold in product(range(len(self.truths)), range(FOLDS)):
            learned = self._known(at, np.flatnonzero(self.folds != fold))
            if len(learned):
                yield at, fold, learned, np.flatnonzero(self.folds == fold)

    def _record(self, at: int, classifier: Classifier, images: Indices, scores: Scores) -> None:
        blank = np.zeros((len(self.folds), scores.shape[1]))
        self.scores[at].setdefault(classifier, blank)[images] = scores

    def _linear(self, at: int, images: Indices) -> Linear:
        answers = len(self.plan.questions[at].answers)
        return fit_logistic(self.features[images], self.truths[at][images], answers)

    def _grow(self, trials: list[Trial], stage: str) -> Iterator[Outcome]:
        """By size range, so that only one range's subwindows are in memory, and on every core."""
        is_search = stage == SEARCHING
        count, trees = (SEARCH_SUBWINDOWS, SEARCH_TREES) if is_search else (SUBWINDOWS, TREES)

        def run(windows: Subwindows, trial: Trial, rng: np.random.Generator) -> Outcome:
            truth, answers = self.truths[trial.at], len(self.plan.questions[trial.at].answers)
            fitted = forests.fit(windows, trial.learned, truth, answers, trial.setting, rng, trees)
            scores = {mode: one.scores(windows, trial.tested) for mode, one in fitted.items()}
            return trial, fitted, scores

        steps = _steps(trials, stage, self.progress)
        pool = ThreadPoolExecutor(min(torch.get_num_threads(), MOST_THREADS))
        try:
            for sizes in SIZE_RANGES:
                if some := [trial for trial in trials if trial.setting.sizes == sizes]:
                    run_one = partial(run, subwindows.cut(self.pyramids, sizes, count))
                    for outcome in pool.map(run_one, some, self.rng.spawn(len(some))):
                        next(steps)
                        yield outcome
        finally:
            pool.shutdown(cancel_futures=True)

    def _test_pretrained(self) -> None:
        for at, _, learned, held_back in self._turns():
            scores = self._linear(at, learned).scores(self.features[held_back])
            self._record(at, Classifier.PRETRAINED, held_back, scores)

    def _search(self) -> Scores:
        """By question, fold and setting: the better mode's score in the fold's learning part."""
        trials = []
        for fold in range(FOLDS):
            images = self.rng.permutation(np.flatnonzero(self.folds != fold))[:MOST_SEARCH_IMAGES]
            is_tested = judging.deal(self.plan, images, self.seed + fold) == 0
            for at in range(len(self.truths)):
                learned, tested = (self._known(at, images[way]) for way in (~is_tested, is_tested))
                if len(learned) and len(tested):
                    trials += [Trial(at, fold, one, learned, tested) for one in SETTINGS]
        merits = np.zeros((len(self.truths), FOLDS, len(SETTINGS)))
        for trial, _, scores in self._grow(trials, SEARCHING):
            truth = self.truths[trial.at][trial.tested]
            merits[trial.at, trial.fold, SETTINGS.index(trial.setting)] = max(
                judging.balanced_accuracy(truth, one.argmax(axis=1)) for one in scores.values()
            )
        return merits

    def _test_forests(self) -> None:
        trials = [
            Trial(at, fold, SETTINGS[self.merits[at, fold].argmax()], learned, held_back)
            for at, fold, learned, held_back in self._turns()
        ]
        for trial, _, scores in self._grow(trials, TESTING):
            for mode in MODES:
                self._record(trial.at, mode, trial.tested, scores[mode])

    def _best_setting(self, at: int) -> Setting:
        return SETTINGS[int(self.merits[at].mean(axis=0).argmax())]

    def _calls(self, at: int, classifier: Classifier) -> Indices:
        return np.asarray(self.scores[at][classifier].argmax(axis=1))

    def _finding(self, at: int) -> Finding:
        question, known = self.plan.questions[at], self._known(at, self.everything)
        truth = self.truths[at][known]
        units = judging.independent_units(self.plan, self.truths[at])[known]
        scores = []
        for classifier in self.scores[at]:
            calls, rivals = self._calls(at, classifier)[known], len(self.scores[at])
            scores.append(judging.judge(classifier, question.answers, truth, calls, units, rivals))
            if classifier in MODES:
                scores[-1].setting = str(self._best_setting(at))
        scores.sort(key=lambda score: (score.shortfall is not None, -score.balanced_accuracy))
        counts = np.bincount(truth)
        return Finding(
            phenotype=question.phenotype,
            answers=question.answers,
            baseline_answer=question.answers[counts.argmax()],
            baseline_accuracy=counts.max() / len(truth),
            scores=scores,
        )

    def findings(self, vocabulary: Vocabulary) -> list[Finding]:
        findings = [self._finding(at) for at in range(len(self.truths))]
        has_phenotypes = np.array(findings[0].answers) == vocabulary.phenotypes_of
        passed_on = has_phenotypes[self._calls(0, findings[0].chosen.classifier)]
        for at, finding in enumerate(findings[1:], 1):
            # The paper's two-tier figure: an image of another class lacks every phenotype.
            truth = np.where(has_phenotypes[self.truths[0]], self.truths[at], 0)
            calls = self._calls(at, finding.chosen.classifier) * passed_on
            known = truth != UNKNOWN
            finding.through_both_tiers = judging.balanced_accuracy(truth[known], calls[known])
        return findings

    def fit_winners(self, findings: list[Finding]) -> dict[int, Forest | Linear]:
        """None at all where the classes cannot be told apart."""
        heads: dict[int, Forest | Linear] = {}
        trials = []
        for at, finding in enumerate(findings):
            classifier, images = finding.chosen.classifier, self._known(at, self.everything)
            if finding.chosen.shortfall or findings[0].chosen.shortfall:
                continue
            if classifier in MODES:
                trials.append(Trial(at, None, self._best_setting(at), images, images[:0]))
            else:
                heads[at] = self._linear(at, images)
        for trial, fitted, _ in self._grow(trials, FITTING):
            heads[trial.at] = fitted[findings[trial.at].chosen.classifier]
        return dict(sorted(heads.items()))

    def sharpness(self, at: int, classifier: Classifier) -> float:
        known = self._known(at, self.everything)
        return judging.sharpness(self.scores[at][classifier][known], self.truths[at][known])

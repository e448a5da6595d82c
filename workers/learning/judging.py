"""Splitting images into thirds, and judging a classifier by its calls on the held-back third."""

import warnings

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from scipy.stats import beta
from sklearn.model_selection import StratifiedGroupKFold

from app.learning.plan import FOLDS, Plan
from app.learning.report import Classifier, Recall, Score
from workers.learning.linear import NEVER, Indices, Scores

TAIL = 0.025
DRAWS = 20_000
# The thirds learn from each other's images, so a chance pattern is counted more than once. With no
# skill, the score varies about this many times as much as one from independent images would.
SHARED_LEARNING = 1.5


def deal(plan: Plan, images: Indices, seed: int) -> Indices:
    """The third that each of `images` falls in: groups whole, and rare answers spread evenly."""
    groups = np.unique(np.array(plan.groups)[images], return_inverse=True)[1]
    kinds, rarity = np.zeros(len(images), int), np.full(len(images), np.inf)
    for number, question in enumerate(plan.questions):
        truth = np.array(question.truth)[images]
        for answer in range(len(question.answers)):
            rarer = (truth == answer) & (rarity > (count := np.count_nonzero(truth == answer)))
            kinds[rarer], rarity[rarer] = answer * len(plan.questions) + number, count
    if groups.max() < FOLDS or np.bincount(kinds).max() < FOLDS:
        return (groups + seed) % min(FOLDS, groups.max() + 1)
    folds = np.empty(len(images), np.intp)
    dealer = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of rare kinds
        for fold, (_, held_back) in enumerate(dealer.split(images, kinds, groups)):
            folds[held_back] = fold
    return folds


def independent_units(plan: Plan, truth: Indices) -> Indices:
    """An animal's images count as one. So do a day's where they all have the same answer.

    A classifier could then be right about all of them by knowing nothing but that day's light.
    """
    groups, animals = np.array(plan.groups), np.array(plan.animals)
    pairs = np.unique(np.column_stack([groups, truth])[truth >= 0], axis=0)
    is_mixed = np.bincount(pairs[:, 0], minlength=groups.max() + 1)[groups] > 1
    return np.where(is_mixed, animals, animals.max() + 1 + groups)


def balanced_accuracy(truth: Indices, calls: Indices) -> float:
    return float(np.mean([np.mean(calls[truth == one] == one) for one in np.unique(truth)]))


def judge(
    classifier: Classifier,
    answers: list[str],
    truth: Indices,
    calls: Indices,
    units: Indices,
    rivals: int,
) -> Score:
    """Recalls have Clopper-Pearson intervals, on Kish's effective number of units.

    The balanced accuracy's is drawn from such beta distributions. Its tails are divided among
    the `rivals`, so that it holds for whichever of them is chosen.
    """
    confusion = np.zeros((len(answers), len(answers)), int)
    np.add.at(confusion, (truth, calls), 1)
    images = confusion.sum(axis=1)
    recall = confusion.diagonal() / images
    sizes = (np.bincount(units[truth == answer]) for answer in range(len(answers)))
    worth = np.array([size.sum() ** 2 / (size @ size) for size in sizes])
    hits, misses = np.maximum([recall * worth, (1 - recall) * worth], 1e-9)
    bounds = beta.ppf(TAIL, hits, misses + 1), beta.isf(TAIL, hits + 1, misses)
    rows = zip(answers, images, worth, recall, *bounds, strict=True)
    hits, misses = hits / SHARED_LEARNING, misses / SHARED_LEARNING
    rng, shape, tail = np.random.default_rng(0), (DRAWS, len(answers)), TAIL / rivals
    lower = np.quantile(rng.beta(hits, misses + 1, shape).mean(axis=1), tail)
    upper = np.quantile(rng.beta(hits + 1, misses, shape).mean(axis=1), 1 - tail)
    return Score(
        classifier=classifier,
        balanced_accuracy=recall.mean(),
        lower=lower,
        upper=upper,
        accuracy=confusion.trace() / len(truth),
        recalls=[Recall(**dict(zip(Recall.model_fields, row, strict=True))) for row in rows],
        confusion=confusion.tolist(),
        shortfall=_shortfall(answers, confusion, float(lower)),
    )


def _shortfall(answers: list[str], confusion: Indices, lower: float) -> str | None:
    images, right = confusion.sum(axis=1), confusion.diagonal()
    if lower <= 1 / len(answers):
        return "its lead over guessing, if any, could be luck"
    if right.sum() <= images.max():
        return f'it is right no more often than always answering "{answers[images.argmax()]}"'
    worst = (right / images).argmin()
    if right[worst] * len(answers) <= images[worst]:
        return f'it gets only {right[worst]} of the {images[worst]} "{answers[worst]}" images right'
    return None


def sharpness(scores: Scores, truth: Indices) -> float:
    """The factor that makes a softmax of held-back scores as sure as it turned out to be right.

    Platt's softened targets keep it finite where every call was right.
    """
    usable = (scores > NEVER / 2).all(axis=1)  # not from a fold that lacked one of the answers
    if usable.any():
        scores, truth = scores[usable], truth[usable]
    doubt = 1 / (len(truth) + 2)
    targets = np.where(np.eye(scores.shape[1])[truth], 1 - doubt, doubt / (scores.shape[1] - 1))

    def loss(log_factor: float) -> float:
        return -float((targets * log_softmax(scores * np.exp(log_factor), axis=1)).sum())

    return float(np.exp(minimize_scalar(loss, bounds=(-6, 6), method="bounded").x))

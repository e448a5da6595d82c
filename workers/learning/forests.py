"""The paper's classifier for one question, in its direct and its bag-of-leaves mode."""

from dataclasses import dataclass

import numpy as np

from app.learning.report import Classifier
from workers.learning import trees
from workers.learning.linear import Indices, Scores, fit_svm
from workers.learning.subwindows import Floats, SizeRange, Subwindows
from workers.learning.trees import NodeTest, Trees

SUBWINDOWS = 1000
TREES = 10
MODES = (Classifier.DIRECT, Classifier.BAGS)
# Every range that won for some phenotype in the paper.
SIZE_RANGES = ((10, 75), (25, 75), (0, 90), (10, 90), (25, 90), (50, 90), (0, 100))
SHARE_DRAWN = 0.1  # of the subwindows for each of the ten trees
MOST_DRAWN = 20_000
FEWEST_TO_SPLIT = 10


@dataclass(frozen=True)
class Setting:
    sizes: SizeRange
    test: NodeTest

    def __str__(self) -> str:
        return f"subwindows of {self.sizes[0]}–{self.sizes[1]}% of the image, {self.test} tests"


SETTINGS = [Setting(sizes, test) for sizes in SIZE_RANGES for test in NodeTest]


@dataclass(frozen=True)
class Forest:
    """Either mode scores an image by the mean of a value for each leaf that it reaches.

    That is the leaf's class shares in the direct mode, and its SVM weights in the other.
    """

    sizes: SizeRange
    trees: Trees
    values: Floats  # node, answer
    bias: Floats

    def scores(self, windows: Subwindows, images: Indices) -> Scores:
        reached = (trees.leaves(self.trees, windows, image) for image in images)
        means = [np.ones(len(nodes)) @ self.values[nodes] / len(nodes) for nodes in reached]
        return np.reshape(means, (len(images), len(self.bias))) + self.bias


def fit(
    windows: Subwindows,
    images: Indices,
    truth: Indices,
    answers: int,
    setting: Setting,
    rng: np.random.Generator,
    tree_count: int = TREES,
) -> dict[Classifier, Forest]:
    """Both modes, from one growing of the trees."""
    members = [images[truth[images] == answer] for answer in range(answers)]
    drawn = min(round(SHARE_DRAWN * windows.places.shape[1] * len(images)), MOST_DRAWN)
    whole, counts = trees.grow(windows, members, setting.test, drawn, tree_count, rng)
    shares = counts / counts.sum(axis=1, keepdims=True)
    # The paper splits no node of under 1,000 for bags, which is one image's worth. So is this.
    short = trees.pruned(whole, counts, max(FEWEST_TO_SPLIT, drawn // len(images)))
    reached = (trees.leaves(short, windows, image) for image in images)
    bags = (np.bincount(nodes, minlength=len(short.children)) for nodes in reached)
    return {
        Classifier.DIRECT: Forest(setting.sizes, whole, shares, np.zeros(answers, np.float32)),
        Classifier.BAGS: Forest(setting.sizes, short, *fit_svm(bags, truth[images], answers)),
    }

"""The paper's classifier for one question, in its direct and its bag-of-leaves mode."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.learning.report import Classifier
from workers.learning import trees
from workers.learning.linear import Indices, Scores, fit_svm
from workers.learning.subwindows import Floats, SizeRange, Subwindows
from workers.learning.trees import NodeTest, Trees

SUBWINDOWS = 1000
MODES = (Classifier.DIRECT, Classifier.BAGS)
# Every range that won for some phenotype in the paper.
SIZE_RANGES = ((10, 75), (25, 75), (0, 90), (10, 90), (25, 90), (50, 90), (0, 100))
SHARE_DRAWN = 0.1  # of the subwindows for each of the ten trees
MOST_DRAWN = 30_000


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
    truth: NDArray[np.intp],
    answers: int,
    mode: Classifier,
    setting: Setting,
    rng: np.random.Generator,
) -> Forest:
    members = [images[truth[images] == answer] for answer in range(answers)]
    drawn = min(round(SHARE_DRAWN * windows.places.shape[1] * len(images)), MOST_DRAWN)
    # The paper's 1,000 for bags of leaves is one image's worth, and so is this.
    fewest_to_split = 2 if mode is Classifier.DIRECT else max(10, drawn // len(images))
    grown, counts = trees.grow(windows, members, setting.test, drawn, fewest_to_split, rng)
    if mode is Classifier.DIRECT:
        shares = counts / counts.sum(axis=1, keepdims=True)
        return Forest(setting.sizes, grown, shares, np.zeros(answers, np.float32))
    bags = (
        np.bincount(trees.leaves(grown, windows, image), minlength=len(counts)) for image in images
    )
    return Forest(setting.sizes, grown, *fit_svm(bags, truth[images], answers))

"""The linear classifiers that end two of the methods, as plain weights."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workers.learning.subwindows import Floats

SVM_C = 10  # for bags scaled to unit length
LOGISTIC_C = 0.1  # for features of unit variance
NEVER = -1e3  # the score of an answer of which there was no example

Indices = NDArray[np.intp]
Scores = NDArray[np.float64]  # image, answer: the highest is the call


@dataclass(frozen=True)
class Linear:
    weights: Floats  # feature, answer
    bias: Floats

    def scores(self, features: Floats) -> Scores:
        return np.asarray(features @ self.weights + self.bias, np.float64)


def fit_logistic(features: Floats, truth: Indices, answers: int) -> Linear:
    from sklearn.linear_model import (
        LogisticRegression,
    )  # slow to import, and only training needs it

    mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-3
    model = LogisticRegression(C=LOGISTIC_C, class_weight="balanced", max_iter=1000)
    weights, bias = _fit(model, (features - mean) / spread, truth, answers)
    weights /= spread[:, None]
    return Linear(weights, bias - mean @ weights)


def fit_svm(bags: Iterable[Indices], truth: Indices, answers: int) -> tuple[Floats, Floats]:
    """From counts of subwindows in leaves, the weights for their frequencies, and the bias."""
    from scipy.sparse import csr_array
    from sklearn.svm import LinearSVC

    leaves, shares, starts = [], [], [0]
    for bag in bags:
        leaves.append(np.flatnonzero(bag).astype(np.int32))
        shares.append(bag[leaves[-1]] / bag.sum())
        starts.append(starts[-1] + len(leaves[-1]))
    values = np.concatenate(shares)
    scale = np.sqrt(len(truth) / (values @ values))
    parts = values * scale, np.concatenate(leaves), np.array(starts, np.int32)
    model = LinearSVC(C=SVM_C, class_weight="balanced", dual=False, tol=1e-3)
    weights, bias = _fit(model, csr_array(parts, (len(truth), len(bag))), truth, answers)
    return weights * np.float32(scale), bias


def _fit(model: Any, features: Any, truth: Indices, answers: int) -> tuple[Floats, Floats]:
    """A column for every answer, though scikit-learn gives one for two and none for the unseen."""
    weights = np.zeros((features.shape[1], answers), np.float32)
    bias = np.full(answers, NEVER, np.float32)
    seen = np.unique(truth)
    bias[seen] = 0
    if len(seen) > 1:
        model.fit(features, truth)
        fitted = seen[-len(model.coef_) :]
        weights[:, fitted], bias[fitted] = model.coef_.T, model.intercept_
    return weights, bias

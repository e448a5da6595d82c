"""Extremely randomised trees over subwindows, with the paper's two kinds of node test.

scikit-learn's trees need each subwindow as a row of floats: 6 GB for 500 images, and several
times that for the differences. These read pixels in place.
"""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from workers.learning.cropping import Pixels
from workers.learning.subwindows import WINDOW_PX, Floats, Ints, Subwindows

TESTS_TRIED = 28  # at each node: the paper's K
MOST_SCORED = 256  # of a node's subwindows, in choosing its test
TESTS_IN_STOCK = 2**16
MOST_TREES = 1000
LEAF = 0  # in place of a child, since node 0 is a root
ALONE = 255  # in place of a neighbour
NEIGHBOURS = np.array([(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x])


class NodeTest(StrEnum):
    PIXEL = "single pixel"  # the paper's SIMPLETHRES
    NEIGHBOUR = "neighbour difference"  # DIFFNEIGHBOR


class Trees(NamedTuple):
    """A row for each node. A subwindow goes to the child, or past the threshold to the next."""

    roots: Ints
    children: Ints
    tests: Pixels  # channel, y, x, and y and x of the neighbour or ALONE
    thresholds: Floats


def _stock_of_tests(kind: NodeTest) -> Pixels:
    rng = np.random.default_rng(0)
    pixel = rng.integers(0, WINDOW_PX, (TESTS_IN_STOCK, 2))
    other = pixel + rng.choice(NEIGHBOURS, TESTS_IN_STOCK)
    tests = np.column_stack([rng.integers(0, 3, TESTS_IN_STOCK), pixel, other]).astype(np.uint8)
    if kind is NodeTest.PIXEL:
        tests[:, 3:] = ALONE
        return tests
    return tests[(tests < WINDOW_PX).all(axis=1)]


STOCKS = {kind: _stock_of_tests(kind) for kind in NodeTest}


def grow(
    windows: Subwindows,
    members: list[NDArray[np.intp]],
    kind: NodeTest,
    drawn: int,
    count: int,
    rng: np.random.Generator,
) -> tuple[Trees, Floats]:
    """Return `count` full trees, and how many subwindows of each class reached each node.

    `members` has the images of each class. Every tree draws its own subwindows, equally from each.
    """
    present = [at for at, images in enumerate(members) if len(images)]
    most_nodes = 2 * drawn
    children = np.zeros(count * most_nodes, np.int32)
    tests = np.zeros((len(children), 5), np.uint8)
    thresholds = np.zeros(len(children), np.float32)
    counts = np.zeros((len(children), len(members)), np.float32)
    spans, sides = np.empty((len(children), 3), np.int64), np.empty((2, len(members)), np.int64)
    roots, used = [], 0
    for _ in range(count):
        labels = rng.permutation(np.resize(present, drawn)).astype(np.uint8)
        images = np.empty(drawn, np.intp)
        for at in present:
            images[labels == at] = rng.choice(members[at], np.count_nonzero(labels == at))
        picks = images, rng.integers(windows.places.shape[1], size=drawn)
        # Where each starts among all the pyramids, so that the tree needs no image numbers.
        places = windows.places[picks].astype(np.int64)
        places[:, 0] += images * windows.pyramids.shape[1]
        roots.append(used)
        stock = np.roll(STOCKS[kind], rng.integers(TESTS_IN_STOCK), axis=0)
        used = _grow_tree(
            *(windows.pyramids.ravel(), places, windows.tones[picks], labels),
            *(stock, rng.random(len(stock), np.float32)),
            *(np.arange(drawn, dtype=np.int32), spans, np.empty(drawn, np.float32), sides),
            *(used, children, tests, thresholds, counts),
        )
    nodes = children[:used].copy(), tests[:used].copy(), thresholds[:used].copy()
    return Trees(np.array(roots, np.int32), *nodes), counts[:used].copy()


def pruned(trees: Trees, counts: Floats, fewest_to_split: int) -> Trees:
    """As they would have grown, had smaller nodes been left whole."""
    children = np.where(counts.sum(axis=1) >= fewest_to_split, trees.children, LEAF)
    is_kept = np.zeros(len(children), bool)
    firsts = children[children != LEAF]
    is_kept[np.concatenate([trees.roots, firsts, firsts + 1])] = True
    numbers = np.cumsum(is_kept, dtype=np.int32) - 1
    return Trees(
        numbers[trees.roots],
        numbers[children[is_kept]],
        trees.tests[is_kept],
        trees.thresholds[is_kept],
    )


def leaves(trees: Trees, windows: Subwindows, image: int) -> Ints:
    """The node at which each of the image's subwindows ends, in each tree."""
    ends = np.repeat(trees.roots, windows.places.shape[1]).reshape(len(trees.roots), -1)
    _descend(*(part[image] for part in windows), *trees[1:], ends, np.empty_like(ends[0]))
    return ends.ravel()


def is_sound(trees: Trees) -> bool:
    """The compiled loops check no bounds, so trees from a file are checked before they run."""
    roots, children, tests, thresholds = trees
    nodes = len(children)
    if [(part.dtype.name, part.shape) for part in trees] != [
        *(("int32", (len(roots),)), ("int32", (nodes,))),
        *(("uint8", (nodes, 5)), ("float32", (nodes,))),
    ]:
        return False
    leads_on = (children > np.arange(nodes)) & (children < nodes - 1)
    return bool(
        0 < len(roots) <= MOST_TREES
        and ((roots >= 0) & (roots < nodes)).all()
        and (leads_on | (children == LEAF)).all()
        and (tests[:, :3] < [3, WINDOW_PX, WINDOW_PX]).all()
        and ((tests[:, 3:] < WINDOW_PX).all(axis=1) | (tests[:, 3] == ALONE)).all()
        and np.isfinite(thresholds).all()
    )


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Without the GIL, so that a job's heartbeat goes on."""
    return njit(nogil=True, error_model="numpy")(function)


# In the loops below, unsigned indices spare Numba its test for counting from the end, and the
# helper takes numbers alone, since passing it an array would count references at every pixel.


@_compiled
def _byte(start: int, row_bytes: int, side: int, y: int, x: int) -> np.uint64:
    """Where a subwindow's pixel is. The shift divides by WINDOW_PX."""
    return np.uint64(start + (y * side >> 5) * row_bytes + (x * side >> 5) * 3)


@_compiled
def _descend(
    image: Pixels,
    places: Ints,
    tones: Floats,
    children: Ints,
    tests: Pixels,
    thresholds: Floats,
    ends: Ints,
    moving: Ints,
) -> None:
    """All subwindows a step at a time, so that the processor need not wait on any one."""
    for tree in range(len(ends)):
        still = len(moving) if children[ends[tree, 0]] != LEAF else 0
        for turn in range(still):
            moving[turn] = turn
        while still:
            were, still = still, 0
            for turn in range(were):
                at = np.uint32(moving[turn])
                node = np.uint32(ends[tree, at])
                channel, y, x = tests[node, 0], tests[node, 1], tests[node, 2]
                start, row_bytes, side = places[at, 0] + channel, places[at, 1], places[at, 2]
                less = tones[at, channel]
                if tests[node, 3] != ALONE:
                    other = _byte(start, row_bytes, side, tests[node, 3], tests[node, 4])
                    less = np.float32(image[other])
                level = np.float32(image[_byte(start, row_bytes, side, y, x)])
                is_past = (level - less) * tones[at, 3 + channel] > thresholds[node]
                node = np.uint32(children[node] + is_past)
                ends[tree, at] = node
                moving[np.uint32(still)] = at
                still += children[node] != LEAF


@_compiled
def _read(
    pixels: Pixels, places: Ints, tones: Floats, which: Ints, test: Pixels, values: Floats
) -> tuple[np.float32, np.float32]:
    """Fill `values` with what the test reads in some subwindows, and return their range."""
    channel, y, x, other_y, other_x = test[0], test[1], test[2], test[3], test[4]
    low, high = np.float32(np.inf), np.float32(-np.inf)
    for turn in range(len(which)):
        at = np.uint32(which[turn])
        start, row_bytes, side = places[at, 0] + channel, places[at, 1], places[at, 2]
        less = tones[at, channel]
        if other_y != ALONE:
            less = np.float32(pixels[_byte(start, row_bytes, side, other_y, other_x)])
        level = np.float32(pixels[_byte(start, row_bytes, side, y, x)])
        values[turn] = value = (level - less) * tones[at, 3 + channel]
        low, high = min(low, value), max(high, value)
    return low, high


@_compiled
def _grow_tree(
    pixels: Pixels,
    places: Ints,
    tones: Floats,
    labels: Pixels,
    stock: Pixels,
    chances: Floats,
    order: Ints,
    spans: Ints,
    values: Floats,
    sides: Ints,
    root: int,
    children: Ints,
    tests: Pixels,
    thresholds: Floats,
    counts: Floats,
) -> int:
    """Fill the rows from `root` on, and return the first that is left free.

    Each trial takes the next test in `stock`, with a threshold `chances` of the way up its range.
    `spans` has each node's stretch of `order`, and the node to grow once its branch is done: going
    depth first keeps a branch's pixels in the cache.
    """
    node, free, trial = root, root + 1, 0
    spans[root, 0], spans[root, 1], spans[root, 2] = 0, len(order), -1
    while node >= 0:
        first, end = spans[node, 0], spans[node, 1]
        for at in order[first:end]:
            counts[node, labels[at]] += 1
        is_mixed = counts[node, labels[order[first]]] < end - first
        scored = order[first : min(end, first + MOST_SCORED)]
        best, best_trial = 0.0, -1
        for _ in range(TESTS_TRIED if is_mixed else 0):
            trial = trial + 1 if trial + 1 < len(stock) else 0
            low, high = _read(pixels, places, tones, scored, stock[trial], values)
            threshold = low + (high - low) * chances[trial]
            if threshold >= high:
                continue
            purity = _purity(labels, scored, values, threshold, sides)
            if purity > best:
                best, best_trial, thresholds[node] = purity, trial, threshold
        if best_trial >= 0:
            _read(pixels, places, tones, order[first:end], stock[best_trial], values)
            middle = first
            for turn in range(first, end):
                order[turn], order[middle] = order[middle], order[turn]
                middle += values[turn - first] <= thresholds[node]
            for part in range(5):
                tests[node, part] = stock[best_trial, part]
            children[node] = free
            spans[free, 0], spans[free, 1], spans[free, 2] = first, middle, free + 1
            spans[free + 1, 0], spans[free + 1, 1], spans[free + 1, 2] = middle, end, spans[node, 2]
            node, free = free, free + 2
        else:
            node = spans[node, 2]
    return free


@_compiled
def _purity(labels: Pixels, which: Ints, values: Floats, threshold: float, sides: Ints) -> float:
    """The more of it, the less Gini impurity a split leaves."""
    for label in range(sides.shape[1]):
        sides[0, label] = sides[1, label] = 0
    for turn in range(len(which)):
        sides[np.uint8(values[turn] > threshold), labels[np.uint32(which[turn])]] += 1
    purity = 0.0
    for side in range(2):
        total = squares = 0
        for label in range(sides.shape[1]):
            total += sides[side, label]
            squares += sides[side, label] * sides[side, label]
        purity += squares / total
    return purity

"""Lay one photo of a plate over another, at any angle, by the pattern that its specks make.

Specks on the agar, on the lid and on the lens each move in their own way, so there can be several
answers. Maps are 3 × 3 matrices on the photos' pixels.
"""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from workers.counting import wall
from workers.counting.contrast import Points
from workers.counting.sighting import Sighting

Complexes = NDArray[np.complex128]

NEIGHBOURS = 6
BOLD, BOLDEST = 10, 30  # a bold speck's depth in grain, and how many make a dirty plate
PATTERN_SIZES = (
    12,
    BOLDEST,
    220,
)  # the boldest specks recur most often; the faint ones are on the agar
TOLERANCE_PX = 2.5  # of the view
MOST_LAYERS = 3
LEAST_MATCHES = 7
LARGEST_RESIZE = 2.2


def moved(move: Points, points: Points) -> Points:
    return np.asarray(points @ move[:2, :2].T + move[:2, 2])


def register(one: Sighting, other: Sighting) -> list[Points]:
    """The maps from `one` to `other`, best supported first. Empty if the photos do not match."""
    layers = _by_specks(one, other)
    spotless = all((photo.landmarks[:, 2] > BOLD).sum() < BOLDEST for photo in (one, other))
    return _by_wall(one, other) if spotless and not layers else layers


def _by_specks(one: Sighting, other: Sighting) -> list[Points]:
    specks = one.landmarks[:, :2]
    source, target = one.view.from_photo(specks), other.view.from_photo(other.landmarks[:, :2])
    if min(len(source), len(target)) < LEAST_MATCHES:
        return []
    tree, bold_tree = KDTree(target), KDTree(target[: 2 * BOLDEST])
    layers: list[Points] = []
    free = np.ones(len(source), bool)
    for guess in _guesses(source, target):
        for some, partners in ((len(source), tree), (BOLDEST, bold_tree)):
            tried = np.flatnonzero(free[:some])
            move, met = _refine(guess, source[tried], partners)
            if met.sum() >= _beyond_luck(len(tried), partners) and len(layers) < MOST_LAYERS:
                layers.append(_in_photos(move, one, other))
                free &= tree.query(moved(move, source))[0] > 1.5 * TOLERANCE_PX
                break
    # Dust on the lens is the same for every plate, so alone it proves little.
    shifts = [np.abs(moved(layer, specks) - specks).mean() * one.view.zoom for layer in layers]
    explained = max((~free[:BOLDEST]).mean(), (~free).mean())
    return layers if explained >= (0.12 if max(shifts, default=0) > 0.5 else 0.45) else []


def _beyond_luck(tried: int, partners: KDTree) -> float:
    """More matches than specks lying this close together could give by chance."""
    spacing = np.median(partners.query(partners.data, 2)[0][:, 1])
    luck = tried * np.log(2) * (TOLERANCE_PX / (spacing + 1e-6)) ** 2
    return float(LEAST_MATCHES + luck + 4 * luck**0.5)


def _by_wall(one: Sighting, other: Sighting) -> list[Points]:
    angle = wall.turn_between(one.wall, other.wall)
    if angle is None:
        return []
    factor = other.floor[2] / one.floor[2] * np.exp(1j * angle)
    return [_turned(factor, complex(*one.floor[:2]), complex(*other.floor[:2]))]


def _turned(factor: complex, start: complex, end: complex) -> Points:
    """The map that turns and resizes by `factor`, and takes `start` to `end`."""
    shift = end - factor * start
    rows = [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]]
    return np.array([*rows, [0, 0, 1]])


def _in_photos(move: Points, one: Sighting, other: Sighting) -> Points:
    corners = np.array([[0.0, 0], [1000, 0], [0, 1000]])
    return _fit(corners, other.view.to_photo(moved(move, one.view.from_photo(corners))))


def _triangles(points: Points) -> tuple[Complexes, Points]:
    """Small triangles of specks, and each one's shape, which turning and resizing leave alone."""
    corners = []
    for size in PATTERN_SIZES:
        some = points[:size]
        near = KDTree(some).query(some, min(NEIGHBOURS + 1, len(some)))[1]
        corners += [near[:, [0, i, j]] for i, j in combinations(range(1, near.shape[1]), 2)]
    indices = np.sort(np.concatenate(corners), 1)
    indices = indices[np.unique(indices @ (1 << 20, 1 << 10, 1), return_index=True)[1]]
    triangles = (points @ (1, 1j))[indices]
    facing = np.abs(np.roll(triangles, 1, 1) - np.roll(triangles, 2, 1))
    triangles = np.take_along_axis(triangles, np.argsort(facing, 1), 1)
    shapes = (triangles[:, 2] - triangles[:, 0]) / (triangles[:, 1] - triangles[:, 0] + 1e-9)
    return triangles, np.stack([shapes.real, shapes.imag], 1)


def _guesses(source: Points, target: Points) -> list[Points]:
    """Every two triangles of like shape vote for a map; the true maps get many votes."""
    (ours, our_shapes), (theirs, their_shapes) = _triangles(source), _triangles(target)
    gaps, alike = KDTree(their_shapes).query(our_shapes, 5, distance_upper_bound=0.03)
    paired = np.nonzero(np.isfinite(gaps))
    ours, theirs = ours[paired[0]], theirs[alike[paired]]
    turn = (theirs[:, 1] - theirs[:, 0]) / (ours[:, 1] - ours[:, 0] + 1e-9)
    sound = (abs(turn) < LARGEST_RESIZE) & (abs(turn) > 1 / LARGEST_RESIZE)
    ours, theirs, turn = ours[sound], theirs[sound], turn[sound]
    if not len(turn):
        return []
    middle, reach = source.mean(0) @ (1, 1j), source.std(0).max()
    landing = (theirs.mean(1) + turn * (middle - ours.mean(1))) / reach
    votes = np.stack([turn.real, turn.imag, landing.real, landing.imag], 1)
    agreeing = KDTree(votes).query_pairs(0.035, output_type="ndarray")
    guesses: list[Points] = []
    while len(agreeing) and len(guesses) < 8:
        best = np.bincount(agreeing.ravel()).argmax()
        voters = np.unique(agreeing[(agreeing == best).any(1)])
        start, end = ours[voters].ravel(), theirs[voters].ravel()
        spread = start - start.mean()
        factor = np.vdot(spread, end) / np.vdot(spread, spread)
        guesses.append(_turned(factor, start.mean(), end.mean()))
        agreeing = agreeing[~np.isin(agreeing, voters).any(1)]
    return guesses


def _refine(move: Points, source: Points, tree: KDTree) -> tuple[Points, NDArray[np.bool_]]:
    """Fit ever more tightly. The fit may stretch a little, as a tilted camera does."""
    for slack in (3, 2, 1, 1, 0.7):
        gaps, nearest = tree.query(moved(move, source))
        met = gaps < slack * TOLERANCE_PX
        if len(np.unique(nearest[met])) < LEAST_MATCHES - 1:
            return move, np.zeros(len(source), bool)
        move = _fit(source[met], tree.data[nearest[met]])
    longest, shortest = np.linalg.svd(move[:2, :2])[1]
    return move, (tree.query(moved(move, source))[0] < TOLERANCE_PX) & (longest < 1.15 * shortest)


def _fit(source: Points, target: Points) -> Points:
    solution = np.linalg.lstsq(np.column_stack([source, np.ones(len(source))]), target)[0]
    return np.vstack([solution.T, (0, 0, 1)])

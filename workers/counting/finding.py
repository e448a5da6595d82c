"""Find the worms in a photo, working out their size and whether they are dark or light."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from workers.counting.contrast import (
    WORM_PX,
    Floats,
    Pixels,
    Points,
    along,
    darkness,
    rescale,
)
from workers.counting.dish import Dish
from workers.counting.network import Finder
from workers.counting.tracing import POSSIBLE, read_cells

LIKELY, SURE = 0.5, 0.8  # the network's belief in a find
WORMS_ACROSS_DISH = 40  # a 1.2 mm adult on a 5 cm plate: only the first guess at scale
PALEST, PALE = 0.35, 0.8  # of the usual depth of shade in the photo's worms
LONGEST_SIDE_PX = 32_000  # OpenCV samples nothing wider
FITTED_PX = 36  # a worm's length in the view once its size is known; tangles need the room
LARGEST_ZOOM = 2.6
LARGEST_VIEW_PIXELS = 50e6
LARVA_SHARE = 0.5  # of an adult's length


@dataclass(frozen=True)
class View:
    """The part of a photo that holds the dish, resized so that worms are `WORM_PX` long."""

    left: int
    top: int
    zoom: float

    def to_photo(self, points: Points) -> Points:
        return (points + 0.5) / self.zoom - 0.5 + (self.left, self.top)

    def from_photo(self, points: Points) -> Points:
        return (points + 0.5 - (self.left, self.top)) * self.zoom - 0.5


@dataclass(frozen=True)
class Finds:
    view: View
    dark_field: bool
    darkness: Floats
    midlines: Points  # in the photo's pixels
    lengths_px: Points
    beliefs: Points

    @property
    def evidence(self) -> float:
        """About how many worms were found beyond doubt."""
        return float(np.clip((self.beliefs - 0.6) / 0.3, 0, 1).sum())

    @property
    def worm_length_px(self) -> float:
        if self.evidence < 1:
            return WORM_PX / self.view.zoom
        weights = self.beliefs**6 * self.lengths_px
        return float(np.quantile(self.lengths_px, 0.5, weights=weights, method="inverted_cdf"))

    def only(self, kept: Pixels) -> Self:
        return replace(
            self,
            midlines=self.midlines[kept],
            lengths_px=self.lengths_px[kept],
            beliefs=self.beliefs[kept],
        )


def find_worms(
    grey: Pixels, dish: Dish | None, worm_length_px: float | None, finder: Finder
) -> Finds:
    search = _Search(grey, dish, finder)
    across = 2 * dish.radius_px if dish else max(grey.shape)
    zoom = search.within_reach(
        FITTED_PX / worm_length_px if worm_length_px else WORM_PX * WORMS_ACROSS_DISH / across
    )
    picture = rescale(search.crop, zoom)
    dark = darkness(picture)

    def lit(dark_field: bool) -> Finds:
        first = search.read(picture, -dark if dark_field else dark, zoom, dark_field)
        return first if worm_length_px else search.coarser(picture, first)

    best = lit(search.seems_dark_field(picture, dark, zoom))
    # Every further guess is a further chance of a false find, so it must be well supported.
    if best.evidence < 1 and (other := lit(not best.dark_field)).evidence >= 3:
        best = other
    if not worm_length_px:
        best = search.refitted(best)
    return best.only(best.lengths_px > LARVA_SHARE * (worm_length_px or best.worm_length_px))


class _Search:
    def __init__(self, grey: Pixels, dish: Dish | None, finder: Finder) -> None:
        self.dish, self.finder = dish, finder
        self.left = self.top = 0
        bottom, right = grey.shape
        if dish:
            margin = 0.03 * dish.radius_px
            self.left, self.top = np.maximum(dish.outline.min(0) - margin, 0).astype(int).tolist()
            right, bottom = np.maximum(dish.outline.max(0) + margin + 1, 1).astype(int)
        self.crop = grey[self.top : bottom, self.left : right]

    def within_reach(self, zoom: float) -> float:
        largest = (LARGEST_VIEW_PIXELS / self.crop.size) ** 0.5
        return float(min(zoom, LARGEST_ZOOM, largest, LONGEST_SIDE_PX / max(self.crop.shape)))

    def seems_dark_field(self, picture: Floats, dark: Floats, zoom: float) -> bool:
        """Worms and dirt stand out the same way, and further than anything does the other way."""
        ground = cv2.medianBlur(cv2.medianBlur(picture[::8, ::8].copy(), 5), 5)
        slope = cv2.morphologyEx(ground, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
        level = slope < 3 * np.median(slope) + 0.1 * ground  # edges have light and dark fringes
        if self.dish:
            view = View(self.left, self.top, zoom / 8)
            inner = self.dish.centre + 0.85 * (self.dish.outline - self.dish.centre)
            floor = np.zeros(level.shape, np.uint8)
            level &= cv2.fillPoly(floor, [view.from_photo(inner).astype(np.int32)], (1,)) > 0
        sample = dark[::2, ::2]
        sample = sample[level.repeat(4, 0).repeat(4, 1)[: sample.shape[0], : sample.shape[1]]]
        return bool(np.maximum(-sample - 4, 0).sum() > np.maximum(sample - 4, 0).sum())

    def coarser(self, picture: Floats, first: Finds) -> Finds:
        """Try worms 2, 4 and 8 times as long. Larger ones weigh more: small ones may be larvae."""
        best, most = first, first.evidence
        for factor in (2, 4, 8):
            if min(picture.shape) < 2 * WORM_PX:
                break
            picture = rescale(picture, 0.5)
            if factor == 2 and self.dish and first.evidence >= 4:
                continue  # the costliest; worms that near the first guess show up in it
            dark = darkness(picture, first.dark_field)
            finds = self.read(picture, dark, first.view.zoom / factor, first.dark_field)
            weight = (finds.evidence - (1.5 if self.dish else 0.5)) * factor**0.5
            if weight > most and finds.worm_length_px * finds.view.zoom > 0.62 * WORM_PX:
                best, most = finds, weight
        return best

    def refitted(self, finds: Finds) -> Finds:
        """Look again at the size that the worms turned out to be, or closer if there were none."""
        if finds.evidence < 1:
            zoom, needed = 2 * finds.view.zoom, 6.0
        else:
            zoom, needed = FITTED_PX / finds.worm_length_px, max(2, 0.7 * finds.evidence)
        zoom = self.within_reach(zoom)
        if 0.8 < zoom / finds.view.zoom < 1.38:
            return finds
        picture = rescale(self.crop, zoom)
        again = self.read(picture, darkness(picture, finds.dark_field), zoom, finds.dark_field)
        return again if again.evidence >= needed else finds

    def read(self, picture: Floats, dark: Floats, zoom: float, dark_field: bool) -> Finds:
        view = View(self.left, self.top, zoom)
        midlines, lengths_px, beliefs = read_cells(self.finder.cells(dark), dark)
        # In a small well a worm can hide the wall, and be taken for it.
        if self.dish and self.dish.radius_px * zoom > 6 * WORM_PX:
            in_photo, hem = view.to_photo(midlines), 0.4 * WORM_PX / (self.dish.radius_px * zoom)
            on_floor = self.dish.holds(in_photo).mean(1) > 0.5
            # The wall's own scuffs reach a little way in.
            beliefs = (
                beliefs * on_floor * (0.75 + 0.25 * self.dish.holds(in_photo, 1 - hem).mean(1))
            )
        beliefs = beliefs * _as_solid_as_the_rest(picture, midlines, beliefs, dark_field)
        beliefs = _given_the_company(beliefs)
        finds = Finds(view, dark_field, dark, view.to_photo(midlines), lengths_px / zoom, beliefs)
        return finds.only(beliefs > POSSIBLE)


def _given_the_company(beliefs: Points) -> Points:
    """A doubtful find is more likely a worm among plain worms than among other doubtful finds."""
    plain, doubtful = (beliefs > 0.65).sum(), ((beliefs > POSSIBLE) & (beliefs < LIKELY)).sum()
    odds = np.clip(((plain + 0.5) / (doubtful + 0.5)) ** 0.5, 0.6, 2)
    return np.asarray(odds * beliefs / (1 + (odds - 1) * beliefs))


def _as_solid_as_the_rest(
    picture: Floats, midlines: Points, beliefs: Points, dark_field: bool
) -> Points:
    """From 0 to 1. Tracks and lint can have a worm's shape, but are far paler than its fellows."""
    if not len(midlines):
        return np.zeros(0)
    heading = midlines[:, 3:-1] - midlines[:, 1:-3]
    sideways = heading[..., ::-1] * (1, -1) / (np.linalg.norm(heading, axis=2)[..., None] + 1e-6)
    cuts = midlines[:, 2:-2, None] + sideways[:, :, None] * np.arange(-8.0, 9)[:, None]
    cuts = np.clip(cuts, 0, np.array(picture.shape[::-1]) - 1)
    levels = along(picture, cuts.reshape(len(cuts), -1, 2)).reshape(cuts.shape[:-1])
    levels = -levels if dark_field else levels
    ground = np.percentile(levels, 65, axis=2)
    # Against the ground just beside it, so that what is out of focus on the lid is pale too.
    depths = ((levels[..., 2:9] + levels[..., 8:15]) / 2 - levels[..., 5:12]).max(2)
    # Marks a few grey levels deep are what JPEG makes of smooth agar.
    visible = np.clip(np.median(depths, axis=1) / 2 - 1.5, 0, 1)
    depth = np.maximum(np.median(depths if dark_field else depths / (ground + 1), axis=1), 1e-3)
    weights = beliefs**6 + 1e-12
    usual = np.quantile(depth, 0.6, weights=weights, method="inverted_cdf")
    return np.asarray(visible * np.clip((depth / usual - PALEST) / (PALE - PALEST), 0, 1), float)

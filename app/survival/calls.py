"""What the counter makes of a plate's photos, and how a person overrules it."""

from enum import StrEnum

from pydantic import BaseModel


class WormState(StrEnum):
    ALIVE = "alive"
    DEAD = "dead"
    CENSORED = "censored"  # only ever a person's call


class Correction(BaseModel):
    """A person's word on the worm at a point of a day's first frame. No state means no worm."""

    x: float
    y: float
    state: WormState | None


class Worm(BaseModel):
    """Coordinates are pixels of the upright photo."""

    x: float
    y: float
    state: WormState
    length_px: float
    doubt: float = 0  # 0 is sure, 1 a toss-up
    corrected: bool = False


Affine = tuple[tuple[float, float, float], tuple[float, float, float]]


class DayCall(BaseModel):
    day: int
    alive: int  # settled over all days; for a held day, the last settled number
    dead: int  # deaths first seen today; any further fall in `alive` is worms lost from view
    censored: int = 0  # newly censored by a person
    missing: int = 0  # the part of `alive` not in view on the newest day, and not yet given up
    held: str | None = None  # why a person must look before this day counts
    doubt: float = 0  # orders the review queue
    worms: list[Worm]  # in view in the day's first frame
    later_frames: list[list[Worm]] = []  # the same for its other frames
    worm_length_px: float
    to_previous: Affine | None = None  # maps pixels onto the previous day that was not held

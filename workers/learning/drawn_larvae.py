"""Simulated zebrafish larvae, seen from the side in transmitted light.

They exercise the eleven classes, of which no public photos exist. They are far plainer than real
larvae, so a score on them says nothing of accuracy in a lab.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from app.learning.presets import LARVAE

DEFECTS = [name for name in LARVAE.phenotypes if name != "normal" and name not in LARVAE.unions]
BENDS = {"down curved tail": (0.5, 1.3), "up curved tail": (0.6, -1.5), "up curved fish": (0.1, -1)}
SPINE_POINTS = 40

Colour = tuple[float, float, float]
Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Canvas:
    """Positions and sizes are in body lengths, from the middle of the animal."""

    pixels: Pixels
    centre: complex
    scale: complex  # turns as well as enlarges

    def disc(self, at: complex, radius: float, colour: Colour, line_px: int = -1) -> None:
        point = self.centre + at * self.scale
        sixteenths = (round(point.real * 16), round(point.imag * 16))
        radius = round(radius * abs(self.scale) * 16)
        cv2.circle(self.pixels, sixteenths, radius, colour, line_px, cv2.LINE_AA, shift=4)


def draw_larva(words: Collection[str], seed: int, width_px: int = 320) -> Pixels:
    """An RGB photo. `words` is "dead", "chorion", "normal", or any of `DEFECTS`."""
    rng = np.random.default_rng(seed)
    height_px = width_px * 3 // 4
    light = rng.uniform(205, 235) + rng.uniform(-6, 6, 3)
    canvas = Canvas(
        np.full((height_px, width_px, 3), light, np.uint8),
        complex(width_px * rng.uniform(0.45, 0.55), height_px * rng.uniform(0.43, 0.57)),
        width_px * rng.uniform(0.6, 0.7) * np.exp(1j * rng.uniform(-0.15, 0.15)),
    )
    for _ in range(rng.integers(4)):  # debris
        canvas.disc(complex(*rng.uniform(-0.7, 0.7, 2)), 0.006, (120, 115, 105))
    if "dead" in words:
        _dead(canvas, rng)
    elif "chorion" in words:
        _unhatched(canvas, rng)
    else:
        _hatched(canvas, rng, words)
    blurred = cv2.GaussianBlur(canvas.pixels.astype(np.float32), (0, 0), rng.uniform(0.5, 1))
    noisy = blurred + 2.5 * rng.standard_normal(blurred.shape, np.float32)
    return np.asarray(np.clip(noisy, 0, 255), np.uint8)


def draw_larvae(count: int, seed: int, width_px: int = 320) -> Iterator[tuple[list[str], Pixels]]:
    """A mixed learning set: what each larva shows, and its photo."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        words = [str(rng.choice(["dead", "chorion", "normal", ""], p=[0.15, 0.1, 0.25, 0.5]))]
        if words == [""]:
            words = rng.choice(DEFECTS, rng.integers(1, 4), replace=False).tolist()
            surplus_bends = [word for word in words if word in BENDS][1:]
            words = [word for word in words if word not in surplus_bends]
        yield words, draw_larva(words, int(rng.integers(2**31)), width_px)


def _dead(canvas: Canvas, rng: np.random.Generator) -> None:
    stretch = rng.uniform(0.04, 0.12)
    for _ in range(90):
        grey = rng.uniform(35, 110)
        at = complex(rng.normal(0, stretch), rng.normal(0, 0.035))
        canvas.disc(at, rng.uniform(0.015, 0.045), (grey, grey * 0.9, grey * 0.8))


def _unhatched(canvas: Canvas, rng: np.random.Generator) -> None:
    canvas.disc(0, 0.2, (195, 195, 185))
    canvas.disc(0, 0.2, (110, 110, 105), 2)
    coil = 0.125 * np.exp(1j * (rng.uniform(0, 6.3) + np.linspace(0, 5, SPINE_POINTS)))
    canvas.disc(0, 0.085, (190, 165, 105))
    for point, radius in zip(coil, np.linspace(0.05, 0.012, SPINE_POINTS), strict=True):
        canvas.disc(point, radius, (140, 130, 110))
    canvas.disc(coil[0], 0.025, (25, 25, 30))


def _hatched(canvas: Canvas, rng: np.random.Generator, words: Collection[str]) -> None:
    along = np.linspace(0, 1, SPINE_POINTS)
    heading = rng.normal(0, 0.06) * along
    for name, (start, turn) in BENDS.items():
        if name in words:
            heading += turn * rng.uniform(0.8, 1.2) * np.clip((along - start) / (1 - start), 0, 1)
    tail_share = rng.uniform(0.4, 0.55) if "short tail" in words else 1
    spine = np.cumsum(np.where(along < 0.35, 1, tail_share) * np.exp(1j * heading)) / SPINE_POINTS
    spine -= spine.mean()
    if "edema" in words:
        radius = rng.uniform(0.07, 0.09)
        canvas.disc(spine[4] + 0.08j, radius, (200, 200, 195))
        canvas.disc(spine[4] + 0.08j, radius, (115, 115, 110), 1)
    yolk = (70, 55, 40) if "necrosed yolk sac" in words else (190, 165, 105)
    canvas.disc(spine[9] + 0.055j, rng.uniform(0.065, 0.078), yolk)
    for point, radius in zip(spine, 0.014 + 0.05 * (1 - along) ** 1.3, strict=True):
        canvas.disc(point, radius, (150, 140, 120))
    for point in rng.choice(spine, 25):  # pigment
        canvas.disc(point + rng.normal(0, 0.01) * 1j, 0.005, (60, 55, 50))
    canvas.disc(spine[0], 0.032, (25, 25, 30))
    if "hemostasis" in words:
        canvas.disc(spine[rng.integers(3, 6)] + 0.04j, rng.uniform(0.018, 0.028), (165, 40, 35))

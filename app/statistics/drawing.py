"""Figures for the web process, drawn in a process of their own that gives its memory back."""

import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from app.statistics.analysis import Analysis
from app.statistics.choices import FigureFormat, Look

_one_at_a_time = threading.Lock()


def draw_apart(analysis: Analysis, look: Look, formats: Sequence[FigureFormat]) -> list[bytes]:
    with _one_at_a_time, ProcessPoolExecutor(1, get_context("spawn")) as apart:
        return apart.submit(_draw, analysis, look, formats).result()


def _draw(analysis: Analysis, look: Look, formats: Sequence[FigureFormat]) -> list[bytes]:
    from app.statistics.figures import draw

    return draw(analysis, look, formats)

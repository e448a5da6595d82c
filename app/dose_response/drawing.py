"""The figure for the web process, drawn in a process of its own that gives its memory back."""

import threading
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from app.dose_response.plots import Panel

_one_at_a_time = threading.Lock()


def draw_apart(panels: Sequence[Panel], title: str, suffix: str) -> bytes:
    with _one_at_a_time, ProcessPoolExecutor(1, get_context("spawn")) as apart:
        return apart.submit(_draw, panels, title, suffix).result()


def _draw(panels: Sequence[Panel], title: str, suffix: str) -> bytes:
    from app.dose_response.figure import draw

    return draw(panels, title, suffix)

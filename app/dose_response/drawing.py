"""The figure for the web process, drawn in a process of its own that gives its memory back."""

from collections.abc import Sequence

from app.apart import call_apart
from app.dose_response.plots import Panel


def draw_apart(panels: Sequence[Panel], title: str, suffix: str) -> bytes:
    return call_apart(_draw, panels, title, suffix)


def _draw(panels: Sequence[Panel], title: str, suffix: str) -> bytes:
    from app.dose_response.figure import draw

    return draw(panels, title, suffix)

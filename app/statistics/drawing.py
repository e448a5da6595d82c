"""Figures for the web process, drawn in a process of their own that gives its memory back."""

from collections.abc import Sequence

from app.apart import call_apart
from app.statistics.analysis import Analysis
from app.statistics.choices import FigureFormat, Look


def draw_apart(analysis: Analysis, look: Look, formats: Sequence[FigureFormat]) -> list[bytes]:
    return call_apart(_draw, analysis, look, formats)


def _draw(analysis: Analysis, look: Look, formats: Sequence[FigureFormat]) -> list[bytes]:
    from app.statistics.figures import draw

    return draw(analysis, look, formats)

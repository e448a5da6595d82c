"""The figure for a paper, drawn with no browser and in black, so that it prints anywhere."""

import textwrap
import warnings
from collections.abc import Sequence
from io import BytesIO

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from app.dose_response.plots import Panel
from app.statistics.figures import DOTS_PER_INCH, LETTERS_IN_A_LINE, PANEL_INCHES, STYLE


def draw(panels: Sequence[Panel], title: str, suffix: str) -> bytes:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        width, height = PANEL_INCHES
        figure = Figure(figsize=(width * len(panels), height + 0.3), layout="constrained")
        figure.suptitle(title, x=0.01, ha="left", fontsize="medium")
        (row,) = figure.subplots(1, len(panels), sharex=True, squeeze=False)
        for axes, panel in zip(row, panels, strict=True):
            _draw_panel(axes, panel)
        # The panels share their ticks, and only one of them may have controls.
        ticks = {place: label for panel in panels for place, label in panel.ticks.items()}
        row[0].set_xticks(list(ticks), list(ticks.values()))
        figure.savefig(file := BytesIO(), format=suffix, dpi=DOTS_PER_INCH)
    return file.getvalue()


def _draw_panel(axes: Axes, panel: Panel) -> None:
    curve = panel.curve
    axes.fill_between(curve.x, curve.lower, curve.upper, color="black", alpha=0.13, lw=0)
    axes.plot(curve.x, curve.y, color="black", linewidth=1.3)
    for points, fill in ((panel.points, "black"), (panel.controls, "white")):
        reach = np.abs(np.array([points.lower, points.upper]) - points.y)
        axes.errorbar(
            points.x, points.y, reach, fmt="ko", ms=3.5, mfc=fill, ecolor="grey", elinewidth=0.6
        )
    if panel.half.estimate:
        axes.vlines(panel.half.estimate, -3, panel.half_y, "black", ":", linewidth=0.8)
    axes.set(xscale="log", ylim=(-3, 103), ylabel=panel.y_title)
    axes.set_xlabel(textwrap.fill(panel.x_title, LETTERS_IN_A_LINE))
    axes.minorticks_off()
    axes.set_title(textwrap.fill(panel.caption, LETTERS_IN_A_LINE), loc="left")

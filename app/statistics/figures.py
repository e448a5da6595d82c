"""Figures for a paper, drawn with no browser. Lines differ in pattern, so they read in grey."""

import math
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from app import limits
from app.errors import InputError, TooLargeError
from app.reports.curves import COLOURS
from app.statistics import plots
from app.statistics.analysis import Analysis
from app.statistics.choices import FigureFormat, Look, PlotKind
from app.statistics.trials import Arm, Trial

LINES_IN_A_PANEL = 8
PANELS_IN_A_ROW = 3
PANEL_INCHES = (3.5, 2.6)  # one column of a journal's page
LEGEND_LINE_INCHES = 0.16
LETTERS_IN_A_LINE = 40
DOTS_PER_INCH, MOST_PIXELS = 600, 16_000_000

DASHES: tuple[Any, ...] = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)))
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")
INKS = ("#000000", *COLOURS[:6], "#666666")
STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "wormcast",
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a name may hold dollar signs
}


@dataclass(frozen=True)
class _Panel:
    trial: Trial
    lines: list[tuple[int, Arm]]  # each with the number of its style


def draw(analysis: Analysis, look: Look, formats: Sequence[FigureFormat]) -> list[bytes]:
    """A panel for each trial, or several that repeat the control where it has many conditions."""
    panels = _panels(analysis)
    if not panels:
        raise InputError("There are no counts to draw yet")
    if len(panels) > limits.MAX_FIGURE_PANELS:
        raise TooLargeError(
            f"That figure needs {len(panels)} panels, of {limits.MAX_FIGURE_PANELS} allowed. "
            "Choose fewer conditions"
        )
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = _figure(panels, look, titled=len(analysis.trials) > 1)
        width, height = figure.get_size_inches()
        dpi = min(DOTS_PER_INCH, int(math.sqrt(MOST_PIXELS / width / height)))
        files = []
        for one in formats:
            figure.savefig(file := BytesIO(), format=one.value, dpi=dpi)
            files.append(file.getvalue())
    return files


def _panels(analysis: Analysis) -> list[_Panel]:
    """A condition keeps its style from trial to trial, as long as the styles go round."""
    order = sorted(analysis.names, key=lambda name: name != analysis.reference)
    place = {name: at for at, name in enumerate(order)}
    panels = []
    for trial in analysis.trials:
        lines = [(place[analysis.name_of(arm.name)], arm) for arm in trial.arms]
        lines.sort(key=lambda line: line[0])
        if len(order) <= LINES_IN_A_PANEL:
            panels.append(_Panel(trial, lines))
            continue
        control = [arm for _, arm in lines if analysis.is_reference(arm)]
        others = [arm for _, arm in lines[len(control) :]]
        parts = math.ceil(len(others) / (LINES_IN_A_PANEL - len(control))) or 1
        each = math.ceil(len(others) / parts)
        for part in range(parts):
            arms = control + others[part * each : (part + 1) * each]
            panels.append(_Panel(trial, list(enumerate(arms))))
    return panels


def _figure(panels: Sequence[_Panel], look: Look, titled: bool) -> Figure:
    columns = 2 if len(panels) == 4 else min(len(panels), PANELS_IN_A_ROW)
    rows = math.ceil(len(panels) / columns)
    text_lines = max(sum(_label(arm).count("\n") + 1 for _, arm in one.lines) for one in panels)
    legend_inches = text_lines * LEGEND_LINE_INCHES + 0.1
    width, height = PANEL_INCHES[0], PANEL_INCHES[1] + legend_inches + 0.3
    figure = Figure(figsize=(columns * width, rows * height))
    last_day = max(arm.observed.table.last_day for one in panels for _, arm in one.lines)
    for at, panel in enumerate(panels):
        # Placed by hand: automatic layout takes seconds over many panels.
        left, bottom = at % columns * width + 0.6, (rows - 1 - at // columns) * height
        inches = (left, bottom + legend_inches + 0.45, width - 0.75, PANEL_INCHES[1] - 0.55)
        across, up = figure.get_size_inches()
        axes = figure.add_axes(
            (inches[0] / across, inches[1] / up, inches[2] / across, inches[3] / up)
        )
        handles = [_line(axes, arm, style, look) for style, arm in panel.lines]
        _frame(axes, panel.trial, look.plot, last_day, titled)
        axes.legend(
            handles,
            [_label(arm) for _, arm in panel.lines],
            loc="upper left",
            bbox_to_anchor=(-0.04, -0.2),
            frameon=False,
            handlelength=3.2,
            labelspacing=0.35,
        )
    return figure


def _label(arm: Arm) -> str:
    worms = f"(n = {arm.observed.summary.n})"
    lines = textwrap.fill(arm.name, LETTERS_IN_A_LINE)
    fits = len(lines.rpartition("\n")[2] + worms) < LETTERS_IN_A_LINE
    return (" " if fits else "\n").join([lines, worms])


def _line(axes: Axes, arm: Arm, style: int, look: Look) -> Line2D:
    ink, dashes = "#000000" if look.grey else INKS[style], DASHES[style % len(DASHES)]
    marks: dict[str, Any] = {"marker": MARKERS[style], "markersize": 3.5, "markeredgewidth": 0.7}
    marks["markerfacecolor"] = "white" if style % 2 else ink
    if look.plot is not PlotKind.SURVIVAL:
        points = plots.points(arm, look.plot)
        axes.plot(points.fit_days, points.fit_values, color=ink, linestyle=dashes, linewidth=0.9)
        axes.plot(points.days, points.values, color=ink, linestyle="none", **marks)
        return Line2D([], [], color=ink, linestyle=dashes, linewidth=0.9, **marks)
    steps = plots.steps(arm)
    days = steps.line.days
    if look.bands:
        axes.fill_between(days, steps.lower, steps.upper, step="post", color=ink, alpha=0.15, lw=0)
    ticks = steps.censored
    axes.plot(ticks.days, ticks.percent, "|", color=ink, markersize=4, markeredgewidth=0.7)
    marks = marks | {"markevery": max(len(days) // 10, 1)} if style >= len(DASHES) else {}
    (line,) = axes.step(
        days, steps.line.percent, where="post", color=ink, linestyle=dashes, linewidth=1.3, **marks
    )
    return line


def _frame(axes: Axes, trial: Trial, kind: PlotKind, last_day: float, titled: bool) -> None:
    remarks = ", ".join(["interim"] * trial.is_running + ["simulated data"] * trial.simulated)
    title = f"{trial.name} ({remarks})" if titled and remarks else remarks.capitalize()
    title = title or trial.name * titled
    axes.set_title(textwrap.fill(title, LETTERS_IN_A_LINE, max_lines=2), loc="left")
    axes.set(xlabel=trial.day_axis, ylabel=plots.VALUE_AXES[kind])
    if kind is PlotKind.SURVIVAL:
        axes.set_ylim(0, 103)
    elif any(len(line.get_xdata()) for line in axes.lines):  # type: ignore[arg-type]
        axes.set_yscale("log")
        logged = [axes.yaxis]
        if kind is PlotKind.CUMULATIVE_HAZARD:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
            logged.append(axes.xaxis)  # type: ignore[arg-type]
        for axis in logged:
            axis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axis.set_minor_formatter(NullFormatter())
    if kind is not PlotKind.CUMULATIVE_HAZARD:
        axes.set_xlim(0, 1.03 * last_day)
        axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))

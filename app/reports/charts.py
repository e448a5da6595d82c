"""Plotly figures as plain JSON. `charts.js` adds the look that they share."""

import html
import math
from collections.abc import Mapping, Sequence
from os.path import commonprefix
from typing import Any

import numpy as np

from app.forecasts.result import Forecast
from app.reports import curves
from app.reports.curves import COLOURS
from app.reports.views import ConditionView
from app.statistics import plots
from app.statistics.choices import PlotKind
from app.statistics.trials import Arm
from app.survival.estimates import LifeTable, life_table
from app.survival.summary import Observed

Figure = dict[str, Any]
Trace = dict[str, Any]

SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "star", "triangle-down", "cross")
MOST_PLATES_NAMED = 12
MOST_CONDITIONS_NAMED = 30
MOST_ROWS_AT_RISK = 8
AT_RISK_ROW_PX = 20
AT_RISK_LABEL = "<b>At risk</b>"
CURVE_PX = 330


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def condition_chart(view: ConditionView, day_axis: str, past: Sequence[Forecast]) -> Figure:
    """`past` holds the forecast traces of earlier days, for the slider to swap in."""
    table = view.observed.table
    forecast = view.shown_forecast
    frames = [_forecast_traces(table, one, curves.FORECAST_COLOUR, "Forecast") for one in past]
    current = _forecast_traces(table, forecast, curves.FORECAST_COLOUR, "Forecast")
    observed = _observed_traces(view.observed, curves.OBSERVED_COLOUR, "Observed")
    for trace in (*observed, *current, *(trace for frame in frames for trace in frame)):
        trace["showlegend"] = True
    figure = _survival_figure(
        [*observed, *current], day_axis, [(table, curves.OBSERVED_COLOUR, "")]
    )
    return figure | {"past": frames}


def assay_chart(views: Sequence[ConditionView], day_axis: str) -> Figure:
    traces, at_risk = [], []
    for index, view in enumerate(views):
        if not view.has_counts:
            continue
        name, ink = _text(view.condition.name), colour(index)
        ahead = _forecast_traces(view.observed.table, view.shown_forecast, ink, f"{name}, forecast")
        traces += _one_of_many(index, _observed_traces(view.observed, ink, name) + ahead)
        at_risk.append((view.observed.table, ink, view.condition.name))
    return _survival_figure(traces, day_axis, at_risk)


def statistics_chart(
    arms: Sequence[tuple[int, Arm]], kind: PlotKind, day_axis: str, bands: bool
) -> Figure:
    """Observed data only. Each arm comes with the index of its colour."""
    traces, at_risk = [], []
    for index, arm in arms:
        name, ink = _text(arm.name), colour(index)
        if kind is not PlotKind.SURVIVAL:
            traces += _one_of_many(index, _points_and_fit(plots.points(arm, kind), ink, name))
            continue
        band = [_steps_band(plots.steps(arm), ink)] if bands else []
        traces += _one_of_many(index, _observed_traces(arm.observed, ink, name) + band)
        at_risk.append((arm.observed.table, ink, arm.name))
    if kind is PlotKind.SURVIVAL:
        figure = _survival_figure(traces, day_axis, at_risk)
    else:
        days = "log" if kind is PlotKind.CUMULATIVE_HAZARD else "linear"
        layout = {
            "xaxis": {"title": {"text": day_axis}, "type": days},
            "yaxis": {"title": {"text": plots.VALUE_AXES[kind]}, "type": "log", "dtick": 1},
            "height": CURVE_PX + 90,
        }
        figure = {"data": traces, "layout": layout}
    figure["layout"]["showlegend"] = len(arms) <= MOST_CONDITIONS_NAMED
    return figure


def plates_chart(view: ConditionView, day_axis: str) -> Figure:
    counted = [ledger for ledger in view.ledgers.values() if ledger.visits]
    traces = []
    for index, ledger in enumerate(counted):
        trace = _steps(life_table([ledger]), colour(index), f"Plate {_text(ledger.label)}")
        trace["line"].update(width=1.5, dash="solid" if index < len(COLOURS) else "dot")
        traces.append(trace | {"showlegend": len(counted) <= MOST_PLATES_NAMED})
    return _survival_figure(traces, day_axis, [])


def body_length_chart(
    views: Sequence[ConditionView], lengths: Mapping[int, Mapping[int, float]], day_axis: str
) -> Figure:
    traces = [
        {
            "x": list(by_day),
            "y": [round(length_px, 1) for length_px in by_day.values()],
            "name": _text(view.condition.name),
            "mode": "lines+markers",
            "line": {"color": colour(index)},
            "marker": {"symbol": SYMBOLS[index % len(SYMBOLS)]},
            "showlegend": True,
        }
        for index, view in enumerate(views)
        if (by_day := lengths.get(view.condition.id))
    ]
    y_axis = {"title": {"text": "Body length (pixels)"}, "rangemode": "tozero"}
    layout = {"xaxis": {"title": {"text": day_axis}}, "yaxis": y_axis, "height": CURVE_PX}
    return {"data": traces, "layout": layout}


def _text(users_text: str) -> str:
    """Plotly reads tags and entities in any label."""
    return html.escape(users_text, quote=False)


def _shortened(name: str, among: Sequence[str]) -> str:
    """Both ends, or else the words from which it differs from the names with the same ends."""

    def ends(name: str) -> str:
        return name if len(name) <= 11 else f"{name[:4]}…{name[-6:]}"

    alike = [other for other in among if ends(other) == ends(name)]
    if len(alike) == 1:
        return ends(name)
    shared = commonprefix(alike)  # noqa: RUF071 (these are names, not paths)
    start = max(shared.rfind(" ") + 1, len(shared) - 5)
    return f"{name[start : start + 8]}…"


def _steps(table: LifeTable, ink: str, name: str) -> Trace:
    line = curves.steps(table)
    return {
        "x": line.days,
        "y": line.percent,
        "name": name,
        "mode": "lines",
        "line": {"shape": "hv", "color": ink, "width": 2.5},
        "hovertemplate": "Day %{x}: %{y:.1f}%",
        "showlegend": True,
    }


def _one_of_many(index: int, traces: list[Trace]) -> list[Trace]:
    """A condition's traces, its main one first, which a click in the legend hides together."""
    if index >= len(COLOURS):  # the colour has been used already
        main, marker = traces[0], {"symbol": SYMBOLS[index // len(COLOURS) % len(SYMBOLS)]}
        if main["mode"] == "lines":
            main.update(mode="lines+markers", marker={"maxdisplayed": 12})
        main["marker"] |= marker
    return [trace | {"legendgroup": str(index)} for trace in traces]


def _points_and_fit(points: plots.Points, ink: str, name: str) -> list[Trace]:
    observed = {
        "x": points.days,
        "y": points.values,
        "name": name,
        "mode": "markers",
        "marker": {"color": ink},
        "hovertemplate": "Day %{x}: %{y:.3g}",
        "showlegend": True,
    }
    fit = {
        "x": points.fit_days,
        "y": points.fit_values,
        "name": "Fit",
        "mode": "lines",
        "line": {"color": ink, "width": 1.5},
        "hoverinfo": "skip",
        "showlegend": False,
    }
    return [observed, fit]


def _shading(days: list[float], lower: list[float], upper: list[float], ink: str) -> Trace:
    red, green, blue = bytes.fromhex(ink[1:])
    return {
        "x": days + days[::-1],
        "y": upper + lower[::-1],
        "name": "95% band",
        "mode": "none",
        "fill": "toself",
        "fillcolor": f"rgba({red},{green},{blue},0.17)",
        "hoverinfo": "skip",
        "showlegend": False,
    }


def _steps_band(steps: plots.Steps, ink: str) -> Trace:
    lower, upper = (np.repeat(edge, 2)[:-1].tolist() for edge in (steps.lower, steps.upper))
    return _shading(np.repeat(steps.line.days, 2)[1:].tolist(), lower, upper, ink)


def _observed_traces(observed: Observed, ink: str, name: str) -> list[Trace]:
    table, marks = observed.table, curves.censor_marks(observed)
    ticks = {
        "x": marks.days,
        "y": marks.percent,
        "name": "Censored",
        "mode": "markers",
        "marker": {"symbol": "line-ns-open", "size": 13, "color": ink, "line": {"width": 2}},
        "hovertemplate": "Censored on day %{x}<extra></extra>",
        "showlegend": False,
    }
    return [_steps(table, ink, name), *([ticks] if marks.days else [])]


def _forecast_traces(
    table: LifeTable, forecast: Forecast | None, ink: str, name: str
) -> list[Trace]:
    if forecast is None or not forecast.curve:
        return []
    band = curves.band(table, forecast)
    area = _shading(band.days, band.lower, band.upper, ink) | {"meta": "forecast"}
    line = {
        "x": band.days,
        "y": band.percent,
        "customdata": list(zip(band.lower, band.upper, strict=True)),
        "name": name,
        "meta": "forecast",
        "mode": "lines",
        "line": {"dash": "dash", "color": ink, "width": 2},
        "hovertemplate": "Day %{x}: %{y:.0f}% (%{customdata[0]:.0f} to %{customdata[1]:.0f})",
        "showlegend": False,
    }
    return [line, area]


def _survival_figure(
    traces: list[Trace], day_axis: str, at_risk: Sequence[tuple[LifeTable, str, str]]
) -> Figure:
    at_risk = at_risk if len(at_risk) <= MOST_ROWS_AT_RISK else []
    last_day = max((max(trace["x"], default=0) for trace in traces), default=0) or 1
    step = next(step for step in (1, 2, 5, 10, 20, 50, 100, 200, 500) if last_day / step <= 10)
    ticks = np.arange(0, math.floor(last_day) + 1, step)
    table_px = (len(at_risk) + 1) * AT_RISK_ROW_PX if at_risk else 0
    gap_px = 52 if at_risk else 0
    plot_px = CURVE_PX + gap_px + table_px
    layout = {
        "height": plot_px + 90,
        "xaxis": {
            "title": {"text": day_axis, "standoff": 4},
            "range": [-0.025 * last_day, 1.025 * last_day],
            "tickvals": ticks.tolist(),
        },
        "yaxis": {
            "title": {"text": "Survival (%)"},
            "range": [-2, 104],
            "domain": [(gap_px + table_px) / plot_px, 1],
        },
    }
    if not at_risk:
        return {"data": traces, "layout": layout}
    names = [name for *_, name in at_risk]
    labels = {row: _text(name) for row, name in enumerate(names) if name}
    short_labels = [*(_text(_shortened(name, names)) for name in names if name), AT_RISK_LABEL]
    labels[-1 if labels else 0] = AT_RISK_LABEL
    layout["yaxis2"] = {
        "domain": [0, table_px / plot_px],
        "range": [len(at_risk) - 0.5, -1.5],
        "tickvals": list(labels),
        "ticktext": list(labels.values()),
        "tickfont": {"size": 11},
        "ticklabelstandoff": 14,
        "showgrid": False,
        "zeroline": False,
        "fixedrange": True,
    }
    rows = [
        {
            "x": ticks.tolist(),
            "y": [row] * len(ticks),
            "text": [
                f"{worms:.0f}" if day <= table.days.max(initial=0) else ""
                for day, worms in zip(ticks, table.at_risk_on(ticks), strict=True)
            ],
            "name": "At risk",
            "mode": "text",
            "textfont": {"color": ink},
            "yaxis": "y2",
            "cliponaxis": False,
            "hoverinfo": "skip",
            "showlegend": False,
        }
        for row, (table, ink, _) in enumerate(at_risk)
    ]
    return {"data": [*traces, *rows], "layout": layout, "short_labels": short_labels}

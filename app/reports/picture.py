"""The survival curve as a PNG, drawn with no browser."""

from io import BytesIO

from matplotlib.figure import Figure

from app.forecasts.result import Forecast
from app.reports import curves
from app.survival.estimates import LifeTable


def survival_png(table: LifeTable, forecast: Forecast, day_axis: str) -> bytes:
    figure = Figure(figsize=(6, 3.6), dpi=160, layout="constrained")
    axes = figure.subplots()
    steps = curves.steps(table)
    axes.step(steps.days, steps.percent, where="post", c=curves.OBSERVED_COLOUR, label="Observed")
    if forecast.curve:
        band, colour = curves.band(table, forecast), curves.FORECAST_COLOUR
        axes.plot(band.days, band.percent, "--", c=colour, label="Forecast")
        axes.fill_between(
            band.days, band.lower, band.upper, color=colour, alpha=0.18, lw=0, label="95% band"
        )
    axes.set(xlabel=day_axis, ylabel="Survival (%)", xlim=(0, None), ylim=(0, 103))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower left")
    png = BytesIO()
    figure.savefig(png, format="png")
    return png.getvalue()

"""`wormcast backtest`: how the forecast would have done on a lab's own finished assays."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from app.errors import InputError
from app.survival.ledger import ConditionCounts
from app.wording import p_value, plural
from cli.forecast import method_options
from cli.output import json_option, print_json, print_table, progress
from cli.tables import table_options

if TYPE_CHECKING:
    from app.forecasts.backtest_result import BacktestReport, BacktestSummary, ConditionReplay


@click.command()
@table_options
@method_options
@json_option
def backtest(
    conditions: list[ConditionCounts],
    method: str,
    control: str | None,
    tolerance: float | None,
    weights: Path | None,
    as_json: bool,
) -> None:
    """Replay the finished assays in TABLE, and score the forecasts and halts."""
    from workers.forecasting.assays import by_assay

    assays = by_assay(conditions, control)

    from app.forecasts.result import DEFAULT_TOLERANCE, ForecastMethod
    from workers.forecasting.backtest import backtest_with
    from workers.forecasting.model import SHIPPED_WEIGHTS, load_model

    report = backtest_with(
        load_model(weights or SHIPPED_WEIGHTS),
        progress(assays, "Replaying", len(assays)),
        ForecastMethod(method),
        tolerance or DEFAULT_TOLERANCE,
    )
    if not report.conditions:
        first = report.skipped[0]
        raise InputError(f"no condition of the table can be replayed. {first.name}: {first.reason}")
    if as_json:
        print_json(report.model_dump(mode="json"))
    else:
        _print(report)


def _print(report: "BacktestReport") -> None:
    print_table(
        [
            *("Assay", "Condition", "Deaths", "Last day", "Mean days", "Halt day", "Forecast mean"),
            *("Promise", "p finished", "p halted", "Verdict"),
        ],
        map(_row, report.conditions),
    )
    click.echo()
    print_table(
        ["Stage", "Forecasts", "Error, points", "Inside the band", "Band width, points"],
        (
            [
                s.stage,
                s.forecasts,
                f"{s.error_points:.1f}",
                f"{s.coverage:.0%}",
                f"{s.band_points:.1f}",
            ]
            for s in report.summary.stages
        ),
    )
    click.echo(f"\n{_totals(report.summary)}")
    if report.skipped:
        click.echo()
        rows = ([skipped.assay, skipped.name, skipped.reason] for skipped in report.skipped)
        print_table(["Assay", "Skipped", "Why"], rows)


def _row(replay: "ConditionReplay") -> list[object]:
    halt, versus = replay.halt, replay.against_control
    row = [
        replay.assay,
        replay.name,
        replay.deaths,
        f"{replay.last_day:g}",
        f"{replay.mean_days:.1f}",
    ]
    if halt:
        row += [
            f"{halt.day:g}",
            f"{halt.forecast_mean_days:.1f}",
            "kept" if halt.kept else "broken",
        ]
    else:
        row += ["none", "", ""]
    if not versus:
        return [*row, "", "", ""]
    outcome = "survives" if versus.survives else "changed"
    return [*row, p_value(versus.p_finished), p_value(versus.p_halted), outcome]


def _totals(summary: "BacktestSummary") -> str:
    text = (
        f"{summary.halts_kept} of {plural(summary.halts, 'halt')} kept the promise, and "
        f"{summary.halts_withdrawn} would later have been withdrawn. Halting saves "
        f"{plural(summary.days_saved, 'day')}, {summary.share_of_days_saved:.0%} of the average "
        "condition."
    )
    if summary.comparisons:
        text += (
            f"\n{summary.comparisons_surviving} of {plural(summary.comparisons, 'verdict')} "
            "against the control survived the halts."
        )
    return text

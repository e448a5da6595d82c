"""`wormcast forecast`: the rest of each condition's curve, and whether it can be halted."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from app import limits, names
from app.errors import InputError
from app.survival.ledger import ConditionCounts
from cli.output import json_option, print_json, print_table, progress
from cli.tables import read_limited, settled, table_options

if TYPE_CHECKING:
    from app.forecasts.result import Forecast, Interval, Positions

existing_file = click.Path(exists=True, dir_okay=False, path_type=Path)


def _finite(_context: click.Context, _option: click.Parameter, value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise click.BadParameter("it is not a number")
    return value


def method_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The choices that a forecast and a backtest share."""
    options = [
        click.option(
            "--method",
            type=click.Choice(["calibrated", "published"]),
            default="calibrated",
            show_default=True,
        ),
        click.option("--control", metavar="NAME", help="The control condition of each assay."),
        click.option(
            "--tolerance",
            type=click.FloatRange(0, 0.5, min_open=True),
            callback=_finite,
            help="How close a halt promises the mean lifespan, as a share.  [default: 0.05]",
        ),
        click.option(
            "--weights",
            type=existing_file,
            envvar="WORMCAST_FORECASTER_WEIGHTS",
            help="A file from `wormcast train forecaster`, in place of the shipped weights.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@table_options
@click.option("--positions", type=existing_file, help="A table of condition, plate, day, x, y.")
@click.option(
    "--as-of",
    type=click.FloatRange(0, limits.MAX_DAY),
    metavar="DAY",
    callback=_finite,
    help="Drop everything after this day.  [default: each condition's last day]",
)
@method_options
@json_option
def forecast(
    conditions: list[ConditionCounts],
    positions: Path | None,
    as_of: float | None,
    method: str,
    control: str | None,
    tolerance: float | None,
    weights: Path | None,
    as_json: bool,
) -> None:
    """Forecast the rest of each survival curve in TABLE, and say whether to halt."""
    from app.forecasts.result import DEFAULT_TOLERANCE, Cohort, ForecastMethod
    from workers.forecasting.assays import by_assay

    seen = _match_positions(positions, conditions) if positions else {}
    assays = {
        arms[0].assay: [
            Cohort(
                arm.name,
                settled(arm, math.inf if as_of is None else as_of),
                seen.get((arm.assay, arm.name), {}),
                as_of,
                is_control=arm.is_control,
            )
            for arm in arms
        ]
        for arms in by_assay(conditions, control)
    }

    from workers.forecasting.forecast import forecast_with
    from workers.forecasting.model import SHIPPED_WEIGHTS, load_model

    model = load_model(weights or SHIPPED_WEIGHTS)
    settings = ForecastMethod(method), tolerance or DEFAULT_TOLERANCE
    results = (
        (assay, result)
        for assay in progress(assays, "Forecasting", len(assays))
        for result in forecast_with(model, assays[assay], *settings)
    )
    if as_json:
        rows = [{"assay": assay, **result.model_dump(mode="json")} for assay, result in results]
        print_json({"conditions": rows})
    else:
        _print(list(results))


def _match_positions(
    path: Path, conditions: Sequence[ConditionCounts]
) -> dict[tuple[str, str], dict[str, "Positions"]]:
    """Positions for a plate that the table lacks are an error: a typo would pass for no photos."""
    from app.imports.positions import read_positions

    plates = {
        tuple(map(names.key, (arm.assay, arm.name, plate.label))): (
            arm.assay,
            arm.name,
            plate.label,
        )
        for arm in conditions
        for plate in arm.plates
    }
    assays = {arm.assay for arm in conditions}
    matched: dict[tuple[str, str], dict[str, Positions]] = {}
    for (assay, name, label), days in read_positions(read_limited(path), path.name).items():
        if not assay and len(assays) > 1:
            raise InputError(f"{path.name} needs an assay column, as the table has several assays")
        wanted = tuple(map(names.key, (assay or min(assays), name, label)))
        if wanted not in plates:
            depth = max(n for n in range(3) if any(key[:n] == wanted[:n] for key in plates))
            absent = [f"assay {assay}", f"condition {name}", f"plate {label} of {name}"][depth]
            raise InputError(f"{path.name} has positions for {absent}, which is not in the table")
        assay, name, label = plates[wanted]
        matched.setdefault((assay, name), {})[label] = days
    return matched


def _print(results: Sequence[tuple[str, "Forecast"]]) -> None:
    print_table(
        [
            *("Assay", "Condition", "As of day", "Mean days (95%)", "Median days (95%)"),
            *("Change from control, % (95%)", "Chance significant", "Likely halt day", "Advice"),
        ],
        (
            [
                assay,
                result.name,
                f"{result.as_of:g}",
                _interval(result.mean_lifespan),
                _interval(result.median_lifespan),
                _interval(versus.mean_change_percent) if (versus := result.against_control) else "",
                f"{min(max(versus.chance_significant, 0.01), 0.99):.0%}" if versus else "",
                result.halt.likely_day or "",
                result.halt.reason,
            ]
            for assay, result in results
        ),
    )


def _interval(interval: "Interval | None") -> str:
    if not interval:
        return ""
    return f"{interval.estimate:.1f} ({interval.lower:.1f} to {interval.upper:.1f})"

"""`wormcast dose-response`: LC50, EC50 and the teratogenic index of each compound in a table."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from app.dose_response import plots, tables
from app.dose_response.analysis import Analysis, analyse
from app.dose_response.columns import Use
from app.dose_response.curve import Link
from app.dose_response.reading import read_table
from app.dose_response.records import Experiment, Protocol
from app.dose_response.sheet import Choices, Seen
from app.errors import InputError
from app.statistics.choices import FigureFormat
from app.statistics.tables import Table
from app.wording import list_some
from cli.output import json_option, print_json, print_table, progress
from cli.tables import read_limited


@click.command("dose-response")
@click.argument("table", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--link", type=click.Choice([*map(str, Link)]), help="By default, logit.")
@click.option("--oecd-236", is_flag=True, default=None, help="Apply that guideline's checks.")
@click.option("--fertilised-percent", type=click.FloatRange(0, 100), help="For those checks.")
@click.option("--oxygen-percent", type=click.FloatRange(0, 200), help="Of saturation, at the end.")
@click.option("--lowest-temperature-c", type=click.FloatRange(0, 50), help="During the test.")
@click.option("--highest-temperature-c", type=click.FloatRange(0, 50), help="During the test.")
@click.option("--hours", type=float, help="Which time to take. By default, each compound's last.")
@click.option("--sheet", help="Which sheet of a workbook to read.")
@click.option(
    "--column",
    multiple=True,
    metavar="HEADING=USE",
    help=f"What a column holds: {', '.join(Use)}. Repeat it for each.",
)
@click.option(
    "--blanks", type=click.Choice(["zero", "unscored"]), help="What an empty count means."
)
@click.option("--other-words", type=click.Choice(["defects"]), help="What unknown phenotypes are.")
@click.option("--details", is_flag=True, help="Add each compound's counts, defects and checks.")
@click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder to draw each compound's curves into.",
)
@click.option("--figure-format", type=click.Choice([*map(str, FigureFormat)]), default="svg")
@json_option
def dose_response(
    table: Path,
    hours: float | None,
    sheet: str | None,
    column: tuple[str, ...],
    blanks: Any,
    other_words: Any,
    details: bool,
    figures: Path | None,
    figure_format: str,
    as_json: bool,
    **settings: Any,
) -> None:
    """Fit LC50, EC50 and the teratogenic index.

    TABLE has the columns compound, concentration, n, dead and, optionally, malformed: the
    survivors with any defect. Controls have a concentration of 0.
    """
    choices = Choices.model_construct(
        sheet=sheet, column=dict(map(_use, column)), blanks=blanks, other_words=other_words
    )
    experiments = read_table(read_limited(table), table.name, choices, seen := Seen())
    times = {when for one in experiments for when in one.scored_hours}
    if not times:
        raise InputError(f"{table.name} has no counts")
    if hours is not None and hours not in times:
        has = list_some([f"{when:g}" for when in sorted(filter(None, times))], 12) or "no times"
        raise InputError(f"{table.name} has nothing at {hours:g} hours. It has {has}")
    given = {name: value for name, value in settings.items() if value is not None}
    if any(isinstance(value, float) and math.isnan(value) for value in given.values()):
        raise InputError("A measurement must be a number")
    analyses = [
        analyse(_with_settings(one, given), hours)
        for one in progress(experiments, "Fitting", len(experiments))
    ]
    if figures:
        _draw(analyses, figures, figure_format)
    if as_json:
        compounds = [one.result.model_dump(mode="json") for one in analyses]
        print_json({"compounds": compounds, "remarks": seen.remarks})
        return
    for remark in seen.remarks:
        click.echo(remark, err=True)
    results = [one.result for one in analyses]
    if results[1:]:
        _print(tables.summary(results))
    for result in results if details or not results[1:] else ():
        for shown in tables.details(result):
            _print(shown)


def _use(given: str) -> tuple[str, Use]:
    heading, _, use = given.rpartition("=")
    if not heading or use not in list(Use):
        raise InputError(f"--column takes HEADING=USE, where the use is one of {', '.join(Use)}")
    return heading, Use(use)


def _with_settings(experiment: Experiment, given: dict[str, object]) -> Experiment:
    """Options outrank the settings in an exported table."""
    protocol = Protocol.model_validate(experiment.protocol.model_dump() | given)
    return replace(experiment, protocol=protocol)


def _draw(analyses: list[Analysis], folder: Path, suffix: str) -> None:
    from app.dose_response.figure import draw
    from app.exports.archive import safe_name

    folder.mkdir(parents=True, exist_ok=True)
    for at, one in enumerate(progress(analyses, "Drawing", len(analyses)), 1):
        if panels := plots.panels(one):
            path = folder / f"{at}-{safe_name(one.result.name)}.{suffix}"
            path.write_bytes(draw(panels, plots.figure_title(one), suffix))


def _print(table: Table) -> None:
    click.echo(f"{table.title}\n")
    print_table(table.header, table.rows)
    click.echo("".join(f"\n{note}" for note in table.notes) + "\n" * bool(table.notes))

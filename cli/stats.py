"""`wormcast stats`: observed survival of each condition, and comparisons within each assay."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from app import names
from app.errors import InputError
from app.statistics import detail_tables, tables
from app.statistics.analysis import Analysis
from app.statistics.choices import Choices, FigureFormat, Look, Pairs
from app.statistics.details import full_results
from app.statistics.trials import Arm, Trial
from app.survival.ledger import ConditionCounts
from app.survival.summary import observe
from cli.fields import from_options, options_of
from cli.output import json_option, print_json, print_table
from cli.tables import settled, table_options

Traits = Sequence[tuple[str, str, str]]

output_file = click.Path(dir_okay=False, writable=True, path_type=Path)


@click.command()
@table_options
@options_of(Choices)
@click.option(
    "--trait",
    "traits",
    nargs=3,
    multiple=True,
    metavar="NAME CONDITION VALUE",
    help="A condition's value of a covariate, as in: --trait dose 'N2 50 mM' 50.",
)
@click.option("--full", is_flag=True, help="Add curves, fits, further tests and hazard ratios.")
@click.option("--figure", type=output_file, help="Draw a figure into this .svg, .pdf or .png file.")
@options_of(Look)
@click.option("--day-axis", default="Days", help="The figure's label for age.")
@click.option("--summary", type=output_file, help="Write the table for a journal to this .xlsx.")
@json_option
def stats(
    conditions: list[ConditionCounts],
    traits: Traits,
    full: bool,
    figure: Path | None,
    day_axis: str,
    summary: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Summarise and compare the conditions in TABLE: every pair, unless given a control."""
    choices = from_options(Choices, options)
    if not choices.control:
        choices.pairs = Pairs.ALL
    _check_suffix(figure, list(FigureFormat))
    _check_suffix(summary, ["xlsx"])
    analysis = Analysis(_trials(conditions, traits, day_axis), choices)
    for _, condition, _ in traits:
        analysis.name_of(condition)
    full = full or bool(choices.covariate or choices.interaction)
    results = full_results(analysis) if full and as_json else analysis.results
    shown = [] if as_json else (detail_tables.every_table if full else tables.first)(analysis)
    if figure:
        from app.statistics.figures import draw

        suffix = FigureFormat(figure.suffix[1:].lower())
        figure.write_bytes(*draw(analysis, from_options(Look, options), [suffix]))
    if summary:
        from app.statistics.workbook import workbook

        summary.write_bytes(workbook(detail_tables.for_paper(analysis)))
    if as_json:
        print_json(asdict(results))
        return
    for table in shown:
        _print_lines(table.title)
        print_table(table.header, table.rows)
        _print_lines(*table.notes, "")
    _print_lines(*analysis.notes)


def _check_suffix(file: Path | None, suffixes: list[str]) -> None:
    if file and file.suffix[1:].lower() not in suffixes:
        raise InputError(f"{file.name} must end in .{' or .'.join(suffixes)}")


def _trials(conditions: list[ConditionCounts], traits: Traits, day_axis: str) -> list[Trial]:
    traits_of, assays = _traits_by_condition(traits), defaultdict(list)
    for one in conditions:
        own = traits_of[names.key(one.name)]
        assays[one.assay].append(Arm(one.name, observe(settled(one)), traits=own))
    return [Trial(assay, arms, names.tidy(day_axis)) for assay, arms in assays.items()]


def _traits_by_condition(traits: Traits) -> dict[str, dict[str, str | float]]:
    """A trait is a number if all its values are."""
    words = {trait for trait, _, value in traits if not _is_number(value)}
    found: dict[str, dict[str, str | float]] = defaultdict(dict)
    for trait, condition, value in traits:
        found[names.key(condition)][trait] = value if trait in words else float(value)
    return found


def _is_number(text: str) -> bool:
    try:
        return abs(float(text)) < 1e100
    except ValueError:
        return False


def _print_lines(*lines: str) -> None:
    for line in lines:
        click.echo(names.tidy(line))

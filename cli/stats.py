"""`wormcast stats`: observed survival of each condition, and log-rank tests within each assay."""

from collections import defaultdict
from itertools import combinations
from pathlib import Path
from typing import Any

import click

from app.wording import p_value
from cli.output import json_option, print_json, print_table
from cli.tables import confirm_rises_option, load_conditions, settled, table_argument


@click.command()
@table_argument
@confirm_rises_option
@json_option
def stats(table: Path, confirm_rises: bool, as_json: bool) -> None:
    """Summarise and compare the conditions in TABLE."""
    from app.survival.summary import ASSUMED_DEAD_NOTE, Observed, compare, observe

    assays: dict[str, dict[str, Observed]] = defaultdict(dict)
    for condition in load_conditions(table, confirm_rises):
        assays[condition.assay][condition.name] = observe(settled(condition))
    conditions = [
        {"assay": assay, "name": name, **vars(arm.summary)}
        for assay, arms in assays.items()
        for name, arm in arms.items()
    ]
    comparisons = [
        {"assay": assay, "a": a, "b": b, **vars(compare(arms[a], arms[b]))}
        for assay, arms in assays.items()
        for a, b in combinations(arms, 2)
    ]
    notes = []
    if any(condition["assumed_dead"] for condition in conditions):
        notes.append(ASSUMED_DEAD_NOTE)
    if any(condition["alive"] for condition in conditions):
        notes.append("Interim: worms still alive are censored at their last observation.")
    if as_json:
        print_json({"conditions": conditions, "comparisons": comparisons, "notes": notes})
        return
    _print(conditions, comparisons)
    for note in notes:
        click.echo(f"\n{note}")


def _print(conditions: list[dict[str, Any]], comparisons: list[dict[str, Any]]) -> None:
    print_table(
        ["Assay", "Condition", "n", "Dead", "Censored", "Mean ± SE", "Up to day", "Median"],
        (
            [
                *(row[key] for key in ("assay", "name", "n", "dead", "censored")),
                f"{row['mean']:.2f} ± {row['mean_se']:.2f}",
                f"{row['mean_up_to_day']:g}",
                "not reached" if row["median"] is None else f"{row['median']:g}",
            ]
            for row in conditions
        ),
    )
    if comparisons:
        click.echo()
        print_table(
            ["Assay", "A", "B", "Mean A", "Mean B", "Up to day", "Log-rank p, uncorrected"],
            (
                [
                    *(row[key] for key in ("assay", "a", "b")),
                    *(f"{row[key]:.2f}" for key in ("mean_a", "mean_b")),
                    f"{row['common_day']:g}",
                    p_value(row["logrank_p"]),
                ]
                for row in comparisons
            ),
        )

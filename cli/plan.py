"""`wormcast plan`: the worms and plates that it takes to find a change in lifespan."""

from dataclasses import asdict
from typing import Any

import click

from app.survival import planner
from cli.fields import from_options, options_of
from cli.output import json_option, print_json, print_table


@click.command()
@options_of(planner.Design)
@json_option
def plan(as_json: bool, **options: Any) -> None:
    """Work out how many plates and worms each condition needs."""
    found = planner.plan(from_options(planner.Design, options))
    if as_json:
        print_json(asdict(found) | {"design": found.design.model_dump()})
        return
    print_table(
        ["Worms per plate", "Plates per condition", "Worms per condition", "Power"],
        (
            [size.worms_per_plate, size.plates, size.worms, f"{size.power_percent:.0f}%"]
            if size.plates
            else [size.worms_per_plate, "too many", "", ""]
            for size in (found.needed, *found.other_sizes)
        ),
    )
    click.echo(
        f"\nIf plates did not differ at all, log-rank would need {found.logrank_worms} worms "
        "per condition."
    )

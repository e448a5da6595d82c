"""`wormcast train forecaster`: rebuild the forecaster's weights from a seed."""

from pathlib import Path

import click

from app.errors import InputError
from cli.output import progress


@click.command()
@click.option(
    "--lifespans",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of finished cohorts, as one plain table for each lab.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write the weights.  [default: over the shipped ones]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option(
    "--leave-out",
    multiple=True,
    metavar="LAB",
    help="A table to learn nothing from, named without .csv. May be repeated. Needs --out.",
)
@click.option(
    "--effort",
    type=click.FloatRange(0, 4, min_open=True),
    default=1.0,
    help="Simulate and train this share of the full amount. Needs --out.",
)
def forecaster(
    lifespans: Path, out: Path | None, seed: int, leave_out: tuple[str, ...], effort: float
) -> None:
    """Fit the simulator to real cohorts, train the network on it, and calibrate the result."""
    if not out and (leave_out or effort != 1):
        raise InputError("give --out, so that a trial run does not replace the shipped weights")
    if out and not out.parent.is_dir():
        raise InputError(f"the folder {out.parent} does not exist")

    import torch

    from workers.forecasting.model import SHIPPED_WEIGHTS, save_model
    from workers.forecasting.training.labs import read_labs
    from workers.forecasting.training.train import train_forecaster

    # The sums then come in one order, so that a seed gives the same weights on any core count.
    torch.set_num_threads(1)
    labs = read_labs(lifespans, leave_out)
    model = train_forecaster(list(labs.values()), seed, effort, progress)
    out = out or SHIPPED_WEIGHTS
    save_model(model, out)
    click.echo(
        f"Wrote {out}. On {sum(map(len, labs.values()))} real cohorts, the band was set to leave "
        f"{model.calibration.band_tail:.2%} of futures outside each edge, and a halt to need "
        f"odds of {model.calibration.halt_chance:.1%}."
    )

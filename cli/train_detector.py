"""`wormcast train detector`."""

from pathlib import Path

import click

from cli.output import progress


@click.command()
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    required=True,
    help="The folder that holds rigs/, with the public training photos.",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write the weights.  [default: over the shipped ones]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--steps", type=click.IntRange(min=1), default=30_000, show_default=True)
def detector(data: Path, out: Path | None, seed: int, steps: int) -> None:
    """Train the worm detector on simulated scenes and public photos."""
    import cv2
    import torch

    from workers.counting.learning.training import train
    from workers.counting.network import SHIPPED_WEIGHTS

    # Sums come out differently on different numbers of threads.
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    out = out or SHIPPED_WEIGHTS
    partial = out.with_suffix(".checkpoint")
    last = list(progress(train(data, partial, seed, steps), "Training", steps))[-200:]
    partial.replace(out)
    click.echo(f"Wrote {out}; final loss {sum(last) / len(last):.2f}")

"""`wormcast tune`: fit the detector to the lab's own checked photos."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from cli.lab import data_dir_option, open_data_dir
from cli.output import json_option, print_result


@click.command()
@data_dir_option
@click.option(
    "--roll-back", is_flag=True, help="Go back to the detector used before the last tuning."
)
@click.option(
    "--steps",
    type=click.IntRange(1),
    default=2000,
    show_default=True,
    help="Training steps, for a shorter or longer run.",
)
@json_option
def tune(data_dir: Path | None, roll_back: bool, steps: int, as_json: bool) -> None:
    """Tune the detector on the photos marked as checked.

    The result is adopted only if it does better on plates held back from the tuning.
    """
    from app.captures import tuning

    lab = open_data_dir(data_dir)
    if roll_back:
        with lab.sessions.begin() as db:
            detector = tuning.roll_back(db)
        in_use = (
            f"the one tuned on {detector.created_at:%Y-%m-%d}" if detector else "the shipped one"
        )
        print_result(as_json, f"Rolled back. The detector is now {in_use}.", in_use=in_use)
        return

    from workers.tasks.tuning import tune_on_reviewed_photos

    with (
        click.progressbar(length=100, label="Tuning", file=sys.stderr) as bar,
        lab.sessions.begin() as db,
    ):
        result = tune_on_reviewed_photos(
            lab, db, steps, lambda done: bar.update(round(100 * done) - bar.pos)
        )
    outcome = (
        "It is adopted: each plate is counted with it from its next photo or correction."
        if result.better
        else "It is not adopted."
    )
    sentence = (
        f"On the plates held back, F1 went from {result.f1_before:.3f} to {result.f1_after:.3f}. "
    )
    print_result(as_json, sentence + outcome, **asdict(result))

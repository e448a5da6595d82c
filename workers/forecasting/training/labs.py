"""Real finished cohorts, which set the simulator's priors and calibrate the forecast."""

from collections.abc import Collection
from pathlib import Path

from app.errors import InputError
from app.imports.plain import read_plain_table
from workers.forecasting.tally import Tally, tally_plates

FEWEST_DEATHS = 20


def read_labs(folder: Path, leave_out: Collection[str] = ()) -> dict[str, list[Tally]]:
    """Each plain table in the folder is one lab. Keeps the cohorts followed to their end."""
    paths = {path.stem: path for path in sorted(folder.glob("*.csv"))}
    if unknown := sorted(set(leave_out) - set(paths)):
        raise InputError(f"{folder} has no table named {unknown[0]}.csv to leave out")
    labs = {}
    for lab, path in paths.items():
        if lab in leave_out:
            continue
        tallies = (
            tally_plates([plate.ledger() for plate in condition.plates], whole_days=True)
            for condition in read_plain_table(path.read_bytes(), path.name)
        )
        finished = [
            tally
            for tally in tallies
            if tally.dead.sum() >= FEWEST_DEATHS and tally.survival[-1] <= 0.02
        ]
        if finished:
            labs[lab] = finished
    if not labs:
        raise InputError(f"{folder} has no table of finished cohorts, as a .csv file for each lab")
    return labs

"""An experiment as a tidy table, which imports again to the same numbers."""

from collections.abc import Iterator

from app.dose_response.columns import DEFECT_PREFIX
from app.dose_response.records import Experiment, Role
from app.imports.headings import guarded

PLACES = ("compound", "concentration", "unit", "control", "plate", "well", "placed", "excluded")
SCORES = ("hours", "scored_from", "n", "dead", "malformed", "unexamined", "hatched")

Cell = str | float | None


def rows(experiment: Experiment, planned_hours: float) -> Iterator[list[Cell]]:
    """A row for each well and look. A well with no score has an empty one at `planned_hours`."""
    settings, defects = experiment.protocol.model_dump(), experiment.defects
    yield [*PLACES, *SCORES, *(DEFECT_PREFIX + name for name in defects), *settings]
    for well in experiment.wells:
        place: list[Cell] = [
            guarded(experiment.compound),
            well.concentration,
            guarded(experiment.unit),
            "" if well.role is Role.TREATED else well.role,
            guarded(well.plate),
            guarded(well.position),
            well.embryos,
            guarded(well.excluded),
        ]
        for hours in sorted(well.tallies, key=lambda when: when or 0) or [planned_hours]:
            scores: list[Cell] = [None] * (len(SCORES) - 1 + len(defects))
            if one := well.tallies.get(hours):
                source = "photos" if one.from_photos else "person"
                scores = [source, one.n, one.dead, one.malformed, one.unexamined, one.hatched]
                scores += map(one.defects.get, defects)
            yield [*place, hours, *scores, *settings.values()]

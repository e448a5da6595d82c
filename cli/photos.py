"""`wormcast count` and `wormcast detect`: the photo counter, without a database."""

import math
from collections import defaultdict
from pathlib import Path

import click

from app.errors import InputError
from cli.output import json_option, print_json, print_table, progress


def _a_number(_context: click.Context, _option: click.Parameter, px: float | None) -> float | None:
    if px is not None and math.isnan(px):
        raise click.BadParameter("it is not a number")
    return px


worm_length_option = click.option(
    "--worm-length",
    "worm_length_px",
    type=click.FloatRange(5, 5000),
    metavar="PX",
    callback=_a_number,
    help="An adult's length in pixels.  [default: worked out from each photo]",
)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@worm_length_option
@json_option
def count(folder: Path, worm_length_px: float | None, as_json: bool) -> None:
    """Count live and dead worms in one plate's photos, each with its day in its name."""
    days = _photos_by_day(folder)

    from app.images.frames import read_frames
    from workers.counting.plate import Capture, count_plate
    from workers.counting.sighting import look

    captures = [
        Capture(day, [look(grey, worm_length_px) for path in paths for grey in read_frames(path)])
        for day, paths in progress(days.items(), "Finding worms", len(days))
    ]
    calls = count_plate(captures)
    if as_json:
        print_json({"days": [call.model_dump(mode="json") for call in calls]})
        return
    print_table(
        ["Day", "Alive", "Newly dead", "In view", "Held for review"],
        [[call.day, call.alive, call.dead, len(call.worms), call.held or ""] for call in calls],
    )


def _photos_by_day(folder: Path) -> dict[int, list[Path]]:
    from app.captures.naming import day_in
    from app.images.frames import SUFFIXES

    days = defaultdict(list)
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        hidden = any(part.startswith(".") for part in name.parts)
        if hidden or path.suffix.lower() not in SUFFIXES or not path.is_file():
            continue
        day = day_in(name.as_posix())
        if day is None:
            raise InputError(f"{name}: there is no day in its name, as in day_04.png")
        days[day].append(path)
    if not days:
        raise InputError(f"{folder} holds no photos")
    return days


@click.command()
@click.argument(
    "photos", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@worm_length_option
@json_option
def detect(photos: tuple[Path, ...], worm_length_px: float | None, as_json: bool) -> None:
    """Find the worms in each photo alone, live and dead alike."""
    from app.images.frames import read_frames
    from workers.counting.sighting import look

    images, rows = [], []
    for path in progress(photos, "Finding worms", len(photos)):
        sighting = look(read_frames(path)[0], worm_length_px)
        worms = [{"x": x, "y": y} for x, y in sighting.worms.round(1).tolist()]
        length = round(sighting.worm_length_px, 1)
        images.append({"file": str(path), "worm_length_px": length, "worms": worms})
        rows.append([path, len(worms), f"{length:.0f}" if worms else ""])
    if as_json:
        print_json({"images": images})
    else:
        print_table(["Photo", "Worms", "Worm length (px)"], rows)

"""What the path of a photo says of its well and time."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from app import names
from app.dose_response import columns
from app.dose_response.records import Role
from app.errors import InputError
from app.zebrafish.models import Well

ALONE, END = r"(?<![^\W_])", r"(?![^\W_])"
PLATE = re.compile(rf"{ALONE}plate[ _-]?([^\W_]+)", re.IGNORECASE)
POSITION = re.compile(rf"{ALONE}(?:well[ _-]?)?([a-p])0?(\d\d?){END}", re.IGNORECASE)
NUMBER = r"(?<![^\W_])(?<![.,])(\d+(?:[.,]\d+)?)"
AMOUNT = re.compile(rf"{NUMBER}[ _]?([mµμunp]?(?:M|g[_-]?m?[lL])|pp[mb]){END}")
SPLIT_AMOUNT = re.compile(rf"(?<!\d)\d{{1,4}}[_-]{AMOUNT.pattern}")


def wells_named(path: str, wells: Sequence[Well], unit: str) -> list[Well]:
    """The wells that fit all that the path says: plate, position, concentration or control."""
    folders = PurePosixPath(path.replace("\\", "/")).with_suffix("")
    text, fitting = str(folders), list(wells)
    if plate := _the_one("plate", {names.key(label) for label in PLATE.findall(text)}):
        fitting = [well for well in fitting if names.key(well.plate) == plate]
    text = PLATE.sub("", text)
    if position := _the_one("well", set(positions(text))):
        fitting = [well for well in fitting if position in positions(well.position)]
    if split := SPLIT_AMOUNT.search(POSITION.sub("", text)):
        raise InputError(f"{split[0]} could be one number or two. Write decimals with a point")
    doses = {_in_unit(number, its_unit, unit) for number, its_unit in AMOUNT.findall(text)}
    if not (doses or plate or position):
        doses = {
            _bare_number(part, wells) for part in folders.parts[:-1] if re.fullmatch(NUMBER, part)
        }
    if dose := _the_one("concentration", doses):
        fitting = [well for well in fitting if f"{well.concentration:.6g}" == dose]
    words = set(map(columns.control_of, re.findall(r"[^\W\d_]{2,}", text))) - {None, Role.TREATED}
    # "Solvent control" is no negative control, and "caffeine in DMSO, 5 uM" no control at all.
    roles = set() if dose not in (None, "0") else words - {Role.NEGATIVE} or words
    if role := _the_one("control", set(map(str, roles))):
        fitting = [well for well in fitting if well.role == role]
    if not (plate or position or dose or role):
        raise InputError("Its name gives no plate, well or concentration")
    if not fitting:
        raise InputError("No well fits its name")
    return fitting


def positions(text: str) -> list[str]:
    return [f"{row.upper()}{int(column)}" for row, column in POSITION.findall(text)]


def _bare_number(folder: str, wells: Sequence[Well]) -> str:
    plates = {names.key(well.plate) for well in wells}
    if len(plates) > 1 and names.key(folder) in plates:
        raise InputError(f"Its folder {folder} could be a plate or a concentration")
    return _in_unit(folder, "", "")


def _in_unit(number: str, its_unit: str, unit: str) -> str:
    (kind, size), (wanted_kind, wanted_size) = map(
        columns.scale_of, (its_unit.replace("-", "/"), unit)
    )
    if kind != wanted_kind:
        raise InputError(f"Its name has {its_unit}, which is not the assay's unit")
    return f"{float(number.replace(',', '.')) * size / wanted_size:.6g}"


def _the_one(what: str, found: set[str]) -> str | None:
    if len(found) > 1:
        raise InputError(f"Its name gives more than one {what}")
    return next(iter(found), None)

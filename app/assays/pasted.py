"""An assay's conditions, pasted as a table with a row per condition or per plate."""

import re
from collections import defaultdict

from pydantic import BaseModel

from app import limits, names
from app.errors import InputError, TooLargeError
from app.imports import cells
from app.imports.grid import MOST_TITLE_LINES, Grid, grid_of
from app.imports.table import flag, name_in

SOURCE = "The pasted table"
HEADINGS = {
    "name": r"(condition|group|sample)s?(name)?|name",
    "strain": r"strains?|genotype",
    "treatment": r"treatment|compound|drug|rnai|bacteria|food|diet|units?|(dose|conc).*",
    "plates": r"(n|no|num|number)?(of)?(plates|replicates)",
    "label": r"plate(label|id|name|no|number)?",
    "worms": r"n|(n|no|num|number|starting)?(of)?(worms|animals)(perplate|plate)?",
    "is_control": r"(is)?control",
}
NAMING = ("name", "strain", "treatment")


class PastedPlate(BaseModel):
    label: str
    worms: int | None


class PastedCondition(BaseModel):
    """What the table does not say is left for the form."""

    name: str
    strain: str
    treatment: str
    is_control: bool
    worms: int | None  # on each plate
    plates: list[PastedPlate]


class Pasted(BaseModel):
    conditions: list[PastedCondition]
    ignored: list[str]  # the headings of other columns


def read_conditions(text: str) -> Pasted:
    grid = grid_of(text.removeprefix("\ufeff"), SOURCE, _separator(text))
    header, meanings = _header(grid)
    headings = grid.row(header) if header >= 0 else [""]
    conditions: dict[str, PastedCondition] = {}
    fields: dict[str, str] = defaultdict(str)
    for at in range(header + 1, len(grid.lines)):
        try:
            if grid.widths[at] > grid.widths[max(header, 0)] and grid.row(at)[-1].strip():
                raise InputError("it has more cells than the header")
            fields = _under(fields, _fields(grid.row(at), meanings, headings))
            _add_row(conditions, fields)
        except InputError as error:
            raise type(error)(f"{SOURCE}, line {grid.lines[at]}: {error}") from None
    if not conditions:
        raise InputError(f"{SOURCE} has a header but no conditions")
    others = (heading for heading, meaning in zip(headings, meanings, strict=True) if not meaning)
    return Pasted(
        conditions=list(conditions.values()), ignored=[*filter(None, map(names.tidy, others))]
    )


def _separator(text: str) -> str:
    """Never a space or a lone comma: both are at home in a name such as "N2, 25 °C"."""
    for separator in "\t;|,":
        rows = (line.split(separator) for line in text.splitlines()[:MOST_TITLE_LINES])
        if any(row[1:] and set(map(_meaning, row)) & set(NAMING) for row in rows):
            return separator
    return "\t"


def _meaning(heading: str) -> str | None:
    plain = re.sub(r"\(.*\)|[\W_]", "", heading.casefold())
    return next((field for field, shape in HEADINGS.items() if re.fullmatch(shape, plain)), None)


def _header(grid: Grid) -> tuple[int, list[str | None]]:
    """Its row, and what each column means. A bare list of names has none."""
    rows = [list(map(_meaning, grid.row(at))) for at in range(len(grid.lines[:MOST_TITLE_LINES]))]
    best = max(rows, key=lambda row: (any(one in NAMING for one in row), sum(map(bool, row))))
    if not set(best) & set(NAMING):
        if len(grid.columns) == 1:
            return -1, ["name"]
        raise InputError(
            f"{SOURCE} needs a header with a column named condition, strain or treatment"
        )
    for field in set(HEADINGS) - {"treatment"}:
        if best.count(field) > 1:
            twice = [one for one in grid.row(rows.index(best)) if _meaning(one) == field]
            raise InputError(f'{SOURCE}: "{twice[0]}" and "{twice[1]}" mean the same')
    return rows.index(best), best


def _fields(row: list[str], meanings: list[str | None], headings: list[str]) -> dict[str, str]:
    """Several columns of treatment join into one, each number with the unit in its heading."""
    parts = defaultdict(list)
    for cell, meaning, heading in zip(row, meanings, headings, strict=True):
        try:
            if meaning in ("plates", "worms"):
                text = str(cells.worms(cell) or "")
            else:
                text = name_in(cell) if meaning else ""
            if meaning == "is_control" and text and flag(text) is None and not _meaning(text):
                raise ValueError(", not yes or no")
        except ValueError as expected:
            raise InputError(
                f'{heading or "name"} is "{names.tidy(cell)[:40]}"{expected}'
            ) from None
        unit = re.search(r"\((.+)\)", heading) if meaning == "treatment" else None
        if meaning and text:
            parts[meaning].append(f"{text} {unit[1]}" if unit and cells.is_number(text) else text)
    return defaultdict(str, {field: " ".join(texts) for field, texts in parts.items()})


def _under(above: dict[str, str], fields: dict[str, str]) -> dict[str, str]:
    """Merged cells leave the rows below them blank. The form shows what that was taken to mean."""
    if fields["label"] and not any(fields[field] for field in NAMING):
        fields.update({field: above[field] for field in NAMING})
    elif fields["treatment"] and not (fields["strain"] or fields["name"]):
        fields["strain"] = above["strain"]
    return fields


def _add_row(conditions: dict[str, PastedCondition], fields: dict[str, str]) -> None:
    name = fields["name"] or f"{fields['strain']} {fields['treatment']}".strip()
    if not name:
        raise InputError("it names no condition")
    if names.key(name) in conditions and not fields["label"]:
        raise InputError(f'"{name}" is given twice. Tell them apart, or add a plate column')
    worms = int(fields["worms"]) if fields["worms"] else None
    is_control = bool(fields["is_control"]) and flag(fields["is_control"]) is not False
    described = {field: fields[field] for field in ("strain", "treatment")}
    new = PastedCondition(name=name, **described, is_control=is_control, worms=worms, plates=[])
    condition = conditions.setdefault(names.key(name), new)
    if int(fields["plates"] or 0) > limits.MAX_PLATES_PER_CONDITION:
        raise TooLargeError(f"a condition holds at most {limits.MAX_PLATES_PER_CONDITION} plates")
    if len(conditions) > limits.MAX_CONDITIONS_PER_ASSAY:
        raise TooLargeError(f"an assay holds at most {limits.MAX_CONDITIONS_PER_ASSAY} conditions")
    labels = [fields["label"]] if fields["label"] else range(1, int(fields["plates"] or 0) + 1)
    condition.plates += [PastedPlate(label=str(label), worms=worms) for label in labels]

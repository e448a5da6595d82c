"""The plain table: a row per plate and day, with live counts or new deaths and censored worms."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from app import limits, names
from app.errors import InputError
from app.imports.sheet import BLANKS, Row, read_sheet
from app.survival.ledger import ConditionCounts, Count, PlateCounts

ONLY_PLATE = "1"
PLACE_SPELLINGS = {
    "assay": "assay",
    "condition": "condition",
    "plate": "plate",
    "day": "day",
    "days": "day",
}
SPELLINGS = PLACE_SPELLINGS | {
    "alive": "alive",
    "live": "alive",
    "dead": "dead",
    "deaths": "dead",
    "censored": "censored",
    "censor": "censored",
}
OTHER_LOSSES = re.compile(r"censor|lost|missing|bag|crawl|escape|burrow|ruptur|explod|killed", re.I)

Place = tuple[str, str, str]  # assay, condition, plate


class Places:
    """Reads where each row belongs, giving every name its first spelling in the file."""

    def __init__(self) -> None:
        self.spellings: dict[tuple[str, ...], str] = {}
        self.known: dict[tuple[str | None, ...], Place] = {}

    def of(self, row: Row) -> Place:
        cells = tuple(map(row.cells.get, ("assay", "condition", "plate")))
        if cells not in self.known:
            if not row.name("condition"):
                raise row.error("condition is empty")
            assay = self._spelling(row.name("assay"))
            condition = self._spelling(row.name("condition"), assay)
            label = row.name("plate")
            plate = self._spelling("" if label.lower() in BLANKS else label, assay, condition)
            self.known[cells] = assay, condition, plate
        return self.known[cells]

    def _spelling(self, name: str, *within: str) -> str:
        return self.spellings.setdefault((*within, names.key(name)), name)


@dataclass
class _PlateRows:
    counts: dict[float, Count] = field(default_factory=dict)
    lines: dict[float, int] = field(default_factory=dict)


def read_plain_table(
    data: bytes, file_name: str, *, confirm_rises: bool = False
) -> list[ConditionCounts]:
    """Conditions and plates come in the order of the file."""
    sheet = read_sheet(data, file_name, SPELLINGS, required=["condition", "day"])
    if not {"alive", "dead"} & set(sheet.columns):
        raise InputError(f"{file_name}: the header has no column for alive or dead")
    if "censored" not in sheet.columns:
        for heading in filter(OTHER_LOSSES.search, sheet.ignored):
            raise InputError(
                f'{file_name}: the column "{names.tidy(heading)[:40]}" would be ignored. '
                "Put all the censored worms in one column named censored"
            )
    places = Places()
    plates: dict[Place, _PlateRows] = defaultdict(_PlateRows)
    for row in sheet.rows:
        alive, dead, censored = row.worms("alive"), row.worms("dead"), row.worms("censored")
        if alive is None and dead is None and censored is None:
            continue  # a blank is a day off, not a zero
        day = row.required_number("day", limits.MAX_DAY)
        rows = plates[places.of(row)]
        if day in rows.counts:
            raise row.error(
                f"day {day:g} of this plate is already on line {rows.lines[day]}. "
                "Give each plate its own name in a plate column, and each repeat in an assay column"
            )
        rows.counts[day] = Count(day, alive, dead, censored, confirmed=confirm_rises)
        rows.lines[day] = row.line
    if not plates:
        raise InputError(f"{file_name} has a header but no counts")
    _refuse_partly_named(plates, file_name)
    conditions: dict[tuple[str, str], list[PlateCounts]] = defaultdict(list)
    for (assay, condition, label), rows in plates.items():
        conditions[assay, condition].append(_plate(label or ONLY_PLATE, rows, file_name))
    return [
        ConditionCounts(assay, name, found, plates_named=(assay, name, "") not in plates)
        for (assay, name), found in conditions.items()
    ]


def _refuse_partly_named(plates: dict[Place, _PlateRows], file_name: str) -> None:
    """A name typed only on its block's first row would split that block in two."""
    any_assay = any(assay for assay, _, _ in plates)
    with_plates = {(assay, condition) for assay, condition, plate in plates if plate}
    for (assay, condition, plate), rows in plates.items():
        no_assay = any_assay and not assay
        if no_assay or (not plate and (assay, condition) in with_plates):
            raise Row(file_name, min(rows.lines.values()), {}).error(
                f"{'assay' if no_assay else 'plate'} is empty here but given on other rows"
            )


def _plate(label: str, rows: _PlateRows, file_name: str) -> PlateCounts:
    """The start is the first live count plus the losses up to it; with none, all the losses."""
    counts = [rows.counts[day] for day in sorted(rows.counts)]
    start, alive = 0, None
    for count in counts:
        gone = (count.dead or 0) + (count.censored or 0)
        if alive is None:
            start += gone + (count.alive or 0)
            alive = count.alive
            continue
        # A rise with no loss is a worm found again. With one, `dead` is likely a running total.
        is_found_again = not gone and (count.alive or 0) > alive
        if (
            count.dead is not None
            and count.alive not in (None, alive - gone)
            and not is_found_again
        ):
            raise Row(file_name, rows.lines[count.day], {}).error(
                f"{alive} alive before, less {gone} dead or censored, "
                f"leaves {alive - gone}, but alive is {count.alive}"
            )
        alive = alive - gone if count.alive is None else count.alive
    return PlateCounts(label, start, counts)

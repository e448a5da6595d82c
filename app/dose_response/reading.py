"""A table of counts, or of one embryo a row, as an experiment for each compound."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from pydantic import ValidationError

from app import limits, names
from app.dose_response import columns
from app.dose_response.columns import Use
from app.dose_response.records import (
    Experiment,
    Hours,
    Protocol,
    Role,
    Tally,
    WellRecord,
    check_in_order,
    check_size,
)
from app.dose_response.scores import Scores
from app.dose_response.sheet import Choices, Seen, Sheet, open_sheet
from app.errors import InputError, TooLargeError
from app.imports import headings
from app.imports.table import flag, name_in
from app.wording import list_some, plural

MAY_BE_THOUSANDS = re.compile(r"\s*[1-9]\d{0,2}[.,]\d{3}(?!\d)")


class Dose(NamedTuple):
    role: Role
    concentration: float = 0
    unit: str = ""


@dataclass
class _Compound:
    name: str
    first_row: int
    unit: str = ""
    # The rows of each well, by plate, position, role and concentration; then by time.
    wells: dict[tuple[str, str, Role, float], dict[Hours, list[int]]] = field(default_factory=dict)


def read_table(data: bytes, file_name: str, choices: Choices, seen: Seen) -> list[Experiment]:
    sheet = open_sheet(data, file_name, choices, seen)
    scores = Scores(sheet, choices)
    compounds = _compounds(sheet, names.tidy(PurePath(file_name).stem)[:100] or "Compound")
    if len(compounds) > limits.MAX_COMPOUNDS:
        raise TooLargeError(f"{file_name} has more than {limits.MAX_COMPOUNDS} compounds")
    wells = _Wells(sheet, scores)
    experiments = [
        Experiment(
            one.name, one.unit, wells.of(one), scores.defects, _protocol(sheet, one.first_row)
        )
        for one in compounds
    ]
    experiments = _with_shared_controls(experiments, seen)
    for one in experiments:
        check_size(one.compound, [well.concentration for well in one.wells])
        if len(one.scored_hours) > limits.MAX_SCORING_TIMES:
            raise TooLargeError(f"{one.compound} has more than {limits.MAX_SCORING_TIMES} times")
    if scores.is_per_embryo:
        seen.remarks.append("There is no column n, so each row is read as one embryo.")
    if wells.blank_rows:
        seen.remarks.append(f"Left unscored: {plural(wells.blank_rows, 'row')} with no count.")
    return experiments


def _names(sheet: Sheet, use: Use) -> list[str]:
    """The cells of every column with that use, joined, each name in its first spelling."""
    parsed = [sheet.table.parsed(column, name_in) for column in sheet.having(use)]
    joined = [", ".join(filter(None, row)) for row in zip(*parsed, strict=True)]
    first: dict[str, str] = {}
    spelt = {name: first.setdefault(names.key(name), name) for name in dict.fromkeys(joined)}
    return [spelt[name] for name in joined] or [""] * len(sheet.table.lines)


def _compounds(sheet: Sheet, untitled: str) -> list[_Compound]:
    table, timed = sheet.table, sheet.one(Use.HOURS)
    times: Sequence[Hours] = [None] * len(table.lines)
    if timed:
        times = table.parsed(timed, lambda cell: columns.hours(cell, timed.heading))
    found: dict[str, _Compound] = {}
    unnamed: Counter[object] = Counter()
    named = (_names(sheet, use) for use in (Use.COMPOUND, Use.PLATE, Use.WELL, Use.EMBRYO))
    rows = zip(*named, _doses(sheet), times, strict=True)
    for row, (name, plate, position, embryo, dose, hours) in enumerate(rows):
        if not name and sheet.having(Use.COMPOUND):
            raise table.error(row, "there is no compound. Name it on every row")
        compound = found.setdefault(name, _Compound(name or untitled, row))
        concentration = _in_its_unit(sheet, row, compound, dose)
        if not (position := position or embryo):  # then rows keep their order from time to time
            unnamed[place := (name, plate, dose.role, concentration, hours)] += 1
            position = str(unnamed[place])
        well = compound.wells.setdefault((plate, position, dose.role, concentration), {})
        well.setdefault(hours, []).append(row)
    return list(found.values())


def _in_its_unit(sheet: Sheet, row: int, compound: _Compound, dose: Dose) -> float:
    if dose.role is not Role.TREATED:
        return 0
    compound.unit = compound.unit or dose.unit
    if dose.unit in ("", compound.unit):
        return dose.concentration
    (kind, size), (its_kind, its_size) = map(columns.scale_of, (dose.unit, compound.unit))
    if kind != its_kind:
        raise sheet.table.error(row, f"{compound.name} is in both {compound.unit} and {dose.unit}")
    return float(f"{dose.concentration * size / its_size:.12g}")


def _doses(sheet: Sheet) -> Iterator[Dose]:
    table, column = sheet.table, sheet.having(Use.CONCENTRATION)[0]
    if unclear := _unclear_numbers(column.values):
        cause = f'"{unclear[0]}" could be in thousands or have decimals. Use no thousands separator'
        raise table.error(column.cells.index(unclear[0]), cause)
    marked = sheet.one(Use.CONTROL)
    roles = table.parsed(marked, _role) if marked else [None] * len(table.lines)
    parsed = table.parsed(column, _dose)
    units, compounds = _names(sheet, Use.UNIT), _names(sheet, Use.COMPOUND)
    by_name = _controls_by_name(compounds, parsed)
    for row, (dose, role, unit, name) in enumerate(
        zip(parsed, roles, units, compounds, strict=True)
    ):
        if role not in (None, Role.TREATED):
            yield Dose(role)
        elif dose and dose.concentration and (role or not by_name[name]):
            yield dose._replace(unit=dose.unit or unit or columns.unit_in(column.heading))
        elif dose and dose.role not in (Role.NEGATIVE, Role.TREATED):
            yield dose
        elif named_role := by_name[name]:
            yield Dose(named_role)
        elif dose:
            yield dose
        else:
            raise table.error(row, "there is no concentration. Give 0 for controls")


def _controls_by_name(compounds: list[str], doses: list[Dose | None]) -> dict[str, Role | None]:
    """DMSO at one strength, beside a compound's series, is its control. A series is a test."""
    strengths: dict[str, set[float]] = defaultdict(set)
    for name, dose in zip(compounds, doses, strict=True):
        strengths[name] |= {dose.concentration} - {0} if dose else set()
    most = int(any(len(some) > 1 for some in strengths.values()))
    return {
        name: columns.control_named(name) if len(some) <= most else None
        for name, some in strengths.items()
    }


def _unclear_numbers(cells: Sequence[str]) -> list[str]:
    """1,200 is unclear unless the column has decimal commas, and 1.200 is unclear if it has."""
    has_decimal_commas = any("," in cell and not MAY_BE_THOUSANDS.match(cell) for cell in cells)
    mark = "." if has_decimal_commas else ","
    return [cell for cell in cells if mark in cell and MAY_BE_THOUSANDS.match(cell)]


def _dose(cell: str) -> Dose | None:
    if headings.is_blank(cell):
        return None
    if (role := columns.control_of(cell)) not in (None, Role.TREATED):
        return Dose(role)
    concentration, unit = columns.amount(cell)
    return Dose(Role.TREATED, concentration, unit) if concentration else Dose(Role.NEGATIVE)


def _role(cell: str) -> Role | None:
    if headings.is_blank(cell) or flag(cell) is False:
        return None
    if role := Role.NEGATIVE if flag(cell) else columns.control_of(cell):
        return role
    raise ValueError(f", not one of {list_some(list(Role), len(Role))}")


class _Wells:
    def __init__(self, sheet: Sheet, scores: Scores) -> None:
        self.table, self.scores, self.blank_rows = sheet.table, scores, 0
        self.embryos = _names(sheet, Use.EMBRYO)
        self.excluded = [
            "" if headings.is_blank(text) or flag(text) is False else text
            for text in _names(sheet, Use.EXCLUDED)
        ]

    def of(self, compound: _Compound) -> list[WellRecord]:
        wells = (self._well(place, rows) for place, rows in compound.wells.items())
        return [well for well in wells if well.embryos]

    def _well(
        self, place: tuple[str, str, Role, float], rows_by_time: dict[Hours, list[int]]
    ) -> WellRecord:
        tallies, size = {}, 0
        every_row = [row for rows in rows_by_time.values() for row in rows]
        for hours, rows in rows_by_time.items():
            told_apart = self.scores.is_per_embryo and len({self.embryos[row] for row in rows})
            if len(rows) > max(told_apart, 1):
                cause = f"well {place[1]} is also on line {self.table.lines[rows[0]]}"
                raise self.table.error(rows[-1], f"{cause}. Give each its plate, time or embryo")
            size = max(size, sum(map(self.scores.size, rows)))
            for headed in self.scores.headed_hours:
                looks = [tally for row in rows if (tally := self.scores.tally(row, headed))]
                self.blank_rows += len(rows) - len(looks)
                if looks:
                    tally = Tally.of_embryos(looks) if looks[1:] else looks[0]
                    tallies[hours if headed is None else headed] = tally
        try:
            check_in_order(tallies)
            _refuse_if_the_dead_were_dropped(tallies)
        except InputError as error:
            raise self.table.error(every_row[-1], str(error)) from None
        reason = next(filter(None, (self.excluded[row] for row in every_row)), "")
        size = max([size, *(tally.n for tally in tallies.values())])
        return WellRecord(*place, size, reason, tallies)


def _refuse_if_the_dead_were_dropped(tallies: dict[Hours, Tally]) -> None:
    """Then n is those still at risk, and dead is only the new deaths."""
    looks = [tallies[when] for when in sorted(tallies, key=lambda when: when or 0)]
    for before, after in pairwise(look for look in looks if not look.from_photos):
        if before.dead and after.n == before.n - before.dead:
            raise InputError(
                f"n falls from {before.n} to {after.n}, by the number that died. Keep the dead in "
                "n, and give all the dead so far"
            )


def _protocol(sheet: Sheet, row: int) -> Protocol:
    given = {
        columns.SETTINGS.get(headings.key(column.heading), column.label): column.cells[row]
        for column in sheet.having(Use.SETTING)
        if not headings.is_blank(column.cells[row])
    }
    try:
        return Protocol.model_validate(
            {name: cell.strip().lower().replace(",", ".") for name, cell in given.items()}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise sheet.table.error(row, f"{fault['loc'][0]}: {fault['msg']}") from None


def _with_shared_controls(experiments: list[Experiment], seen: Seen) -> list[Experiment]:
    """Controls listed under a name of their own, such as DMSO, serve every compound."""

    def is_shared(one: Experiment) -> bool:
        roles = {well.role for well in one.wells}
        is_named_so = columns.control_named(one.compound) or roles == {Role.POSITIVE}
        return bool(is_named_so) and Role.TREATED not in roles

    shared = list(filter(is_shared, experiments))
    tested = [one for one in experiments if not is_shared(one)]
    if not (shared and tested):
        return experiments
    listed = list_some([one.compound for one in shared])
    seen.remarks.append(f"The controls under {listed} serve each compound that has none like them.")
    controls = [well for one in shared for well in one.wells]
    if len(controls) * len(tested) > limits.MAX_DOSE_TABLE_ROWS:
        raise TooLargeError(f"{listed} has too many wells to share. Give its counts by plate")

    def lacking(one: Experiment) -> list[WellRecord]:
        roles = {well.role for well in one.wells}
        return [well for well in controls if well.role not in roles]

    return [replace(one, wells=lacking(one) + one.wells) for one in tested]

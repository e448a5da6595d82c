"""A row per plate and day, with live counts, or deaths and censored worms as new or running."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from app.errors import InputError
from app.imports import headings, running
from app.imports.days import days_in, note_start_dates
from app.imports.places import ONLY_PLATE, Place, as_conditions, places_of
from app.imports.reading import Choice, Layout, Question, Role, choice
from app.imports.replicas import refuse_replica_set
from app.imports.table import Column, Table
from app.imports.tallies import Rows, as_reasons, first_misfit, gone
from app.survival.ledger import ConditionCounts, Count, PlateCounts, Reasons
from app.wording import list_some, plural

CENSOR_THE_REST = choice("Worms gone unexplained are censored", unexplained="censored")


def read_counts(table: Table) -> list[ConditionCounts]:
    places, time = places_of(table), table.one(Role.DAY, Role.DATE)
    assert time
    days = days_in(table, time)
    if None in days:
        raise table.error(days.index(None), f"{time.label} is empty")
    note_start_dates(table, [place[0] for place in places])
    remarks_before = len(table.findings.remarks)
    counts = _counts(table, days)
    rows: Rows = defaultdict(list)
    for row, place in enumerate(places):
        rows[place].append(row)
    for found in rows.values():
        found.sort(key=lambda row: counts[row].day)
    sizes = table.worms(table.one(Role.START))
    refuse_replica_set(table, rows, counts, sizes)
    _refuse_repeated_days(table, rows, counts)
    if totals := running.running_columns(table, rows, counts):
        del table.findings.remarks[remarks_before:]  # made of the columns as they were
        counts = _counts(running.all_running(table, rows, totals), days)
        running.make_new(table, rows, counts)
    if table.reading.unexplained:
        _censor_the_unexplained(table, rows, counts, sizes)
    plates = {
        place: PlateCounts(
            place[2] or ONLY_PLATE, _start(table, found, counts), [counts[row] for row in found]
        )
        for place, found in rows.items()
    }
    return as_conditions(
        table, places, with_starts(table, plates, _stated(table, rows, counts, sizes))
    )


def _counts(table: Table, days: Sequence[float | None]) -> list[Count]:
    alive, dead = (table.worms(table.one(role)) for role in (Role.ALIVE, Role.DEAD))
    censored, reasons = _censoring(table)
    confirmed = table.reading.confirm_rises
    counts = [
        Count(day or 0.0, left, died, lost, confirmed=confirmed, reasons=why)
        for day, left, died, lost, why in zip(days, alive, dead, censored, reasons, strict=True)
    ]
    if table.one(Role.METHOD):
        _add_camera_work(table, counts)
    return counts


def counted_by_camera(table: Table) -> list[bool]:
    column = table.one(Role.METHOD)
    if column is None:
        return [False] * len(table.lines)
    return table.parsed(column, lambda cell: headings.key(cell) in ("photo", "photos", "camera"))


def _add_camera_work(table: Table, counts: list[Count]) -> None:
    """Statistics date a camera's deaths and losses otherwise than a person's."""
    vanished = table.worms(table.one(Role.VANISHED))
    for row, by_camera in enumerate(counted_by_camera(table)):
        if by_camera or vanished[row]:
            lost = min(vanished[row] or 0, counts[row].censored or 0)
            counts[row] = replace(counts[row], by_camera=by_camera, vanished=lost)


def _censoring(table: Table) -> tuple[list[int | None], list[Reasons]]:
    columns = table.having(Role.CENSORED)
    kinds = [headings.reason_of(column.heading) for column in columns]
    general = [at for at, kind in enumerate(kinds) if kind is None]
    if len(general) > 1 and not any(columns[at].is_chosen for at in general):
        labels = [columns[at].label for at in general]
        raise Question(
            f"{table.name}: two columns mean censored.",
            *(choice(f'Leave out "{one}"', column={one: Role.IGNORE}) for one in labels),
            choice("Add them up", column=dict.fromkeys(labels, Role.CENSORED)),
        )
    if len(columns) == len(general) <= 1:
        censored = table.worms(table.one(Role.CENSORED))
        stated = table.one(Role.REASON)
        if stated is None:
            return censored, [()] * len(censored)
        named = table.parsed(stated, headings.reason_of)
        return censored, [as_reasons([pair]) for pair in zip(named, censored, strict=True)]
    rows = list(zip(*map(table.worms, columns), strict=True))
    reasons = {row: as_reasons(zip(kinds, row, strict=True)) for row in set(rows)}
    explained = {row: sum(worms for _, worms in reasons[row]) for row in reasons}
    in_general = {row: sum(row[at] or 0 for at in general) for row in reasons}
    fits_within = bool(general) and all(explained[row] <= in_general[row] for row in reasons)
    is_within = fits_within and table.reading.reasons != "extra"
    if table.reading.reasons == "within" and not fits_within:
        raise InputError(f"{table.name} has more worms under its reasons than it has censored")
    if any(explained.values()):
        _note_reasons(table, [c for c, kind in zip(columns, kinds, strict=True) if kind], is_within)
    totals = {
        row: in_general[row] + (0 if is_within else explained[row])
        for row in reasons
        if any(worms is not None for worms in row)
    }
    return list(map(totals.get, rows)), list(map(reasons.__getitem__, rows))


def _note_reasons(table: Table, columns: Sequence[Column], is_within: bool) -> None:
    labels = list_some([f'"{column.label}"' for column in columns])
    if not is_within:
        table.findings.note(f"Worms under {labels} are counted as censored.")
    elif not table.one(Role.ALIVE):  # which would show it if this were wrong
        table.findings.note(
            f"Worms under {labels} are taken to be among those censored.",
            choice("They are censored in addition", reasons="extra"),
        )


def _refuse_repeated_days(table: Table, rows: Rows, counts: Sequence[Count]) -> None:
    for found in rows.values():
        for first, second in pairwise(found):
            if counts[first].day != counts[second].day:
                continue
            apart = [
                choice(f'"{column.label}" is the {role}', column={column.label: role})
                for column in table.having(Role.IGNORE, Role.DETAIL)
                if column.keys[first] != column.keys[second] and len(column.values) < len(counts)
                for role in (Role.PLATE, Role.CONDITION)
            ]
            if not table.one(Role.ALIVE) and table.findings.layout is Layout.COUNTS:
                apart.append(choice("Add up the rows of a day", layout=Layout.WORMS))
            raise Question(
                f"{table.at(second)}: day {counts[second].day:g} of this plate is already on line "
                f"{table.lines[first]}. Give each plate its own name in a plate column, and each "
                "repeat in an assay column.",
                *apart[-7:],
            )


def _censor_the_unexplained(
    table: Table, rows: Rows, counts: list[Count], sizes: list[int | None]
) -> None:
    """Worms that are neither found alive nor dead are censored on the day that they are missed."""
    for found in rows.values():
        left = None
        for row in found:
            count = counts[row]
            seen = sizes[row] if count.alive is None else count.alive + gone(count)
            if left is not None and seen is not None and seen < left and count.dead is not None:
                counts[row] = replace(count, censored=(count.censored or 0) + left - seen)
            before = left if seen is None else seen
            left = None if before is None else before - gone(count)
    if not table.one(Role.ALIVE):  # the first number scored is the start
        for row in (row for found in rows.values() for row in found[1:]):
            sizes[row] = None


def _start(table: Table, found: Sequence[int], counts: Sequence[Count]) -> int:
    """The first live count plus the losses up to it; with none, all the losses."""
    if (column := table.one(Role.ALIVE)) and (misfit := first_misfit(found, counts)):
        row, alive = misfit
        lost = gone(counts[row])
        ways = [
            choice(f'"{column.label}" is before the losses', column={column.label: Role.START}),
            choice(f'Leave out "{column.label}"', column={column.label: Role.IGNORE}),
        ]
        raise Question(
            f"{table.at(row)}: {alive} alive before, less {lost} dead or censored, "
            f"leaves {alive - lost}, but alive is {counts[row].alive}.",
            *([CENSOR_THE_REST] if (counts[row].alive or 0) < alive - lost else []),
            *([] if table.reading.losses else [running.ARE_RUNNING]),
            *(ways if table.findings.layout is Layout.COUNTS else []),
        )
    start = 0
    for row in found:
        start += gone(counts[row])
        if (alive_then := counts[row].alive) is not None:
            return start + alive_then
    return start


def _stated(
    table: Table, rows: Rows, counts: Sequence[Count], sizes: Sequence[int | None]
) -> dict[Place, int]:
    """Starting numbers, from a column of them or of worms at risk. Other totals are left out."""
    column = table.one(Role.START)
    if column is None:
        return {}
    stated = {}
    for place, found in rows.items():
        given = [(size, gone(counts[row])) for row in found if (size := sizes[row]) is not None]
        is_constant = len({size for size, _ in given}) <= 1
        is_at_risk = all(size - lost == later for (size, lost), (later, _) in pairwise(given))
        if not (is_constant or is_at_risk or column.is_chosen):
            _ask_if_scored(table, column, given)
            column.role = Role.IGNORE
            return {}
        if given:
            stated[place] = given[0][0]
    return stated


def _ask_if_scored(table: Table, column: Column, given: Sequence[tuple[int, int]]) -> None:
    """Of each day's total and losses. A total that falls faster has lost worms unrecorded."""
    dwindles = all(size - lost >= later for (size, lost), (later, _) in pairwise(given))
    if dwindles and not table.one(Role.ALIVE):
        raise Question(
            f'{table.name}: "{column.label}" falls by more than the dead and the censored.',
            CENSOR_THE_REST,
            *_leaving_out_starts(table),
        )


def with_starts(
    table: Table, plates: dict[Place, PlateCounts], stated: dict[Place, int]
) -> dict[Place, PlateCounts]:
    """Gives plates their stated starting numbers. Worms never lost are alive on the last day.

    A number that is the sum of the condition's plates is its total, and not each plate's.
    """
    accounted: Counter[tuple[str, str]] = Counter()
    sizes: dict[tuple[str, str], list[int | None]] = defaultdict(list)
    for place, plate in plates.items() if stated else ():
        accounted[place[:2]] += plate.start
        sizes[place[:2]].append(stated.get(place))
    for condition, (size, *others) in sizes.items():
        is_shared = size and set(others) == {size} and size != table.reading.worms_per_plate
        # Under a heading of its own, it is doubted only once the plates come near it.
        doubted_from = (size or 0) / 2 if _leaving_out_starts(table) else 0
        if size and is_shared and doubted_from < accounted[condition] < size:
            raise Question(
                f"{table.name}: the plates of {condition[1]} account for {accounted[condition]} "
                f"worms in all. If {size} is the number for all of them together, give each "
                "plate its own.",
                choice(f"Each plate began with {size}", worms_per_plate=size),
                *_leaving_out_starts(table),
            )
    unstated = []
    for place, plate in plates.items():
        start = stated.get(place, table.reading.worms_per_plate if plate.losses_only else None)
        if start is None:
            unstated += [place[1]] * plate.losses_only
        elif start != plate.start and stated.get(place) != accounted[place[:2]]:
            plates[place] = _started_with(table, place, plate, start)
    size = headings.size_in(table.caption) if unstated else None
    accounts = [plate.start for plate in plates.values()]
    if size and max(accounts) <= size and min(accounts) < size != sum(accounts):
        table.findings.warn(
            f"The title speaks of {size} worms, but some plates account for fewer.",
            choice(f"Each plate began with {size}", worms_per_plate=size),
        )
    if unstated:
        some = f" for {list_some(list(dict.fromkeys(unstated)))}" * (len(unstated) < len(plates))
        table.findings.note(
            f"The table gives no starting number{some}, so it is taken as finished: no worm is "
            "left alive. If it is still running, give the worms that each plate began with.",
            takes="worms_per_plate",
        )
    return plates


def _started_with(table: Table, place: Place, plate: PlateCounts, start: int) -> PlateCounts:
    *earlier, last = plate.counts
    if plate.losses_only and start > plate.start:
        last = replace(last, alive=start - plate.start)
        return replace(plate, start=start, counts=[*earlier, last])
    if start > plate.start and all(count.dead is None for count in plate.counts):
        return replace(plate, start=start)
    title = ", plate ".join(filter(None, place[1:]))
    raise Question(
        f"{table.name}: {title} began with {plural(start, 'worm')}, but the table accounts for "
        f"{plate.start}.",
        *_leaving_out_starts(table),
    )


def _leaving_out_starts(table: Table) -> list[Choice]:
    typed = [column for column in table.having(Role.START) if column.is_typed]
    return [choice(f'Leave out "{one.label}"', column={one.label: Role.IGNORE}) for one in typed]

"""Which layout a table has and what each column is, by heading, content and the user's word."""

import re
from collections.abc import Sequence
from itertools import pairwise

from app import names
from app.errors import InputError
from app.imports import cells, headings
from app.imports.reading import Layout, Question, Role, Unrecognised, choice
from app.imports.table import Column, Table, day_headings, flag, groups
from app.wording import list_some

TIMES = (Role.DAY, Role.DATE)
COUNTED = (Role.ALIVE, Role.DEAD, Role.CENSORED)
NAMING = (Role.ASSAY, Role.REPEAT, Role.CONDITION, Role.PLATE)
SINGLE = (Role.ALIVE, Role.DEAD, Role.START, Role.START_DATE, Role.WEIGHT, Role.STATUS)
MOST_OFFERED = 6
MOST_FATES = 20


def assign_roles(table: Table) -> Layout:
    for column in table.columns:
        column.role = _by_heading(column)
    _apply_choices(table)
    layout = table.reading.layout or _layout(table)
    table.findings.layout = layout
    if layout in (Layout.COUNTS, Layout.WORMS):
        _settle_long(table, layout)
    else:
        _settle_wide(table, layout)
    return layout


def _by_heading(column: Column) -> Role:
    role = headings.role_of(column.heading)
    if role is None and column.is_numeric and headings.is_a_dose(column.heading):
        return Role.CONDITION
    if role is None or not (column.values or role is Role.CONDITION):
        return Role.IGNORE
    if role in (Role.DAY, Role.DEAD, Role.CENSORED, Role.START) and column.mostly(cells.is_date):
        return {Role.START: Role.START_DATE, Role.CENSORED: Role.CENSORED_ON}.get(role, Role.DATE)
    if role in (Role.START, Role.WEIGHT) and not column.is_numeric:
        return Role.IGNORE
    if role is Role.DAY and headings.time_rank(column.heading) > 1:  # "Time" may be of the clock
        return role if column.mostly(cells.is_day) else Role.IGNORE
    return role


def _apply_choices(table: Table) -> None:
    by_label = {names.key(column.label): column for column in table.columns}
    for label, role in table.reading.column.items():
        column = by_label.get(names.key(label))
        if column is None:
            labels = list_some([f'"{one.label}"' for one in table.columns], 40)
            raise InputError(f'{table.name} has no column "{label}". It has {labels}')
        column.role, column.is_chosen = role, True
    for roles in (TIMES, (Role.PLATE,), *((role,) for role in SINGLE)):
        if any(column.is_chosen for column in table.having(*roles)):
            _drop([column for column in table.having(*roles) if not column.is_chosen])


def _drop(columns: Sequence[Column]) -> None:
    for column in columns:
        column.role = Role.IGNORE


def _time(table: Table) -> Column | None:
    has_counts = table.one(Role.ALIVE, Role.DEAD) is not None

    def rank(column: Column) -> tuple[bool, bool, int]:
        is_of_counts = has_counts and headings.key(column.heading) in ("day", "days")
        return column.role is Role.DATE, not is_of_counts, headings.time_rank(column.heading)

    return min(table.having(*TIMES), key=rank, default=None)


def _repeats(table: Table, time: Column, by: Sequence[Column]) -> bool:
    """Whether two rows share their time and those columns."""
    rows = [row for row in groups([*by, time], 0) if not headings.is_blank(row[-1])]
    return len(set(rows)) < len(rows)


def _measure_column(table: Table) -> Column | None:
    for column in table.having(Role.MEASURE, Role.STATUS, Role.IGNORE):
        if column.is_chosen:
            if column.role is Role.MEASURE:
                return column
        elif 1 < len(column.values) < MOST_FATES and all(map(headings.measure_of, column.values)):
            return column
    return None


def _layout(table: Table) -> Layout:
    time = _time(table)
    has_days_down = time and time.mostly(cells.is_time)
    if not has_days_down and day_headings([column.heading for column in table.columns]):
        return Layout.DAY_COLUMNS
    if time is None:
        raise _ask_for_time(table)
    numbers = [column for column in table.unknown() if column.is_numeric]
    is_wide = _has_measures_side_by_side(table, numbers) or _has_losses_beside(table, time, numbers)
    if table.one(Role.NUMBERS) or is_wide:
        return Layout.DAY_ROWS
    if table.one(*COUNTED):
        return _long_layout(table, time)
    is_lifespan = headings.time_rank(time.heading) == 0 or (
        time.role is Role.DATE and bool(re.search("death|die|dod", headings.key(time.heading)))
    )
    if measure := _measure_column(table):
        counts_living = Role.ALIVE in map(headings.measure_of, measure.values)
        is_weighted = table.one(Role.WEIGHT) and counts_living
        if is_weighted or (numbers and measure.role is not Role.STATUS and not is_lifespan):
            return Layout.DAY_ROWS
        measure.role = Role.STATUS
    if table.one(Role.STATUS) or any(map(_holds_fates, table.unknown())):
        return Layout.WORMS
    return _layout_without_counts(table, time, numbers, is_lifespan)


def _holds_fates(column: Column) -> bool:
    fates = set(map(headings.fate_of, column.values[:MOST_FATES]))
    return "dead" in fates and None not in fates


def _has_measures_side_by_side(table: Table, numbers: Sequence[Column]) -> bool:
    for role in (Role.ALIVE, Role.DEAD):
        twins = table.having(role)
        if (
            len({tuple(column.above) for column in twins}) > 1
            and len({c.heading for c in twins}) == 1
        ):
            return True
    return not table.one(Role.ALIVE, Role.DEAD) and (
        sum(bool(headings.name_and_measure(column.heading)) for column in numbers) > 1
    )


def _has_losses_beside(table: Table, time: Column, numbers: Sequence[Column]) -> bool:
    """As in "Day, N2, censored, daf-2, censored"."""
    followed = [
        after
        for column, after in pairwise(table.columns)
        if (column in numbers or (column.role is Role.CONDITION and column.is_numeric))
        and not headings.measure_of(column.heading)
        and headings.measure_of(after.heading) in COUNTED
    ]
    if len({names.key(column.heading) for column in followed}) < len(followed):
        return True
    if not followed or table.one(Role.ALIVE, Role.DEAD) or headings.time_rank(time.heading) == 0:
        return False
    is_of_counts = len(numbers) == 1 and not numbers[0].is_flag
    is_of_counts = is_of_counts and table.columns.index(time) < table.columns.index(numbers[0])
    return is_of_counts and not _repeats(table, time, table.having(*NAMING))


def _long_layout(table: Table, time: Column) -> Layout:
    """A `dead` of 0 is a quiet day in a table of counts, and a censored worm in one of worms."""
    dead, censored = table.one(Role.DEAD), table.having(Role.CENSORED)
    alive = table.one(Role.ALIVE)
    if alive and alive.is_flag and not dead and headings.time_rank(time.heading) == 0:
        alive.role = Role.CENSORED  # still alive at that age
        return Layout.WORMS
    if alive or (dead and not dead.is_flag and dead.is_numeric):
        return Layout.COUNTS
    if not dead or not dead.is_numeric or headings.time_rank(time.heading) == 0:
        return Layout.WORMS
    if not all(column.is_flag for column in censored):
        return Layout.COUNTS
    marks = set(groups([dead, *censored], len(table.lines)))
    has_quiet_rows = not all(any(map(flag, row)) for row in marks)
    if censored and has_quiet_rows:
        return Layout.COUNTS
    if _repeats(table, time, table.having(*NAMING)):
        return Layout.WORMS
    if not has_quiet_rows or is_plain(table):
        return Layout.COUNTS
    raise Question(
        f'{table.name}: "{dead.label}" holds only 1 and 0. What is a row with 0?',
        choice("A worm that was censored", layout=Layout.WORMS),
        choice("A day with no death", layout=Layout.COUNTS),
    )


def is_plain(table: Table) -> bool:
    """Whether it has the headings of the plain table, and they tell its rows apart."""
    named = {headings.key(column.heading): column for column in table.columns}
    day = named.get("day") or named.get("days")
    place = [named[key] for key in ("assay", "condition", "plate") if key in named]
    counted = table.having(*COUNTED)
    if not day or "condition" not in named or not table.one(Role.ALIVE, Role.DEAD):
        return False
    filled = (
        not all(map(headings.is_blank, row))
        for row in zip(*(c.cells for c in counted), strict=True)
    )
    if not _repeats(table, day, place):
        return True
    rows = [row for row, has in zip(groups([*place, day], 0), filled, strict=True) if has]
    return len(set(rows)) == len(rows)


def _layout_without_counts(
    table: Table, time: Column, numbers: Sequence[Column], is_lifespan: bool
) -> Layout:
    others = [c for c in table.columns if c.values and c.role not in (*TIMES, Role.START_DATE)]
    series = [c for c in others if c.is_numeric and not headings.is_derived(c.heading)]
    naming = [column for column in table.having(*NAMING) if not column.is_numeric]
    repeats = _repeats(table, time, [])
    if series and not naming and all(column.is_flag for column in series):
        filled = sum(not headings.is_blank(cell) for column in series for cell in column.cells)
        if repeats or is_lifespan or filled <= len(table.lines) * max(len(series) - 1, 1):
            return Layout.PRISM
    shares = [column for column in others if headings.is_a_share(column.heading)]
    if shares and not (series or is_lifespan):
        raise Unrecognised(
            f'{table.name}: "{shares[0].label}" holds fractions or percentages. Statistics need '
            "the numbers of worms."
        )
    flags = [column for column in table.unknown() if column.is_flag]
    if is_lifespan and not flags:
        return Layout.WORMS
    if not is_lifespan and series and not naming and not repeats:
        return Layout.DAY_ROWS
    if not is_lifespan and len(numbers) > 1 and not _repeats(table, time, table.having(*NAMING)):
        return Layout.DAY_ROWS
    numbers = [*numbers, *table.having(Role.START, Role.WEIGHT)]
    if not flags and not numbers and _repeats(table, time, table.having(*NAMING)):
        return Layout.WORMS
    offered = [
        choice(f'"{c.label}" is 1 for a death', column={c.label: Role.STATUS}) for c in flags
    ]
    for column in [] if is_lifespan else [one for one in numbers if one not in flags]:
        for role in (Role.DEAD, Role.ALIVE):
            offered.append(
                choice(f'"{column.label}" counts the {role}', column={column.label: role})
            )
    raise (Question if is_lifespan else Unrecognised)(
        f"{table.name}: the header has no column for alive or dead.",
        *offered[:MOST_OFFERED],
        choice("The rows are of worms that died", layout=Layout.WORMS),
    )


def _ask_for_time(table: Table) -> Question:
    filled = [column for column in table.columns if column.values]
    numeric = [column for column in filled if column.mostly(cells.is_time)]
    offered = [
        choice(f'"{column.label}" is the day', column={column.label: Role.DAY})
        for column in numeric[:MOST_OFFERED]
    ]
    if filled and numeric == filled and not table.one(*COUNTED):
        offered = [
            *offered[:1],
            choice("Each number is a worm's lifespan", layout=Layout.LIFESPANS),
        ]
        return Question(f"{table.name}: no column is headed as a day, an age or a date.", *offered)
    return Unrecognised(
        f"{table.name}: found no header row with a column for the day, the age or the date.",
        *offered,
    )


def _required_time(table: Table) -> Column:
    if time := _time(table):
        return time
    raise _ask_for_time(table)


def _settle_long(table: Table, layout: Layout) -> None:
    twins = [c for c in table.having(*TIMES) if headings.key(c.heading) in ("day", "days")]
    _refuse_twins(table, twins)
    time = _required_time(table)
    for column in (time, *table.having(*NAMING)):  # as where a second table stands beside it
        same = [one for one in table.having(column.role) if one.heading == column.heading]
        _refuse_twins(table, [] if column.is_chosen or column.role is Role.IGNORE else same)
    _refuse_days_of_the_week(table, time)
    _drop([column for column in table.having(*TIMES) if column is not time])
    for role in SINGLE:
        _refuse_twins(table, table.having(role))
    for column in table.unknown():
        is_loss = headings.reason_of(column.heading) or "censor" in headings.key(column.heading)
        if is_loss and (column.is_numeric or column.is_flag):
            column.role = Role.CENSORED
        elif not table.one(Role.STATUS, *COUNTED) and _holds_fates(column):
            column.role = Role.STATUS
    if layout is Layout.COUNTS and not table.one(Role.ALIVE, Role.DEAD):
        raise Question(f"{table.name}: the header has no column for alive or dead.")
    if layout is Layout.COUNTS:
        _drop(table.having(Role.STATUS, Role.WEIGHT, Role.CENSORED_ON))
        _settle_exclusions(table)
        _ask_about_other_losses(table)
        return
    _drop(table.having(Role.ALIVE))
    for column in table.having(Role.CENSORED):
        is_general = not (column.is_chosen or column.is_flag or table.one(Role.DEAD))
        if is_general and column.is_numeric and _holds_own_ages(column, time):
            column.role = Role.CENSORED_ON
    _settle_weight(table, time)


def _holds_own_ages(censored: Column, time: Column) -> bool:
    pairs = zip(censored.keys, time.keys, strict=True)
    return all(headings.is_blank(own) or headings.is_blank(age) or own == age for own, age in pairs)


def _refuse_days_of_the_week(table: Table, time: Column) -> None:
    for column in table.having(Role.DAY):
        is_weeks = column is not time and headings.time_unit(column.heading) == "weeks"
        if is_weeks and column.values[1:] and max(map(cells.amount, time.values), default=0) <= 7:
            raise Question(
                f'{table.name}: "{time.label}" seems to start again with each "{column.label}". '
                "Give one column of days since the start.",
                choice("It does count from the start", column={time.label: Role.DAY}),
            )


def _settle_exclusions(table: Table) -> None:
    """Beside counts, "excluded" may be worms that were censored, or a mark on a bad plate."""
    for column in [one for one in table.having(Role.EXCLUDED) if not one.is_chosen]:
        if all(flag(cell) is False for cell in column.values):
            column.role = Role.IGNORE
        elif column.is_numeric and not column.is_flag and not table.one(Role.CENSORED):
            column.role = Role.CENSORED
        else:
            raise Question(
                f'{table.name}: what does "{column.label}" hold?',
                choice("Marks on rows to leave out", column={column.label: Role.EXCLUDED}),
                choice("Worms that were censored", column={column.label: Role.CENSORED}),
                choice("Neither", column={column.label: Role.IGNORE}),
            )


def _holds_worms(column: Column) -> bool:
    return all(cells.is_number(cell) and names.key(cell).isdigit() for cell in column.values)


def _ask_about_other_losses(table: Table) -> None:
    """Unless the living and the dead check each other, a strange column of losses goes unseen."""
    is_checked = table.one(Role.ALIVE) and table.one(Role.DEAD)
    for column in [] if is_checked else filter(_holds_worms, table.unknown()):
        is_likely = {"", "0"} & set(column.keys) or headings.tells_of_a_loss(column.heading)
        if is_likely and set(column.keys) - {"", "0"} and not is_plain(table):
            raise Question(
                f'{table.name}: does "{column.label}" count worms that left the plate?',
                choice("Yes, as censored", column={column.label: Role.CENSORED}),
                choice("No", column={column.label: Role.IGNORE}),
                choice("It counts the living", column={column.label: Role.ALIVE}),
                choice("It is part of the condition", column={column.label: Role.CONDITION}),
            )


def _settle_weight(table: Table, time: Column) -> None:
    """In a table of worms, "n" may be a weight, a serial number or the plate's total."""
    doubtful, sizes = [], []
    for column in table.having(Role.START, Role.WEIGHT):
        if column.is_chosen or re.search("freq|count", headings.key(column.heading)):
            continue
        column.role = Role.IGNORE
        doubtful += [column] * (headings.key(column.heading) in ("n", "number", "nworms"))
        sizes += [column] * (len(column.values) > 1)
    # Worms counted by hand share their days, so rows that never do are likely tallies.
    apart = table.having(*NAMING, *COUNTED, Role.STATUS)
    if (sizes or table.unknown()) and _holds_worms(time) and not _repeats(table, time, apart):
        doubtful += filter(_holds_worms, [*sizes, *table.unknown()])
    wide = [choice("Each column counts its own worms", layout=Layout.DAY_ROWS)] * (
        len(set(doubtful)) > 1
    )
    for column in [] if table.one(Role.WEIGHT) else doubtful:
        if column.values != ["1"]:
            raise Question(
                f'{table.name}: does "{column.label}" say how many worms each row stands for?',
                choice("Yes", column={column.label: Role.WEIGHT}),
                choice("No, each row is one worm", column={column.label: Role.IGNORE}),
                *wide,
            )


def _refuse_twins(table: Table, twins: Sequence[Column]) -> None:
    if len(twins) < 2:
        return
    role = twins[0].role
    if role is Role.START and not any(column.is_chosen for column in twins):
        _drop(twins)
        return
    # "Dead" beside "Total dead": the bare word is the count of the day.
    bare = [one for one in twins if not re.search("total|cum", headings.key(one.heading))]
    if len(bare) == 1 and not bare[0].is_chosen:
        _drop([one for one in twins if one is not bare[0]])
        return
    raise Question(
        f"{table.name}: two columns mean {role}.",
        *(
            choice(
                f'Use "{column.label}"',
                column={one.label: role if one is column else Role.IGNORE for one in twins},
            )
            for column in twins[:MOST_OFFERED]
        ),
    )


def _settle_day_columns(table: Table) -> None:
    days = set(day_headings([column.heading for column in table.columns]))
    for at, column in enumerate(table.columns):
        if column.is_chosen or column.role in (*NAMING, Role.MEASURE, Role.START):
            continue
        is_label = not at and not column.is_numeric
        column.role = Role.NUMBERS if at in days else Role.CONDITION if is_label else Role.IGNORE


def _settle_series(table: Table, layout: Layout) -> None:
    """Each column of numbers is a plate or a condition, unless it is plainly something else."""
    kept = table.having(Role.MEASURE, Role.START_DATE)
    first = 0
    if layout is not Layout.LIFESPANS:
        time = _required_time(table)
        kept += [column for column in table.having(time.role) if column.heading == time.heading]
        at = table.columns.index(time)
        first = at if any(column.is_numeric for column in table.columns[at + 1 :]) else 0
        # Where each day comes once, a "Treatment" of numbers is a condition's counts, not a dose.
        are_rows_named = _repeats(table, time, [])
        for column in table.having(*NAMING) if layout is Layout.DAY_ROWS else ():
            may_be_counts = column.role is Role.CONDITION and table.one(Role.MEASURE)
            if not column.is_numeric or (are_rows_named and not may_be_counts):
                kept.append(column)
    totals = table.having(Role.START)
    for at, column in enumerate(table.columns):
        if not (column.is_chosen or column in kept):
            is_other = column.role in TIMES or [column] == totals or at < first
            is_other = is_other or headings.is_no_condition(column.heading)
            is_series = column.is_numeric and not (is_other or headings.is_derived(column.heading))
            column.role = Role.NUMBERS if is_series else Role.IGNORE


def _refuse_second_header(table: Table) -> None:
    """One that is the same as the first is gone by now."""
    for column in table.having(*NAMING, *TIMES):
        if column.is_typed and column.heading and (own := names.key(column.heading)) in column.keys:
            cause = "a second header differs from the first. Put each block on a sheet of its own"
            raise table.error(column.keys.index(own), cause)


def _settle_wide(table: Table, layout: Layout) -> None:
    _refuse_second_header(table)
    if layout in (Layout.DAY_ROWS, Layout.DAY_COLUMNS) and (measure := _measure_column(table)):
        measure.role = Role.MEASURE
    if layout is Layout.DAY_COLUMNS:
        _settle_day_columns(table)
    else:
        _settle_series(table, layout)
    if not table.one(Role.NUMBERS):
        raise Unrecognised(f"{table.name} has no columns of numbers to read in that layout.")
    for column in table.having(Role.IGNORE) if layout is Layout.DAY_COLUMNS else ():
        is_censoring = headings.measure_of(column.heading) is Role.CENSORED
        if is_censoring and not column.is_chosen and set(column.values) - {"0"}:
            raise Question(
                f'{table.name}: "{column.label}" does not say on which days the worms were lost. '
                "Give each plate a row of dead and a row of censored, under the days.",
                choice("Read the table without it", column={column.label: Role.IGNORE}),
            )
    unused = [c for c in table.having(Role.IGNORE) if c.is_numeric and not c.is_chosen]
    if labels := list_some([f'"{column.label}"' for column in unused]):
        table.findings.note(f"The numbers under {labels} are not used.")

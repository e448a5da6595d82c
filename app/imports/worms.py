"""A row per worm, or per several alike, with its age or date and what became of it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from statistics import fmean

from app import names
from app.errors import InputError
from app.imports import cells, headings
from app.imports.counts import counted_by_camera, with_starts
from app.imports.days import days_in, note_start_dates
from app.imports.places import ONLY_PLATE, Place, as_conditions, places_of
from app.imports.reading import Fate, Layout, Question, Role, choice
from app.imports.sums import KEEP, SKIP
from app.imports.table import Column, Table, flag, groups
from app.imports.tallies import as_reasons
from app.survival.ledger import CensorReason, ConditionCounts, Count, PlateCounts
from app.wording import list_some, plural

Outcome = tuple[Fate, CensorReason | None]
Outcomes = tuple[tuple[Outcome, int], ...]  # the worms of one row
DIED: Outcomes = ((("dead", None), 1),)
CENSORED: Outcomes = ((("censored", None), 1),)
MOST_SUMMARY_ROWS = 4
ROUNDING_DAYS = 0.051
OPPOSITE: dict[Fate, Fate] = {"dead": "censored", "censored": "dead"}


def read_worms(table: Table) -> list[ConditionCounts]:
    table = _without_averages(_dated_only(table))
    time = table.one(Role.DAY, Role.DATE)
    assert time
    places, days, outcomes = places_of(table), days_in(table, time), _outcomes(table)
    note_start_dates(table, [place[0] for place in places])
    if censored_on := table.one(Role.CENSORED_ON):
        # A day given for every worm is the end of the assay.
        is_only_mark = "" in censored_on.keys and not table.one(
            Role.STATUS, Role.DEAD, Role.CENSORED
        )
        for row, day in enumerate(days_in(table, censored_on)):
            died = days[row]
            if died is None or (died == day and is_only_mark):
                days[row], outcomes[row] = day, CENSORED
            elif day is not None and day < died and outcomes[row] == DIED:
                raise table.error(row, f"this worm was censored on day {day:g}, but died later")
    if notes := table.one(Role.NOTES):
        noted = table.parsed(notes, partial(_noted, heading=notes.heading))
        outcomes = [own or other for own, other in zip(noted, outcomes, strict=True)]
    _ask_about_notes(table, outcomes)
    weights = table.worms(table.one(Role.WEIGHT))
    if table.one(Role.WEIGHT) and None in weights:
        raise table.error(weights.index(None), "the number of worms is empty")
    stated = table.one(Role.REASON)
    reasons = table.parsed(stated, _reason_in) if stated else [None] * len(days)
    events: dict[Place, dict[float, dict[Outcome, int]]] = defaultdict(dict)
    for place, day, found, weight, why in zip(
        places, days, outcomes, weights, reasons, strict=True
    ):
        for (fate, reason), worms in found:
            tally, outcome = events[place].setdefault(day or 0.0, {}), (fate, reason or why)
            tally[outcome] = tally.get(outcome, 0) + worms * (1 if weight is None else weight)
    if not events:
        raise InputError(f"{table.name} has no worm that is dead or censored")
    _refuse_repeated_looks(table, events)
    photographed = {
        (place, day)
        for place, day, by_camera in zip(places, days, counted_by_camera(table), strict=True)
        if by_camera
    }
    plates = {place: _plate(place, by_day, photographed) for place, by_day in events.items()}
    sizes = zip(places, table.worms(table.one(Role.START)), strict=True)
    starts = {place: size for place, size in sizes if size is not None}
    if any(not plate.losses_only for plate in plates.values()):  # it lists the living too
        starts = {place: plate.start for place, plate in plates.items()} | starts
    return as_conditions(table, places, with_starts(table, plates, starts))


def _dated_only(table: Table) -> Table:
    times = table.having(Role.DAY, Role.DATE, Role.CENSORED_ON)
    blank = {cell for time in times for cell in set(time.cells) if headings.is_blank(cell)}
    dated = [not blank.issuperset(row) for row in zip(*(t.cells for t in times), strict=True)]
    if not any(dated):
        raise InputError(f'{table.name} has nothing under "{times[0].label}"')
    if undated := [str(line) for line, has in zip(table.lines, dated, strict=True) if not has]:
        table.findings.warn(
            f'Left out, having nothing under "{times[0].label}": '
            f"{plural(len(undated), 'worm')} (line {list_some(undated)})."
        )
    return table.keeping(dated)


def _without_averages(table: Table) -> Table:
    """A mean typed under a list of whole days, with its spread under it, is no worm."""
    time = table.one(Role.DAY)
    if (
        time is None
        or table.reading.sums == "keep"
        or table.one(Role.DEAD, Role.CENSORED, Role.STATUS)
    ):
        return table
    if all(map(str.isdigit, time.values)):
        return table
    wanted, first = [True] * len(table.lines), 0
    for _, block in groupby(groups(table.having(Role.CONDITION), len(table.lines))):
        end = first + len(list(block))
        ages = [cells.amount(cell) for cell in time.cells[first:end]]
        broken = next((at for at, age in enumerate(ages) if not age.is_integer()), -1)
        for at in range(max(len(ages) - MOST_SUMMARY_ROWS, MOST_SUMMARY_ROWS), broken + 1):
            if abs(ages[at] - fmean(ages[:at])) < ROUNDING_DAYS:
                if not table.reading.sums:
                    cause = f"{time.cells[first + at]} is the mean of the ages above it."
                    raise Question(f"{table.at(first + at)}: {cause}", SKIP, KEEP)
                wanted[first + at : end] = [False] * (len(ages) - at)
                break
        first = end
    return table.keeping(wanted)


def _ask_about_notes(table: Table, outcomes: Sequence[Outcomes]) -> None:
    for column in table.having(Role.IGNORE):
        if column.is_chosen or not headings.is_for_notes(column.heading):
            continue
        telling = {note for note in column.values if headings.says_censored(note)}
        for row, note in enumerate(column.cells if telling else ()):
            if note in telling and outcomes[row] == DIED:
                said = f'{column.label} is "{names.tidy(note)[:40]}"'
                raise Question(
                    f"{table.at(row)}: this worm is marked dead, but {said}.",
                    choice("Censor worms noted as lost", column={column.label: Role.NOTES}),
                    choice("Disregard the notes", column={column.label: Role.IGNORE}),
                )


def _reason_in(cell: str) -> CensorReason | None:
    return None if headings.is_blank(cell) else headings.reason_of(cell) or CensorReason.OTHER


def _noted(cell: str, heading: str) -> Outcomes:
    is_a_reason = headings.role_of(heading) is Role.REASON and not headings.is_blank(cell)
    is_lost = headings.tells_of_a_loss(cell) or (is_a_reason and headings.fate_of(cell) != "dead")
    return ((("censored", headings.reason_of(cell)), 1),) if is_lost else ()


def _outcomes(table: Table) -> list[Outcomes]:
    dead, censored = table.one(Role.DEAD), table.having(Role.CENSORED)
    marks = [*filter(None, [dead]), *censored]
    status = table.one(Role.STATUS)
    if not marks and not status:
        if not table.one(Role.CENSORED_ON, Role.NOTES):
            table.findings.note("No column says which worms were censored, so each one is a death.")
        return [DIED] * len(table.lines)
    if status or (len(marks) == 1 and (not dead or dead.is_flag or not dead.is_numeric)):
        column = status or marks[0]
        outcomes = _from_status(table, column)
        for other in censored if status else ():
            _refuse_disagreement(table, outcomes, column, other)
        return outcomes
    kinds: list[Outcome] = [
        ("dead", None) if column is dead else ("censored", headings.reason_of(column.heading))
        for column in marks
    ]
    rows = list(zip(*(table.parsed(column, _marked) for column in marks), strict=True))
    are_flags, known = all(column.is_flag for column in marks), {}
    for row in dict.fromkeys(rows):
        found = tuple((kind, worms) for kind, worms in zip(kinds, row, strict=True) if worms)
        if are_flags and not dead and not found:
            found = DIED
        elif are_flags and table.findings.layout is not Layout.OASIS and not table.reading.layout:
            fates = {fate for (fate, _), _ in found}
            if len(fates) != 1:
                cause = "both dead and censored" if fates else "neither dead nor censored"
                raise table.error(rows.index(row), f"this worm is {cause}")
            found = (max(found, key=lambda one: one[0][1] is not None),)
        known[row] = found or ((("dead", None), 0),)  # a visit that found nothing
    return list(map(known.__getitem__, rows))


def _marked(cell: str) -> int:
    return 1 if flag(cell) else 0 if flag(cell) is False else cells.worms(cell) or 0


def _refuse_disagreement(
    table: Table, outcomes: Sequence[Outcomes], status: Column, censored: Column
) -> None:
    for row, is_censored in enumerate(table.parsed(censored, flag)):
        if is_censored and outcomes[row] == DIED:
            raise Question(
                f'{table.at(row)}: "{status.label}" says dead, but "{censored.label}" is set.',
                *(
                    choice(f'Leave out "{c.label}"', column={c.label: Role.IGNORE})
                    for c in (status, censored)
                ),
            )


def _code(cell: str) -> str:
    if headings.is_blank(cell):
        return ""
    return names.key(cell) if flag(cell) is None else str(int(bool(flag(cell))))


def _from_status(table: Table, column: Column) -> list[Outcomes]:
    codes = table.parsed(column, _code)
    worms = Counter(codes)
    given = {_code(value): fate for value, fate in table.reading.status.items()}
    given = given or headings.legend_in(column.heading)
    fates: dict[str, Fate | None] = {code: headings.fate_of(code) for code in worms}
    one: Fate = "censored" if column.role is Role.CENSORED else "dead"
    pair = sorted(set(worms) - {""})
    if set(pair) <= {"0", "1"}:
        fates |= {"1": one, "0": OPPOSITE[one]}
        pair = ["0", "1"]
    if len(pair) == 2 and pair[0].isdigit() and pair[1].isdigit():  # one settles the other
        for code, other in (pair, pair[::-1]):
            if given.get(code) in OPPOSITE:
                fates[other] = OPPOSITE[given[code]]
    fates |= given
    if "" not in given and column.role is not Role.STATUS and "0" not in worms:
        fates[""] = fates.get("0") or OPPOSITE[one]  # only the exceptions were marked
    for code in worms:
        if fates[code] is None:
            shown = names.tidy(column.cells[codes.index(code)])[:40]
            raise Question(
                f'{table.at(codes.index(code))}: {column.label} is "{shown}". What is such a worm?',
                choice("Dead", status={shown: "dead"}),
                choice("Censored", status={shown: "censored"}),
                choice("To be left out", status={shown: "skip"}),
            )
    is_prism = table.findings.layout is Layout.PRISM  # whose codes are fixed
    if pair == ["0", "1"] and not given and not is_prism:
        _ask_if_inverted(table, column, worms["1" if one == "censored" else "0"] / len(codes))
    if pair == ["0", "1"] and not is_prism and (meaning := fates["1"]) in OPPOSITE:
        other = OPPOSITE[meaning]
        table.findings.note(
            f'Under "{column.label}", 1 is {meaning} and 0 is {fates["0"]}.',
            choice(f"No, 1 is {other}", status={"1": other, "0": meaning}),
        )
    if skipped := sum(some for code, some in worms.items() if fates[code] == "skip"):
        table.findings.note(f"Left out for their status: {plural(skipped, 'worm')}.")
    marked = headings.reason_of(column.heading)
    known: dict[str, Outcomes] = {
        code: (((fate, headings.reason_of(code) or marked if fate == "censored" else None), 1),)
        for code, fate in fates.items()
        if fate and fate != "skip"
    }
    return [known.get(code, ()) for code in codes]


def _ask_if_inverted(table: Table, column: Column, share_censored: float) -> None:
    if share_censored > 0.5:
        raise Question(
            f'{table.name}: with "{column.label}" read as named, {share_censored:.1%} of the worms '
            "are censored. What does 1 mean?",
            choice("1 is a death", status={"1": "dead"}),
            choice("1 is censored", status={"1": "censored"}),
        )


def _refuse_repeated_looks(
    table: Table, events: dict[Place, dict[float, dict[Outcome, int]]]
) -> None:
    """With a row for every look at a worm, each would be counted many times."""
    for by_day in events.values():
        if sum(any(fate == "alive" for fate, _ in tally) for tally in by_day.values()) > 2:
            raise Question(
                f"{table.name} lists worms as alive on several days. If it has a row for each look "
                "at a worm, keep only each worm's last row.",
                choice("Each is a different worm, censored then", status={"alive": "censored"}),
            )


def _plate(
    place: Place,
    by_day: dict[float, dict[Outcome, int]],
    photographed: set[tuple[Place, float | None]],
) -> PlateCounts:
    counts, start, alive, last_day = [], 0, 0, max(by_day)
    for day, tally in sorted(by_day.items()):
        dead = censored = 0
        for (fate, _), worms in tally.items():
            start += worms
            if fate == "dead":
                dead += worms
            elif fate == "alive" and day == last_day:
                alive += worms
            else:
                censored += worms
        lost = ((why, worms) for (fate, why), worms in tally.items() if fate == "censored")
        by_camera = (place, day) in photographed
        reasons = as_reasons(lost) if censored else ()
        counts.append(Count(day, None, dead, censored, by_camera=by_camera, reasons=reasons))
    if alive:
        counts[-1] = replace(counts[-1], alive=alive)
    return PlateCounts(place[2] or ONLY_PLATE, start, counts)

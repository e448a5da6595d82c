"""A plate, condition or trial that is only the others added up, and would count worms twice."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from app.imports import headings
from app.imports.reading import Findings, Question, Reading, choice
from app.imports.tallies import losses_by_day
from app.survival.ledger import ConditionCounts, PlateCounts
from app.wording import list_some

FEWEST_TELLING_DAYS = 3  # with fewer, a sum can be chance
FEWEST_TELLING_WORMS = 10
SKIP = choice("It is a total: leave it out", sums="skip")
KEEP = choice("They are worms of its own", sums="keep")

Parts = Mapping[str, Sequence[PlateCounts]]


def drop_sums(findings: Findings, reading: Reading, file_name: str) -> None:
    if reading.sums == "keep":
        return
    dropped: list[str] = []

    def sums_among(parts: Parts, title: str, *, name_is_enough: bool = False) -> set[str]:
        equal = set(_equal_to_others(parts))
        named = {name for name in parts if headings.names_a_sum(name)} if len(parts) > 1 else set()
        found = equal | named if name_is_enough and len(named) < len(parts) else equal
        for name in parts if found and not reading.sums else ():
            if name in found and name not in equal & named:
                how = "equals others added up" if name in equal else "is named like a total"
                raise Question(f'{file_name}: {title}"{name}" {how}.', SKIP, KEEP)
        dropped.extend(f'{title}"{name}"' for name in parts if name in found)
        return found

    assays: dict[str, list[ConditionCounts]] = defaultdict(list)
    conditions = []
    for one in findings.conditions:
        plates = {plate.label: [plate] for plate in one.plates}
        if found := sums_among(plates, f"{one.name} plate ", name_is_enough=True):
            one = replace(one, plates=[plate for plate in one.plates if plate.label not in found])
        conditions.append(one)
        assays[one.assay].append(one)
    left_out = {
        (assay, name)
        for assay, held in assays.items()
        for name in sums_among({one.name: one.plates for one in held}, "")
    }
    trials = sums_among(
        {
            assay: [p for one in held if (assay, one.name) not in left_out for p in one.plates]
            for assay, held in assays.items()
        },
        "trial ",
    )
    findings.conditions = [
        one
        for one in conditions
        if one.assay not in trials and (one.assay, one.name) not in left_out
    ]
    if dropped:
        findings.note(f"Left out, as totals of others: {list_some(dropped)}.", KEEP)


def _equal_to_others(parts: Parts) -> Iterator[str]:
    """Those that equal two or more just before or just after them, day by day."""
    names, groups = list(parts), list(parts.values())
    sizes = [sum(plate.start for plate in plates) for plates in groups]
    edges = [0, *accumulate(sizes)]
    place_of = {worms: at for at, worms in enumerate(edges)}
    for at, size in enumerate(sizes):
        first, last = place_of.get(edges[at] - size, at), place_of.get(edges[at + 1] + size, at)
        for run in (range(first, at), range(at + 1, last)):
            if sum(sizes[other] > 0 for other in run) < 2:
                continue
            own = _losses(groups[at])
            is_telling = len(own) >= FEWEST_TELLING_DAYS and size >= FEWEST_TELLING_WORMS
            others = [plate for other in run for plate in groups[other]]
            if (is_telling or headings.names_a_sum(names[at])) and own == _losses(others):
                yield names[at]


def _losses(plates: Sequence[PlateCounts]) -> Counter[float]:
    return +losses_by_day(plates)

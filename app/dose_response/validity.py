"""The validity criteria of OECD test guideline 236, the fish embryo acute toxicity test."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from app.dose_response.records import Experiment, Hours, Protocol, Role, Tally
from app.wording import list_some

END_HOURS = 96
NOT_RECORDED = "Not recorded"


class Verdict(StrEnum):
    VALID = "valid"
    INVALID = "invalid"
    INCOMPLETE = "incomplete"


@dataclass(frozen=True)
class Check:
    criterion: str
    found: str
    passed: bool | None  # None while the records cannot tell


@dataclass(frozen=True)
class Validity:
    verdict: Verdict
    checks: list[Check]
    rejected_plates: list[str]

    @property
    def in_words(self) -> str:
        rejected = f", with plate {list_some(self.rejected_plates, 12)} rejected"
        return self.verdict + rejected * bool(self.rejected_plates)


def judge(experiment: Experiment) -> Validity:
    """A rejected plate is left out of the results, and does not by itself fail the test."""
    end = None if experiment.scored_hours == [None] else END_HOURS
    checks = [*_control_checks(experiment, end), *_water_checks(experiment.protocol)]
    rejected = _rejected_plates(experiment)
    plates = _plate_check(experiment, end, rejected)
    outcomes = {check.passed for check in checks}
    verdict = Verdict.INCOMPLETE if None in outcomes | {plates.passed} else Verdict.VALID
    return Validity(Verdict.INVALID if False in outcomes else verdict, [*checks, plates], rejected)


def _control_checks(experiment: Experiment, end: Hours) -> Iterator[Check]:
    def check(role: Role, state: str, least: int, count: Callable[[Tally], int | None]) -> Check:
        criterion = f"{role.label}: at least {least}% {state} at {END_HOURS} h"
        wells = [well for well in experiment.wells if well.role is role and not well.excluded]
        tallies = [tally for well in wells if (tally := well.at(end))]
        counts, n = list(map(count, tallies)), sum(tally.n for tally in tallies)
        if not wells:
            return Check(criterion, "No such control", None)
        if not n or any(well.unscored(end) for well in wells):
            return Check(criterion, "Not all scored yet", None)
        if None in counts:
            return Check(criterion, NOT_RECORDED, None)
        total = sum(filter(None, counts))
        return Check(criterion, f"{total} of {n} ({total / n:.1%})", 100 * total >= least * n)

    has_solvent = any(well.role is Role.SOLVENT for well in experiment.wells)
    for role in [Role.NEGATIVE] + [Role.SOLVENT] * has_solvent:
        yield check(role, "alive", 90, lambda tally: tally.n - tally.dead)
        yield check(role, "hatched", 80, _hatched)
    yield check(Role.POSITIVE, "dead", 30, lambda tally: tally.dead)


def _hatched(tally: Tally) -> int | None:
    return tally.hatched or 0 if tally.dead == tally.n else tally.hatched


def _water_checks(protocol: Protocol) -> Iterator[Check]:
    for criterion, percent, least in (
        ("At least 70% of eggs fertilised", protocol.fertilised_percent, 70),
        ("Oxygen at least 80% of saturation", protocol.oxygen_percent, 80),
    ):
        if percent is None:
            yield Check(criterion, NOT_RECORDED, None)
        else:
            yield Check(criterion, f"{percent:g}%", percent >= least)
    extremes = protocol.lowest_temperature_c, protocol.highest_temperature_c
    known = sorted(value for value in extremes if value is not None)
    is_within = all(25 <= value <= 27 for value in known)
    yield Check(
        "Temperature 26 ± 1 °C throughout",
        f"{' to '.join(f'{value:g}' for value in known)} °C" if known else NOT_RECORDED,
        None if is_within and len(known) < 2 else is_within,
    )


def _rejected_plates(experiment: Experiment) -> list[str]:
    dead: Counter[str] = Counter()
    for well in experiment.wells:
        looks = [when for when in well.tallies if (when or 0) <= END_HOURS]
        if well.role is Role.INTERNAL and well.plate and looks and not well.excluded:
            dead[well.plate] += well.tallies[max(looks, key=lambda when: when or 0)].dead
    return [plate for plate, count in dead.items() if count > 1]


def _plate_check(experiment: Experiment, end: Hours, rejected: list[str]) -> Check:
    criterion = "Each plate: at most one internal control dead"
    wells = [well for well in experiment.wells if well.role is Role.INTERNAL and well.plate]
    if rejected:
        return Check(criterion, f"Plate {list_some(rejected, 12)} rejected", False)
    if not wells:
        return Check(criterion, "No such control on a named plate", None)
    if any(well.unscored(end) for well in wells if not well.excluded):
        return Check(criterion, "Not all scored yet", None)
    return Check(criterion, "No plate rejected", True)

"""The methods paragraph. It says only what the records show, so a lab adds its own husbandry."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.assays.models import DAY_ZERO_WORDS, Assay, Condition, DayZero, Plate
from app.halts import service as halts
from app.halts.models import Halt
from app.notes.models import Transfer
from app.observations import standing
from app.statistics.analysis import Analysis
from app.statistics.choices import CORRECTION_NAMES, Method
from app.statistics.subjects import Subject
from app.statistics.tables import day_cell, is_corrected
from app.statistics.trials import Arm, Trial
from app.survival import ledger
from app.survival.ledger import Reasons, Visit
from app.wording import list_some, plural

STAGES = (DayZero.EGG, DayZero.L4)


@dataclass(frozen=True)
class _Group:
    """One of the chosen conditions, in the records and as analysed."""

    title: str
    trial: Trial
    condition: Condition
    arm: Arm

    @property
    def visits(self) -> list[Visit]:
        return [visit for plate in self.arm.observed.plates for visit in plate.visits]

    @property
    def is_photographed(self) -> bool:
        return any(visit.method is ledger.Method.PHOTO for visit in self.visits)

    @property
    def alive_at_halt(self) -> int:
        return sum(plate.alive for plate in self.condition.included_plates) * self.arm.halted


class _HandCounts(NamedTuple):
    counts: int
    blind: int
    at_the_bench: bool  # an imported table does not say that it was counted by hand


def methods(db: Session, subject: Subject, analysis: Analysis) -> str:
    assay_of = {
        trial.name: assay for trial, assay in zip(subject.trials, subject.assays, strict=True)
    }
    every_group = []
    for trial in analysis.chosen:
        conditions = {one.name: one for one in assay_of[trial.name].conditions}
        every_group += [
            _Group(analysis.title(trial, arm), trial, conditions[arm.name], arm)
            for arm in trial.arms
        ]
    groups = [group for group in every_group if group.arm.has_counts]
    if not groups:
        return ""
    assays = {trial.name: assay_of[trial.name] for trial in analysis.trials}
    plates = [plate for group in groups for plate in group.condition.included_plates]
    hand_counts = [_hand_counts(db, group.condition) for group in groups]
    sentences = [
        *_design(analysis, assays, groups),
        *_scoring(groups, hand_counts),
        *_blinding(hand_counts),
        *_transfers(db, plates),
        *_censoring(groups),
        *_lost_plates(every_group),
        *_halts(groups, halts.standing(db, [group.condition for group in groups])),
        *_unfinished(groups),
        *_statistics(analysis),
    ]
    return " ".join(sentences)


def _listed(parts: Iterable[str]) -> str:
    parts = list(parts)
    return list_some(parts, len(parts))


def _range(values: Iterable[float], noun: str) -> str:
    values = sorted(values)
    return f"{values[0]:g} to " * (values[0] != values[-1]) + plural(values[-1], noun)


def _each(facts: Mapping[str, str]) -> str:
    """One fact if it holds for all, or else each with those that it holds for."""
    holders = defaultdict(list)
    for holder, fact in facts.items():
        holders[fact].append(holder)
    if len(holders) == 1:
        return next(iter(holders))
    return "; ".join(f"{fact} for {_listed(those)}" for fact, those in holders.items())


def _design(
    analysis: Analysis, assays: Mapping[str, Assay], groups: Sequence[_Group]
) -> Iterator[str]:
    if simulated := [name for name, assay in assays.items() if assay.simulated]:
        yield f"The data of {_listed(simulated)} are simulated."
    plates = [[one for one in group.arm.observed.plates if one.visits] for group in groups]
    trials = plural(len(assays), "trial")
    yield (
        f"Lifespan was measured in {trials} of {_listed(analysis.names)}, with "
        f"{_range(map(len, plates), 'plate')} of "
        f"{_range((plate.start for own in plates for plate in own), 'worm')} per condition"
        f"{' and trial' * (len(assays) > 1)} "
        f"({sum(plate.start for own in plates for plate in own)} worms in all)."
    )
    degrees = {name: assay.temperature_c for name, assay in assays.items()}
    if any(value is not None for value in degrees.values()):
        words = {
            name: "not recorded" if value is None else f"{value:g} °C"
            for name, value in degrees.items()
        }
        yield f"The temperature was {_each(words)}."
    stages = {
        name: f"the {DAY_ZERO_WORDS[assay.day_zero]}{' stage' * (assay.day_zero in STAGES)}"
        for name, assay in assays.items()
    }
    yield f"Day 0 was {_each(stages)}."


def _scoring(groups: Sequence[_Group], hand_counts: Sequence[_HandCounts]) -> Iterator[str]:
    by_group, by_trial = {}, defaultdict(set)
    for group, (_, _, at_the_bench) in zip(groups, hand_counts, strict=True):
        ways = ["by hand"] * at_the_bench + ["from photographs"] * group.is_photographed
        by_group[group.title] = f"{_listed(ways)} {_pace(group.arm, at_the_bench)}".strip()
        by_trial[group.trial.name].add(by_group[group.title])
    trials_are_uniform = all(len(ways) == 1 for ways in by_trial.values())
    how = {name: min(ways) for name, ways in by_trial.items()} if trials_are_uniform else by_group
    yield f"Worms were scored {_each(how)}."
    if any(group.is_photographed for group in groups):
        yield "In photographs, a worm was called dead once it lay as it had in the one before."
    if assumed := sum(group.arm.observed.summary.assumed_dead for group in groups):
        yield (
            "Where only live worms were counted, each one missing was taken as dead "
            f"({plural(assumed, 'worm')})."
        )


def _pace(arm: Arm, at_the_bench: bool) -> str:
    """A table may leave out quiet days, and then its gaps are only an upper limit."""
    looks = arm.observed.looks
    gaps = {
        round(later.day - earlier.day, 2)
        for plate in arm.observed.plates
        for earlier, later in pairwise(visit for visit in plate.visits if visit.day > 0)
    }
    if not gaps or gaps == {1}:
        return "every day" if gaps else "once"
    if at_the_bench or (looks.lists_quiet_days and looks.plate_lists_quiet_days.all()):
        return f"every {_range(gaps, 'day')}"
    return f"at least every {plural(max(gaps), 'day')}"


def _hand_counts(db: Session, condition: Condition) -> _HandCounts:
    """Of those that reach the results. A condition at a time, since a screen has very many."""
    plates = {plate.id: plate for plate in condition.included_plates}
    rows = [
        row
        for (plate_id, day), row in standing.typed(db, condition.included_plates).items()
        if day > 0 and plates[plate_id].counts_on(day) and not row.by_camera
    ]
    at_the_bench = any(row.import_id is None for row in rows)
    return _HandCounts(len(rows), sum(row.blind for row in rows), at_the_bench)


def _blinding(hand_counts: Sequence[_HandCounts]) -> Iterator[str]:
    counts = sum(one.counts for one in hand_counts)
    if blind := sum(one.blind for one in hand_counts):
        share = "All" if blind == counts else f"{blind} of the {counts}"
        yield f"{share} hand counts were made on coded plates, blind to their condition."


def _transfers(db: Session, plates: Sequence[Plate]) -> Iterator[str]:
    query = select(Transfer).where(Transfer.plate_id.in_([plate.id for plate in plates]))
    days: dict[int, set[int]] = defaultdict(set)
    for transfer in db.scalars(query):
        days[transfer.plate_id].add(transfer.day)
    if not days:
        return
    schedules = {tuple(sorted(own)) for own in days.values()}
    whose = "Worms" if len(days) == len(plates) else f"Worms of {len(days)} of {len(plates)} plates"
    if len(schedules) == 1:
        (own,) = schedules
        when = f"on day{'s' * (len(own) > 1)} {_listed(map(str, own))}"
    else:
        when = f"{_range(map(len, schedules), 'time')}, last on day {max(map(max, schedules))}"
    yield f"{whose} were moved to fresh plates {when}."


def _by_reason(reasons: Iterable[Reasons]) -> Counter[str]:
    worms: Counter[str] = Counter()
    for reason, count in (one for some in reasons for one in some):
        worms[reason.value] += count
    return worms


def _tally(worms: Counter[str]) -> str:
    return "; ".join(f"{reason}: {count}" for reason, count in worms.most_common())


def _censoring(groups: Sequence[_Group]) -> Iterator[str]:
    visits = [visit for group in groups for visit in group.visits]
    worms = _by_reason(visit.reasons for visit in visits)
    worms["lost from view"] = sum(visit.lost for visit in visits)
    worms["alive at a halt"] = sum(group.alive_at_halt for group in groups)
    censored = sum(visit.censored for visit in visits)
    if explained := worms.total():
        worms["no reason recorded"] = censored - explained
    if censored:
        yield f"In all, {_were(censored)} censored{f' ({_tally(+worms)})' * bool(explained)}."
    if counted_dead := _by_reason(visit.dead_by_rule for visit in visits):
        yield f"By rule, {_were(counted_dead.total())} counted as dead ({_tally(counted_dead)})."
    vanished_as_dead = [
        group.title
        for group in groups
        if group.condition.assay.lost_as_dead and group.is_photographed
    ]
    if vanished_as_dead:
        where = f" of {_listed(vanished_as_dead)}" * (len(vanished_as_dead) < len(groups))
        yield f"Any worm that vanished from the photographs{where} was counted as dead."


def _were(worms: int) -> str:
    return f"{worms} worm was" if worms == 1 else f"{worms} worms were"


def _lost_plates(groups: Sequence[_Group]) -> Iterator[str]:
    for group in groups:
        for plate in group.condition.plates:
            why = f" ({plate.loss_reason})" if plate.loss_reason else ""
            name = f"Plate {plate.label} of {group.title}"
            if plate.excluded:
                yield f"{name}, with {plural(plate.worms, 'worm')}, was excluded{why}."
            elif plate.censored_from_day is not None:
                yield f"{name} was censored from day {plate.censored_from_day:g}{why}."


def _halts(groups: Sequence[_Group], records: Mapping[int, Halt]) -> Iterator[str]:
    halted = [group for group in groups if group.arm.halted]
    for group in halted:
        record = records.get(group.condition.id)
        forecast = record.forecast if record and record.forecast else {}
        grounds = ""
        if forecast.get("halt", {}).get("recommended"):
            grounds = f" on the advice of a forecast ({forecast['method']} method)"
        elif forecast.get("curve"):
            grounds = ", although the forecast did not advise it"
        table = group.arm.observed.table
        yield (
            f"Scoring of {group.title} was halted after day {table.last_day:g}, at "
            f"{table.survival[-1]:.0%} survival{grounds}."
        )
    if halted:
        yield "Worms alive at a halt were censored, and no forecast death entered any statistic."


def _unfinished(groups: Sequence[_Group]) -> Iterator[str]:
    if alive := sum(group.arm.observed.summary.alive for group in groups):
        interim = "These results are interim: " * any(group.trial.is_running for group in groups)
        yield f"{interim}{_were(alive)} still alive, and censored at the last count."


def _statistics(analysis: Analysis) -> Iterator[str]:
    yield "Survival was estimated by the Kaplan-Meier method, with log-log 95% intervals."
    if cut_short := analysis.trials_cut_short:
        days = {
            row.assay: f"day {day_cell(row.common_day)}" if row.assay in cut_short else "the end"
            for row in analysis.conditions
        }
        yield (
            "As not every condition was followed to its last death, means (± SE) are the area "
            f"under the curve up to a common day ({_each(days)}), and each change in mean is up "
            "to the last day on which both conditions were followed."
        )
    else:
        yield "Means (± SE) are the area under the curve."
    choices = analysis.choices
    if analysis.comparisons:
        whom = f"with {analysis.control}" if analysis.control else "in pairs"
        test = f"{choices.name_of(choices.test)} test"
        if choices.test is Method.PLATES:
            test = "t-test on the log of each plate's mean lifespan"
        across = ", within each trial and stratified by trial" * bool(analysis.across_trials)
        correction = f", with the {CORRECTION_NAMES[choices.correction]} correction"
        yield (
            f"Conditions were compared {whom} by the two-sided {test}{across}"
            f"{correction * is_corrected(analysis)}."
        )
    if any(row.on_intervals for row in analysis.comparisons):
        yield (
            "Conditions that differed in the method or days of scoring were compared on the "
            "intervals that they shared, with each death dated to the middle of its interval."
        )
    if trend := analysis.trend:
        yield f"Trend over {_listed(trend.conditions)} was tested by the {trend.test} test."
    if choices.covariate:
        interaction = f", with the interaction of {_listed(choices.covariate[:2])}"
        yield (
            f"Hazard ratios are from Cox regression on {_listed(choices.covariate)}"
            f"{interaction * choices.interaction} (Efron's method for ties)."
        )
    yield f"The analysis used Wormcast {version('wormcast')}."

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
from app.statistics.phrases import each, holders_of, listed
from app.statistics.subjects import Subject
from app.statistics.tables import day_cell, is_corrected
from app.statistics.trials import Arm, Trial
from app.survival.ledger import PlateLedger, Reasons, Visit
from app.wording import plural

STAGES = (DayZero.EGG, DayZero.L4)


class _Typed(NamedTuple):
    """Numbers of counts. An imported table does not say that it was counted by hand."""

    counts: int  # but for those first made from photos
    blind: int
    imported: int


@dataclass(frozen=True)
class _Group:
    """One of the chosen conditions, in the records and as analysed."""

    title: str
    trial: Trial
    condition: Condition
    arm: Arm
    typed: _Typed

    @property
    def visits(self) -> list[Visit]:
        return [visit for plate in self.arm.observed.plates for visit in plate.visits]

    @property
    def counted_plates(self) -> list[PlateLedger]:
        return [plate for plate in self.arm.observed.plates if plate.visits or plate.doubts]

    @property
    def alive_at_halt(self) -> int:
        return sum(plate.alive for plate in self.condition.included_plates) * self.arm.halted

    @property
    def plates_are_known(self) -> bool:
        """A table that names no plates is stored as one plate."""
        return len(self.condition.plates) > 1 or not self.typed.imported

    @property
    def every_look_is_known(self) -> bool:
        """A table may leave out quiet days, and then its gaps are only an upper limit."""
        if not self.typed.imported:
            return True
        looks = self.arm.observed.looks
        return bool(looks.lists_quiet_days and looks.plate_lists_quiet_days.all())


def methods(db: Session, subject: Subject, analysis: Analysis) -> str:
    assay_of = {
        trial.name: assay for trial, assay in zip(subject.trials, subject.assays, strict=True)
    }
    every_group = []
    for trial in analysis.chosen:
        conditions = {one.name: one for one in assay_of[trial.name].conditions}
        every_group += [
            _Group(analysis.title(trial, arm), trial, condition, arm, _typed(db, condition))
            for arm in trial.arms
            for condition in [conditions[arm.name]]
        ]
    groups = [group for group in every_group if group.arm.has_counts]
    if not groups:
        return ""
    assays = {trial.name: assay_of[trial.name] for trial in analysis.trials}
    plates = [plate for group in groups for plate in group.condition.included_plates]
    sentences = [
        *_design(analysis, assays, groups),
        *_scoring(analysis, groups),
        *_blinding(groups),
        *_transfers(db, plates),
        *_censoring(groups),
        *_rules(groups),
        *_lost_plates(every_group),
        *_halts(groups, halts.standing(db, [group.condition for group in groups])),
        *_unfinished(groups),
        *_statistics(analysis),
    ]
    return " ".join(sentences)


def _range(values: Iterable[float], noun: str) -> str:
    values = sorted(values)
    return f"{values[0]:g} to " * (values[0] != values[-1]) + plural(values[-1], noun)


def _design(
    analysis: Analysis, assays: Mapping[str, Assay], groups: Sequence[_Group]
) -> Iterator[str]:
    if simulated := [name for name, assay in assays.items() if assay.simulated]:
        yield f"The data of {listed(simulated)} are simulated."
    trials = Counter(analysis.name_of(group.arm.name) for group in groups)
    repeats = holders_of({name: plural(trials[name], "trial") for name in analysis.names})
    which = plural(len(assays), "trial")
    if list(repeats) == [which]:
        which += f" of {listed(analysis.names)}"
    else:
        which += f" ({'; '.join(f'{listed(those)} in {n}' for n, those in repeats.items())})"
    worms = sum(plate.start for group in groups for plate in group.counted_plates)
    yield (
        f"Lifespan was measured in {which}, with {_size(groups)} per condition"
        f"{' and trial' * (len(assays) > 1)} ({worms} worms in all)."
    )
    degrees = {name: assay.temperature_c for name, assay in assays.items()}
    if any(value is not None for value in degrees.values()):
        words = {
            name: "not recorded" if value is None else f"{value:g} °C"
            for name, value in degrees.items()
        }
        yield f"The temperature was {each(words)}."
    stages = {
        name: f"the {DAY_ZERO_WORDS[assay.day_zero]}{' stage' * (assay.day_zero in STAGES)}"
        for name, assay in assays.items()
    }
    yield f"Day 0 was {each(stages)}."


def _size(groups: Sequence[_Group]) -> str:
    plates = [group.counted_plates for group in groups]
    if not all(group.plates_are_known for group in groups):
        return _range((sum(plate.start for plate in own) for own in plates), "worm")
    worms = _range((plate.start for own in plates for plate in own), "worm")
    return f"{_range(map(len, plates), 'plate')} of {worms}"


def _scoring(analysis: Analysis, groups: Sequence[_Group]) -> Iterator[str]:
    scored_apart = {row.assay for row in analysis.comparisons if row.on_intervals}
    by_group, by_trial = {}, defaultdict(set)
    for trial in analysis.trials:
        own = [group for group in groups if group.trial.name == trial.name]
        # A table's conditions list different days because they die on different days.
        imported = [group for group in own if group.typed.imported]
        shared = _pace(imported) if imported and trial.name not in scored_apart else ""
        for group in own:
            by_hand = bool(group.typed.counts and not group.typed.imported)
            ways = ["by hand"] * by_hand + ["from photographs"] * group.arm.is_photographed
            pace = shared if shared and group.typed.imported else _pace([group])
            by_group[group.title] = f"{listed(ways)} {pace}".strip()
            by_trial[trial.name].add(by_group[group.title])
    trials_are_uniform = all(len(ways) == 1 for ways in by_trial.values())
    how = {name: min(ways) for name, ways in by_trial.items()} if trials_are_uniform else by_group
    yield f"Worms were scored {each(how)}."
    if any(group.arm.is_photographed for group in groups):
        yield "In photographs, a worm was called dead once it lay as it had in the one before."
    if assumed := sum(group.arm.observed.summary.assumed_dead for group in groups):
        yield (
            "Where only live worms were counted, each one missing was taken as dead "
            f"({plural(assumed, 'worm')})."
        )


def _pace(groups: Sequence[_Group]) -> str:
    plates = (plate for group in groups for plate in group.counted_plates)
    by_plate = [days for plate in plates if (days := _days_looked_at(plate))]
    gaps = {round(later - earlier, 2) for days in by_plate for earlier, later in pairwise(days)}
    is_exact = all(group.every_look_is_known for group in groups)
    if not gaps:
        return "once" if is_exact else "on the days recorded"
    first_days = [days[0] for days in by_plate]
    starts_late = max(first_days) > max(gaps)
    if is_exact:
        pace = "every day" if gaps == {1} else f"every {_range(gaps, 'day')}"
        first, last = day_cell(min(first_days)), day_cell(max(first_days))
        start = f"from day {first}" if first == last else f"from between days {first} and {last}"
    else:
        pace = "every day" if gaps == {1} else f"at least every {plural(max(gaps), 'day')}"
        start = "once deaths began"
    return f"{pace} {start}" if starts_late else pace


def _days_looked_at(plate: PlateLedger) -> list[float]:
    days = {visit.day for visit in plate.visits} | {doubt.day for doubt in plate.doubts}
    return sorted(days - {0})


def _typed(db: Session, condition: Condition) -> _Typed:
    """Of those that reach the results. A condition at a time, since a screen has very many."""
    plates = {plate.id: plate for plate in condition.included_plates}
    rows = [
        row
        for (plate_id, day), row in standing.typed(db, condition.included_plates).items()
        if day > 0 and plates[plate_id].counts_on(day)
    ]
    return _Typed(
        sum(not row.by_camera for row in rows),
        sum(row.blind for row in rows),
        sum(row.import_id is not None for row in rows),
    )


def _blinding(groups: Sequence[_Group]) -> Iterator[str]:
    counts, blind, imported = map(sum, zip(*(group.typed for group in groups), strict=True))
    if blind:
        share = "All" if blind == counts else f"{blind} of the {counts}"
        kind = "counts" if imported and blind < counts else "hand counts"
        yield f"{share} {kind} were made on coded plates, blind to their condition."


def _transfers(db: Session, plates: Sequence[Plate]) -> Iterator[str]:
    query = select(Transfer).where(Transfer.plate_id.in_([plate.id for plate in plates]))
    days: dict[int, set[int]] = defaultdict(set)
    by_id = {plate.id: plate for plate in plates}
    for transfer in db.scalars(query):
        if by_id[transfer.plate_id].counts_on(transfer.day):
            days[transfer.plate_id].add(transfer.day)
    if not days:
        return
    schedules = {tuple(sorted(own)) for own in days.values()}
    whose = "Worms" if len(days) == len(plates) else f"Worms of {len(days)} of {len(plates)} plates"
    if len(schedules) == 1:
        (own,) = schedules
        when = f"on day{'s' * (len(own) > 1)} {listed(map(str, own))}"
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
        why = f" ({_tally(+worms)})" * bool(explained)
        yield f"During scoring, {_were(censored)} censored{why}."


def _rules(groups: Sequence[_Group]) -> Iterator[str]:
    by_rule = defaultdict(list)
    for group in groups:
        by_rule[listed(sorted(group.condition.assay.dead_reasons))].append(group)
    for rule, own in by_rule.items():
        if not rule:
            continue
        worms = _by_reason(visit.dead_by_rule for group in own for visit in group.visits)
        trials = listed(dict.fromkeys(group.trial.name for group in own))
        whose = f"In {trials}, unlike the rest, worms" if len(by_rule) > 1 else "Worms"
        yield (
            f"{whose} recorded as {rule} were counted as dead "
            f"({_tally(worms) or 'there were none'})."
        )
    vanished_as_dead = [
        group.title
        for group in groups
        if group.condition.assay.lost_as_dead and group.arm.is_photographed
    ]
    if vanished_as_dead:
        where = f" of {listed(vanished_as_dead)}" * (len(vanished_as_dead) < len(groups))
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
    if any(group.trial.is_running for group in groups):
        yield "These results are interim."
    doubts = {
        group.title: doubts
        for group in groups
        if (doubts := sum(len(plate.doubts) for plate in group.counted_plates))
    }
    if doubts:
        tally = listed(f"{count} of {title}" for title, count in doubts.items())
        yield f"Counts that conflict with earlier ones were left out ({tally})."
    if alive := sum(plate.alive for group in groups for plate in group.counted_plates):
        last = "last count that was used" if doubts else "last count"
        yield f"{_were(alive)} alive at the {last}, and censored there."
    plates = [plate for group in groups for plate in group.arm.observed.plates]
    if uncounted := sum(plate.start for plate in plates if not (plate.visits or plate.doubts)):
        yield f"Another {_were(uncounted)} on plates with no count, and censored on day 0."


def _means(analysis: Analysis) -> Iterator[str]:
    cut_short = analysis.trials_cut_short
    early = [row for row in analysis.conditions if row.common_mean is None]
    if cut_short:
        days = {
            row.assay: f"day {day_cell(row.common_day)}" if row.assay in cut_short else "the end"
            for row in analysis.conditions
        }
        yield (
            "As not every condition was followed to its last death, means (± SE) are the area "
            f"under the curve up to a common day ({each(days)})."
        )
    else:
        yield "Means (± SE) are the area under the curve."
    if early:
        several = len(analysis.trials) > 1
        which = listed(row.name + f" ({row.assay})" * several for row in early)
        yield f"Scoring of {which} ended too early for a mean that compares with the rest."
    if any(row.cut_short for row in analysis.comparisons):
        yield (
            "Where a condition was cut short, the change in mean is up to the last day on which "
            "both conditions were followed."
        )


def _statistics(analysis: Analysis) -> Iterator[str]:
    yield "Survival was estimated by the Kaplan-Meier method, with log-log 95% intervals."
    yield from _means(analysis)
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
        scores = listed(f"{score:g}" for score in trend.scores)
        yield f"Trend over {listed(trend.conditions)}, scored {scores}, was tested by {trend.test}."
    if choices.covariate:
        interaction = f", with the interaction of {listed(choices.covariate[:2])}"
        yield (
            f"Hazard ratios are from Cox regression on {listed(choices.covariate)}"
            f"{interaction * choices.interaction} (Efron's method for ties)."
        )
    yield f"The analysis used Wormcast {version('wormcast')}."

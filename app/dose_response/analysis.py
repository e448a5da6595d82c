"""One compound at one time: its counts by dose, its fits, and what a reader must know of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pydantic import BaseModel, Field

from app.dose_response import endpoint, validity
from app.dose_response.curve import CHI2_95, Doses, Group, Link, saturated
from app.dose_response.endpoint import DEATH, MALFORMATION, Endpoint, Estimate, Words
from app.dose_response.records import (
    Experiment,
    Hours,
    Role,
    Share,
    Tally,
    WellRecord,
    defect_share,
    defects_in,
    group_label,
)
from app.dose_response.unfinished import unfinished_wells
from app.dose_response.validity import Validity, Verdict
from app.wording import list_some, plural

HIGH_BACKGROUND = 0.2
# Controls come first, and the positive one last.
ORDER = (Role.NEGATIVE, Role.SOLVENT, Role.INTERNAL, Role.TREATED, Role.POSITIVE)

Scored = Sequence[tuple[WellRecord, Tally]]
Measure = Callable[[Tally], tuple[int | None, int]]  # how many, if recorded, of how many


@dataclass(frozen=True)
class DoseRow:
    role: Role
    concentration: float
    label: str
    unscored: int
    dead: Share
    malformed: Share
    hatched: Share
    defects: dict[str, Share]


class Fitted(BaseModel):
    slope: float = Field(description="Logits or probits for a tenfold rise in concentration.")
    background: float = Field(description="The share that responds with no compound.")
    heterogeneity: float | None = Field(description="The factor that widened the intervals.")


class Result(BaseModel):
    name: str
    unit: str
    hours: float | None
    link: Link
    lc50: Estimate
    lc10: Estimate
    ec50: Estimate = Field(description="Malformation among survivors.")
    ec10: Estimate
    teratogenic_index: Estimate = Field(description="LC50 / EC50.")
    mortality: Fitted | None
    malformation: Fitted | None
    doses: list[DoseRow]
    validity: Validity | None
    warnings: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Analysis:
    result: Result
    mortality: Endpoint = field(repr=False)
    malformation: Endpoint = field(repr=False)
    experiment: Experiment = field(repr=False)
    groups_gone: list[str]  # the concentrations of which every well is excluded or rejected
    origin: list[str] = field(default_factory=list)  # how its photos were called


def analyse(experiment: Experiment, hours: Hours = None) -> Analysis:
    """By default at the latest time whose scores can give a value."""
    link = experiment.protocol.link
    judged = validity.judge(experiment) if experiment.protocol.oecd_236 else None
    rejected = judged.rejected_plates if judged else []
    wells = [one for one in experiment.wells if not one.excluded and one.plate not in rejected]
    gone = _groups_gone(experiment, wells)
    warnings = list(_left_out(judged, gone))
    if hours is None and (times := experiment.scored_hours):
        ready = (when for when in reversed(times) if not _holds_up(unfinished_wells(wells, when)))
        if (hours := next(ready, times[-1])) != times[-1]:
            warnings.append(
                f"These are the results at {hours:g} hpf, since {times[-1]:g} hpf is not finished. "
                + _what_to_score(unfinished_wells(wells, times[-1]), experiment.unit, times[-1])
            )
    if unfinished := unfinished_wells(wells, hours):
        warnings.append(_what_to_score(unfinished, experiment.unit, hours))
        waiting = {well.group for well in unfinished}
        wells = [replace(well, tallies={}) if well.group in waiting else well for well in wells]
    scored = [(well, tally) for well in wells if (tally := well.at(hours))]
    doses = _dose_rows(experiment, wells, hours)
    treated = [row for row in doses if row.role is Role.TREATED]
    living = sum(row.dead.of - row.dead.count for row in treated)
    placed = sum(row.dead.of + row.unscored for row in treated)
    notes = []
    fits = []
    for measure, words, of in ((_dead, DEATH, placed), (_malformed, MALFORMATION, living)):
        controls = {Role.NEGATIVE, Role.SOLVENT, Role.INTERNAL}
        if _solvent_harms(scored, measure):
            controls = {Role.SOLVENT}
            notes.append(solvent_note(words))
        groups = _groups(scored, measure, {Role.TREATED, *controls})
        if _holds_up(unfinished):
            none = Estimate(reason="The scoring at this time is not finished")
            fits.append(Endpoint(Doses(groups), none, none))
        else:
            fits.append(_of_those_seen(endpoint.fit(groups, link, words), words, of))
        notes.extend(_fit_notes(fits[-1], words))
    if excluded := sum(bool(well.excluded) for well in experiment.wells):
        notes.append(f"{plural(excluded, 'well')} excluded.")
    death, malformation = fits
    result = Result(
        name=experiment.compound,
        unit=experiment.unit,
        hours=hours,
        link=link,
        lc50=death.half,
        lc10=death.tenth,
        ec50=malformation.half,
        ec10=malformation.tenth,
        teratogenic_index=endpoint.teratogenic_index(death.half, malformation.half),
        mortality=_fitted(death),
        malformation=_fitted(malformation),
        doses=doses,
        validity=judged,
        warnings=[*warnings, *_warnings(wells, hours, fits)],
        notes=notes,
    )
    return Analysis(result, death, malformation, experiment, gone)


def solvent_note(words: Words) -> str:
    return (
        f"The solvent control has more {words.response} than the water controls, so it alone sets "
        "the background."
    )


def _groups_gone(experiment: Experiment, kept: Sequence[WellRecord]) -> list[str]:
    gone = {well.concentration for well in experiment.wells} - {0}
    gone -= {well.concentration for well in kept}
    return [group_label(Role.TREATED, one, experiment.unit) for one in sorted(gone)]


def _holds_up(unfinished: Sequence[WellRecord]) -> bool:
    """The positive control has no part in the curves."""
    return any(well.role is not Role.POSITIVE for well in unfinished)


def _what_to_score(unfinished: Sequence[WellRecord], unit: str, hours: Hours) -> str:
    def named(wells: Sequence[WellRecord]) -> str:
        return list_some(
            [
                f"{f'plate {one.plate} ' * bool(one.plate)}well {one.position} "
                f"({group_label(one.role, one.concentration, unit)})"
                for one in wells
            ]
        )

    sentences = []
    if shot := [well for well in unfinished if hours in well.tallies]:
        sentences.append(
            f"The photos of {named(shot)} do not add up with the deaths recorded earlier. Give "
            "each larva that was left a called photo, or type the well's score."
        )
    if others := [well for well in unfinished if hours not in well.tallies]:
        sentences.append(
            "Without the living, the dead would count for too much. Score or exclude "
            f"{named(others)}."
        )
    return " ".join(sentences)


def _of_those_seen(fit: Endpoint, words: Words, of: int) -> Endpoint:
    """A reason must not speak for the embryos that nobody looked at."""
    if not 0 < (seen := int(fit.doses.n.sum())) < of:
        return fit
    among = f", going by the {seen} of {of} treated {words.embryos}s scored for it"
    half, tenth = (
        replace(one, reason=one.reason and one.reason + among) for one in (fit.half, fit.tenth)
    )
    return replace(fit, half=half, tenth=tenth)


def _dead(tally: Tally) -> tuple[int | None, int]:
    return tally.dead, tally.n


def _malformed(tally: Tally) -> tuple[int | None, int]:
    return tally.malformed, tally.examined


def _hatched(tally: Tally) -> tuple[int | None, int]:
    return tally.hatched, tally.n


def _share(counts: Sequence[tuple[int | None, int]]) -> Share:
    known = [(count, of) for count, of in counts if count is not None]
    return Share(sum(count for count, _ in known), sum(of for _, of in known))


def _groups(scored: Scored, measure: Measure, roles: set[Role]) -> tuple[Group, ...]:
    """Embryos that shared a well are a group. Those kept singly are grouped by plate and dose."""
    together = defaultdict(list)
    for at, (well, tally) in enumerate(scored):
        if well.role in roles:
            place = at if well.embryos > 1 else well.group
            together[well.concentration, place].append(measure(tally))
    shares = ((concentration, _share(counts)) for (concentration, _), counts in together.items())
    return tuple(sorted(Group(concentration, one.of, one.count) for concentration, one in shares))


def _solvent_harms(scored: Scored, measure: Measure) -> bool:
    """By a likelihood-ratio test at 5%."""
    solvent, water = (
        _share([measure(tally) for well, tally in scored if well.role in roles])
        for roles in ({Role.SOLVENT}, {Role.NEGATIVE, Role.INTERNAL})
    )
    if solvent.count * water.of <= water.count * solvent.of:
        return False
    apart = saturated(solvent.count, solvent.of) + saturated(water.count, water.of)
    return 2 * (apart - saturated(solvent.count + water.count, solvent.of + water.of)) > CHI2_95


def _fitted(fit: Endpoint) -> Fitted | None:
    if fit.curve is None:
        return None
    scatter = fit.curve.scatter
    factor = scatter.factor if scatter and scatter.widens else None
    return Fitted(slope=fit.curve.slope, background=fit.curve.background, heterogeneity=factor)


def _fit_notes(fit: Endpoint, words: Words) -> Iterator[str]:
    if not (fitted := _fitted(fit)):
        return
    if fitted.background:
        yield f"The curve allows for {fitted.background:.1%} background {words.response}."
    if fitted.heterogeneity:
        yield (
            f"{words.response.capitalize()} scatters about its curve more than chance would "
            f"(heterogeneity factor {fitted.heterogeneity:.1f}), so its intervals are widened."
        )


def _left_out(judged: Validity | None, gone: list[str]) -> Iterator[str]:
    if judged and judged.verdict is Verdict.INVALID:
        yield "The test is not valid under OECD guideline 236."
    if judged and judged.rejected_plates:
        yield (
            f"Plate {list_some(judged.rejected_plates)} is left out: more than one of its internal "
            "controls died."
        )
    if gone:
        yield f"No embryo is left at {list_some(gone)}: all were excluded or on a rejected plate."


def _warnings(wells: Sequence[WellRecord], hours: Hours, fits: Sequence[Endpoint]) -> Iterator[str]:
    if unscored := sum(well.unscored(hours) for well in wells):
        placed = sum(well.embryos for well in wells)
        yield f"Incomplete: {unscored} of {placed} embryos have no score, and are not counted."
    tallies = [tally for well in wells if (tally := well.at(hours))]
    examined = _share(list(map(_malformed, tallies))).of
    if examined and (others := sum(one.n - one.dead for one in tallies) - examined):
        yield f"The EC50 leaves out {plural(others, 'survivor')} not examined for defects."
    if not examined and any(any(one.defects.values()) for one in tallies):
        yield (
            "There is no EC50, since one survivor can have several defects. Give the number "
            "malformed as well: the survivors with any defect."
        )
    pairs = list(zip(fits, (DEATH, MALFORMATION), strict=True))
    if bare := [words.response for fit, words in pairs if fit.lacks_controls]:
        yield f"No controls are scored, so background {list_some(bare)} is taken to be nil."
    for fit, words in pairs:
        if fit.doses.control_rate > HIGH_BACKGROUND:
            yield f"{words.response.capitalize()} is {fit.doses.control_rate:.0%} in the controls."


def _dose_rows(experiment: Experiment, wells: Sequence[WellRecord], hours: Hours) -> list[DoseRow]:
    by_dose = defaultdict(list)
    for well in sorted(wells, key=lambda one: (ORDER.index(one.role), one.concentration)):
        by_dose[well.role, well.concentration].append(well)
    recorded = defects_in(tally for well in wells if (tally := well.at(hours)))
    defects = [name for name in experiment.defects if name in recorded]
    rows = []
    for (role, concentration), alike in by_dose.items():
        tallies = [tally for well in alike if (tally := well.at(hours))]
        hatched = _share(list(map(_hatched, tallies)))
        if hatched.of:  # nobody asks whether a dead embryo hatched, but it is one of those placed
            gone = sum(one.n for one in tallies if one.hatched is None and one.dead == one.n)
            hatched = Share(hatched.count, hatched.of + gone)
        rows.append(
            DoseRow(
                role,
                concentration,
                group_label(role, concentration, experiment.unit),
                sum(well.unscored(hours) for well in alike),
                _share(list(map(_dead, tallies))),
                _share(list(map(_malformed, tallies))),
                hatched,
                {name: defect_share(tallies, name) for name in defects},
            )
        )
    return rows

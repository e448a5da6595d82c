"""One compound at one time: its counts by dose, its fits, and what a reader must know of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pydantic import BaseModel, Field

from app.dose_response import endpoint, validity
from app.dose_response.curve import CHI2_95, Group, Link, saturated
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


def analyse(experiment: Experiment, hours: Hours = None) -> Analysis:
    """By default at the latest time that has a score."""
    if hours is None:
        hours = next(reversed(experiment.scored_hours), None)
    link = experiment.protocol.link
    judged = validity.judge(experiment) if experiment.protocol.oecd_236 else None
    rejected = judged.rejected_plates if judged else []
    wells = [one for one in experiment.wells if not one.excluded and one.plate not in rejected]
    wells = _once_their_group_is_begun(wells, hours)
    scored = [(well, tally) for well in wells if (tally := well.at(hours))]
    notes = []
    fits = []
    for measure, words in ((_dead, DEATH), (_malformed, MALFORMATION)):
        controls = {Role.NEGATIVE, Role.SOLVENT, Role.INTERNAL}
        if _solvent_harms(scored, measure):
            controls = {Role.SOLVENT}
            notes.append(
                f"The solvent control has more {words.response} than the water controls, so it "
                "alone sets the background."
            )
        fits.append(endpoint.fit(_groups(scored, measure, {Role.TREATED, *controls}), link, words))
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
        doses=_dose_rows(experiment, wells, hours),
        validity=judged,
        warnings=list(_warnings(wells, hours, judged, fits)),
        notes=notes,
    )
    return Analysis(result, death, malformation)


def _once_their_group_is_begun(wells: Sequence[WellRecord], hours: Hours) -> list[WellRecord]:
    """Until the living of a group get a look, its earlier deaths alone would read as 100% dead."""
    begun = {well.group for well in wells if hours in well.tallies}
    waiting = {well.group for well in wells if not well.at(hours)} - begun
    return [replace(well, tallies={}) if well.group in waiting else well for well in wells]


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
    elif not fit.doses.control_n:
        yield f"With no controls scored, background {words.response} is taken to be nil."
    if fitted.heterogeneity:
        yield (
            f"{words.response.capitalize()} scatters about its curve more than chance would "
            f"(heterogeneity factor {fitted.heterogeneity:.1f}), so its intervals are widened."
        )


def _warnings(
    wells: Sequence[WellRecord], hours: Hours, judged: Validity | None, fits: Sequence[Endpoint]
) -> Iterator[str]:
    if judged and judged.verdict is Verdict.INVALID:
        yield "The test is not valid under OECD guideline 236."
    if judged and judged.rejected_plates:
        yield (
            f"Plate {list_some(judged.rejected_plates)} is left out: more than one of its internal "
            "controls died."
        )
    if unscored := sum(well.unscored(hours) for well in wells):
        placed = sum(well.embryos for well in wells)
        yield f"Incomplete: {unscored} of {placed} embryos have no score, and are not counted."
    tallies = [tally for well in wells if (tally := well.at(hours))]
    examined = _share(list(map(_malformed, tallies))).of
    if examined and (others := sum(one.n - one.dead for one in tallies) - examined):
        yield f"The EC50 leaves out {plural(others, 'survivor')} not examined for defects."
    for fit, words in zip(fits, (DEATH, MALFORMATION), strict=True):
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

"""The paragraph for a paper's methods. It says only what the records show."""

from collections import Counter
from collections.abc import Iterator

from app.dose_response import tables
from app.dose_response.analysis import Analysis, Result, solvent_note
from app.dose_response.endpoint import DEATH, MALFORMATION
from app.dose_response.records import Experiment, Role
from app.wording import list_some, plural


def methods(analysis: Analysis) -> str:
    result, experiment = analysis.result, analysis.experiment
    if not any(row.role is Role.TREATED and row.dead.of for row in result.doses):
        return ""
    parts = (_design(experiment, result), _scoring(analysis), _guideline(result), _fits(result))
    return " ".join(sentence for part in parts for sentence in part)


def _all(names: list[str]) -> str:
    return list_some(names, len(names))


def _design(experiment: Experiment, result: Result) -> Iterator[str]:
    treated: Counter[float] = Counter()
    controls: Counter[Role] = Counter()
    for well in experiment.wells:
        if well.role is Role.TREATED:
            treated[well.concentration] += well.embryos
        else:
            controls[well.role] += well.embryos
    sizes = sorted(set(treated.values()))
    size = f"{sizes[0]} to {sizes[-1]}" if sizes[1:] else sizes[0]
    doses = f"{_all([f'{one:.6g}' for one in sorted(treated)])} {result.unit}".strip()
    yield (
        f"Zebrafish embryos were exposed to {result.name} at {doses} ({size} embryos per "
        f"concentration) and scored{tables.when(result)}."
    )
    if controls:
        kinds = [f"{role} ({plural(controls[role], 'embryo')})" for role in Role if controls[role]]
        yield f"The controls were {_all(kinds)}."


def _scoring(analysis: Analysis) -> Iterator[str]:
    result, wells = analysis.result, analysis.experiment.wells
    rejected = result.validity.rejected_plates if result.validity else []
    if rejected:
        yield f"Plate {_all(rejected)} was rejected, as more than one internal control died."
    if excluded := [well for well in wells if well.excluded]:
        reasons = list_some(list(dict.fromkeys(well.excluded for well in excluded)))
        yield f"The analysis excluded {plural(len(excluded), 'well')} ({reasons})."
    if gone := analysis.groups_gone:
        yield f"This left no embryos at {_all(gone)}."
    kept = [well for well in wells if not well.excluded and well.plate not in rejected]
    placed, scored = sum(well.embryos for well in kept), sum(row.dead.of for row in result.doses)
    if scored < placed:
        yield f"Only {scored} of {placed} embryos had a score, and the others were not counted."
    living = scored - sum(row.dead.count for row in result.doses)
    examined = sum(row.malformed.of for row in result.doses)
    if 0 < examined < living:
        yield f"Of {living} survivors, {examined} were examined for defects."
    if shot := sum(bool((tally := well.at(result.hours)) and tally.from_photos) for well in kept):
        yield f"Photos, one for each larva, gave the scores of {plural(shot, 'well')}."
        yield from analysis.origin


def _guideline(result: Result) -> Iterator[str]:
    if not (validity := result.validity):
        return
    yield f"By the validity criteria of OECD test guideline 236, the test was {validity.in_words}."
    for outcome, heading in ((False, "Not met"), (None, "Not established")):
        checks = [check for check in validity.checks if check.passed is outcome]
        if checks:
            yield f"{heading}: {'; '.join(f'{one.criterion} ({one.found})' for one in checks)}."


def _fits(result: Result) -> Iterator[str]:
    both = tables.has_malformation(result)
    yield (
        f"Mortality{', and malformation among survivors, were' if both else ' was'} fitted against "
        f"log concentration by binomial maximum likelihood with a {result.link} link, in Wormcast."
    )
    yield from _background(result)
    yield (
        "Intervals are 95% profile-likelihood intervals, widened by Finney's heterogeneity factor "
        "where it exceeded 1 with replicate wells, or where the goodness-of-fit p was below 0.15."
    )
    if both:
        yield (
            "The teratogenic index is LC50/EC50, with limits by the method of variance estimates "
            "recovery on the log scale."
        )
    if result.lc50.reason or (both and result.ec50.reason):
        yield (
            "Where no curve could be fitted, or a value lay outside the tested range, one-sided "
            "exact binomial tests at 5% gave the bounding concentrations."
        )


def _background(result: Result) -> Iterator[str]:
    others = (Role.TREATED, Role.POSITIVE)
    roles = [str(row.role) for row in result.doses if row.role not in others and row.dead.of]
    if not roles:
        yield "With no controls scored, the background response was taken to be nil."
        return
    yield (
        "A background rate was fitted where any control responded, and effect concentrations refer "
        "to the response above it."
    )
    if roles[1:]:
        apart = [one.response for one in (DEATH, MALFORMATION) if solvent_note(one) in result.notes]
        exception = (
            f", except for {_all(apart)}, which was higher in the solvent control (likelihood-"
            "ratio test, 5%), so that it was used alone"
        )
        yield f"The {_all(roles)} controls were pooled{exception * bool(apart)}."

"""An assay's records as an experiment. A person's score of a well outranks its photos."""

from collections import defaultdict

from sqlalchemy.orm import Session

from app.dose_response.analysis import Analysis, analyse
from app.dose_response.records import Experiment, Hours, Tally, WellRecord, defects_in
from app.zebrafish import calls, photos, scores
from app.zebrafish.models import FishAssay


def experiment(db: Session, assay: FishAssay) -> Experiment:
    """Its wells are in the order of `assay.wells`."""
    tallies: dict[int, dict[Hours, Tally]] = defaultdict(dict)
    for (well_id, hours), tally in _from_photos(db, assay).items():
        tallies[well_id][hours] = tally
    for (well_id, hours), score in scores.standing(db, assay).items():
        if typed := score.tally:
            tallies[well_id][hours] = typed
    seen = defects_in(one for looks in tallies.values() for one in looks.values())
    wells = [
        WellRecord(
            well.plate,
            well.position,
            well.role,
            well.concentration,
            well.embryos,
            well.excluded,
            tallies[well.id],
        )
        for well in assay.wells
    ]
    defects = list(dict.fromkeys([*assay.defects, *seen]))
    return Experiment(assay.compound, assay.unit, wells, defects, assay.protocol)


def analysis(db: Session, assay: FishAssay, hours: float | None = None) -> Analysis:
    """By default at the latest time that has a score."""
    records = experiment(db, assay)
    if hours is not None:
        scores.check_time(assay, hours)
    elif not records.scored_hours:
        hours = assay.hours[0]
    found = analyse(records, hours)
    if assay.batch_id:
        found.result.notes.extend(_origin(db, assay, found.result.hours))
    return found


def _from_photos(db: Session, assay: FishAssay) -> dict[tuple[int, float], Tally]:
    if not assay.batch_id:
        return {}
    model, called = photos.model(db, assay), photos.standing_calls(db, assay)
    words = calls.learned_by(model)
    embryos: dict[tuple[int, float], list[Tally]] = defaultdict(list)
    for filing in photos.filings(db, assay):
        if filing.well_id and (call := called.get(filing.image_id)):
            tally = calls.tally_of(call, filing.hours, words, assay.defects)
            embryos[filing.well_id, filing.hours] += [tally] if tally else []
    return {place: Tally.of_embryos(some) for place, some in embryos.items() if some}


def _origin(db: Session, assay: FishAssay, hours: Hours) -> list[str]:
    model, called = photos.model(db, assay), photos.standing_calls(db, assay)
    filed = [one for one in photos.filings(db, assay) if one.well_id and one.hours == hours]
    made = [call for one in filed if (call := called.get(one.image_id)) and call.class_name]
    if not (made and model):
        return []
    checked = sum(call.reviewed for call in made)
    return [
        f"{len(made)} photos were called by the model {model.name}, and a person checked {checked} "
        "of them. The intervals do not allow for wrong calls."
    ]

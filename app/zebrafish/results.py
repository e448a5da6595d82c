"""An assay's records as an experiment. A person's score of a well outranks its photos."""

from collections import defaultdict
from dataclasses import replace

from sqlalchemy.orm import Session

from app.dose_response.analysis import Analysis, analyse
from app.dose_response.records import Experiment, Hours, Tally, WellRecord, defects_in
from app.wording import plural
from app.zebrafish import calls, photos, scores
from app.zebrafish.models import FishAssay


def experiment(db: Session, assay: FishAssay) -> Experiment:
    """Its wells are in the order of `assay.wells`."""
    tallies: dict[int, dict[Hours, Tally]] = defaultdict(dict)
    for (well_id, hours), score in scores.standing(db, assay).items():
        if typed := score.tally:
            tallies[well_id][hours] = typed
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
    by_id = {well.id: record for well, record in zip(assay.wells, wells, strict=True)}
    for (well_id, hours), embryos in sorted(_from_photos(db, assay).items()):
        if hours not in tallies[well_id] and any(embryos):
            by_id[well_id].tallies[hours] = _with_earlier_dead(by_id[well_id], hours, embryos)
    seen = defects_in(one for well in wells for one in well.tallies.values())
    defects = list(dict.fromkeys([*assay.defects, *seen]))
    return Experiment(assay.compound, assay.unit, wells, defects, assay.protocol)


def analysis(db: Session, assay: FishAssay, hours: float | None = None) -> Analysis:
    """By default at the latest time whose scores can give a value."""
    records = experiment(db, assay)
    if hours is not None:
        scores.check_time(assay, hours)
    elif not records.scored_hours:
        hours = assay.hours[0]
    found = analyse(records, hours)
    if assay.batch_id:
        _add_origin(db, assay, found)
    return found


def _from_photos(db: Session, assay: FishAssay) -> dict[tuple[int, float], list[Tally | None]]:
    """By well and time. None is a photo that does not count."""
    if not assay.batch_id:
        return {}
    model, called = photos.model(db, assay), photos.standing_calls(db, assay)
    words = calls.learned_by(model)
    embryos: dict[tuple[int, float], list[Tally | None]] = defaultdict(list)
    for filing in photos.filings(db, assay):
        if filing.well_id and (call := called.get(filing.image_id)):
            tally = calls.tally_of(call, filing.hours, words, assay.defects)
            embryos[filing.well_id, filing.hours].append(tally)
    return embryos


def _with_earlier_dead(well: WellRecord, hours: float, embryos: list[Tally | None]) -> Tally:
    """The dead are taken out of their well. They are added only where that accounts for all."""
    tally, earlier = Tally.of_embryos(list(filter(None, embryos))), well.before(hours)
    left, living = well.embryos - (earlier.dead if earlier else 0), tally.n - tally.dead
    if living == left or tally.n == len(embryos) == left:
        return replace(tally, n=well.embryos, dead=well.embryos - living)
    return tally


def _add_origin(db: Session, assay: FishAssay, found: Analysis) -> None:
    model, called, result = photos.model(db, assay), photos.standing_calls(db, assay), found.result
    shot = {
        well.id
        for well, record in zip(assay.wells, found.experiment.wells, strict=True)
        if (tally := record.tallies.get(result.hours)) and tally.from_photos
    }
    filed = [one for one in photos.filings(db, assay) if one.well_id in shot]
    filed = [one for one in filed if one.hours == result.hours]
    made = [call for one in filed if (call := called.get(one.image_id)) and call.class_name]
    if not (made and model):
        return
    checked = sum(call.reviewed for call in made)
    found.origin.append(
        f"{len(made)} photos were called by the model {model.name}, and a person checked {checked} "
        "of them. The intervals do not allow for wrong calls."
    )
    result.notes.extend(found.origin)
    if doubtful := sum(bool(call.doubt) for call in made):
        result.warnings.append(
            f"The model contradicts itself on {plural(doubtful, 'photo')}. Review those calls "
            "before relying on the EC50."
        )

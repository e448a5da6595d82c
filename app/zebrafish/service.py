"""An assay and its wells: starting, correcting, finishing and deleting them."""

from collections.abc import Sequence
from itertools import count

from sqlalchemy import or_, select, update
from sqlalchemy.orm import Session, selectinload

from app import limits, names
from app.audit import service as audit
from app.db import now
from app.dose_response.records import Role, check_size, defects_in
from app.errors import ConflictError, NotFoundError
from app.learning import images
from app.wording import list_some, plural
from app.zebrafish import photos, scores
from app.zebrafish.models import FishAssay, Well
from app.zebrafish.schemas import Details, SettingsIn, WellIn, WellsIn

PAGE_LENGTH = 25


def load(
    db: Session, assay_id: int, *, for_writing: bool = False, even_if_deleted: bool = False
) -> FishAssay:
    """With its wells. A writer holds the row until its commit, by an update as SQLite needs."""
    if for_writing:
        held = update(FishAssay).filter_by(id=assay_id).values(revision=FishAssay.revision)
        db.execute(held, execution_options={"synchronize_session": False})
    query = select(FishAssay).filter_by(id=assay_id).options(selectinload(FishAssay.wells))
    assay = db.scalar(query, execution_options={"populate_existing": True})
    if assay is None:
        raise NotFoundError(f"There is no zebrafish assay number {assay_id}")
    if assay.deleted_at and not even_if_deleted:
        raise NotFoundError(f"{assay.name} was deleted. It can be restored from the list of assays")
    return assay


def unlocked(assay: FishAssay) -> FishAssay:
    if assay.finished:
        raise ConflictError(f"{assay.name} is finished and locked. Unlock it in its settings first")
    return assay


def listed(db: Session, page: int, words: str, deleted: bool) -> Sequence[FishAssay]:
    """The newest first, and one more than a page, to tell whether another follows."""
    named = (one.icontains(words, autoescape=True) for one in (FishAssay.name, FishAssay.compound))
    query = (
        select(FishAssay)
        .where(FishAssay.deleted_at.is_not(None) if deleted else FishAssay.deleted_at.is_(None))
        .where(or_(*named))
        .options(selectinload(FishAssay.wells))
        .order_by(FishAssay.id.desc())
    )
    return db.scalars(query.offset((page - 1) * PAGE_LENGTH).limit(PAGE_LENGTH + 1)).all()


def create(db: Session, details: Details, wells: list[Well]) -> FishAssay:
    assay = FishAssay(settings=details.protocol.model_dump(), wells=wells, **_fields(details))
    _check_size(assay)
    db.add(assay)
    db.flush()
    audit.record(db, "started the assay", assay.place)
    return assay


def change_settings(db: Session, assay: FishAssay, wanted: SettingsIn) -> None:
    _take_turn(assay, wanted.revision)
    tallies = {
        place: tally for place, one in scores.standing(db, assay).items() if (tally := one.tally)
    }
    used = {hours for _, hours in tallies} | {one.hours for one in photos.filings(db, assay)}
    if lost := sorted(used - set(wanted.hours)):
        raise ConflictError(f"There are scores or photos at {lost[0]:g} h, so that time must stay")
    if seen := set(defects_in(tallies.values())) - set(wanted.defects):
        raise ConflictError(f"{list_some(sorted(seen))} has been scored, and so must stay")
    audit.assign(db, assay, "the assay", _fields(wanted).items(), assay.place)
    audit.assign(db, assay.protocol, "the protocol", wanted.protocol, assay.place)
    assay.settings = wanted.protocol.model_dump()
    _tell_the_batch(db, assay)


def well_of(assay: FishAssay, well_id: int) -> Well:
    if well := next((one for one in assay.wells if one.id == well_id), None):
        return well
    raise NotFoundError(f"{assay.name} has no well number {well_id}")


def add_wells(db: Session, assay: FishAssay, wanted: WellsIn) -> None:
    plate = _plate_as_spelt(assay, wanted.plate)
    taken = {well.position for well in assay.wells if well.plate == plate}
    free = (position for position in map(str, count(1)) if position not in taken)
    fields = {"role": wanted.role, "concentration": wanted.concentration or 0.0, "plate": plate}
    assay.wells += [
        Well(position=next(free), embryos=wanted.embryos, **fields) for _ in range(wanted.wells)
    ]
    _check_size(assay)
    assay.revision += 1
    added = f"added {plural(wanted.wells, 'well')} to {assay.group_of(assay.wells[-1])}"
    audit.record(db, added, assay.place)


def change_well(db: Session, assay: FishAssay, well: Well, wanted: WellIn) -> None:
    _take_turn(assay, wanted.revision)
    values = wanted.model_dump(exclude={"revision"})
    values |= {
        "concentration": wanted.concentration or 0.0,
        "plate": _plate_as_spelt(assay, wanted.plate),
    }
    place = values["plate"], names.key(wanted.position)
    others = {(one.plate, names.key(one.position)) for one in assay.wells if one is not well}
    if place != (well.plate, names.key(well.position)) and place in others:
        raise ConflictError(f"That plate has a well {wanted.position} already")
    tallies = (one.tally for one in scores.standing(db, assay).values() if one.well_id == well.id)
    counted = [*(tally.n for tally in tallies if tally), photos.most_in(db, assay, well)]
    if max(counted) > wanted.embryos:
        raise ConflictError(f"{max(counted)} embryos have been scored or photographed in this well")
    audit.assign(db, well, assay.title_of(well), values.items(), assay.place)
    _check_size(assay)


def change_concentration(db: Session, assay: FishAssay, old: float, new: float) -> None:
    wells = [one for one in assay.wells if one.role is Role.TREATED and one.concentration == old]
    if not wells:
        raise ConflictError(f"No well is at {old:g} any more. Reload the page")
    if new != old and any(one.concentration == new for one in assay.wells):
        raise ConflictError(f"Other wells are at {new:g} already, and the two could not be parted")
    for well in wells:
        well.concentration = new
    assay.revision += 1
    audit.record(db, f"changed the concentration {old:.12g} to {new:.12g}", assay.place)


def exclude_plate(db: Session, assay: FishAssay, plate: str, reason: str) -> None:
    """A well that was excluded for a reason of its own keeps it."""
    wells = [well for well in assay.wells if well.plate == plate]
    if not wells:
        raise NotFoundError(f"{assay.name} has no plate {plate}")
    mark = "Whole plate: "
    for well in wells:
        if not well.excluded or well.excluded.startswith(mark):
            well.excluded = f"{mark}{reason}"[: limits.MAX_NAME_LENGTH] if reason else ""
    assay.revision += 1
    change = f"excluded plate {plate}: {reason}" if reason else f"included plate {plate} again"
    audit.record(db, change, assay.place)


def set_finished(db: Session, assay: FishAssay, finished: bool) -> None:
    if finished == assay.finished:
        return
    if finished and photos.pending(db, assay):
        raise ConflictError(f"{assay.name} is not finished: its photos are still being called")
    assay.finished_at = now() if finished else None
    change = "finished and locked the assay" if finished else "unlocked the assay"
    audit.record(db, change, assay.place)
    _tell_the_batch(db, assay)


def set_deleted(db: Session, assay: FishAssay, deleted: bool) -> None:
    """Nothing is erased, so that it can be restored."""
    if deleted != bool(assay.deleted_at):
        assay.deleted_at = now() if deleted else None
        audit.record(db, "deleted the assay" if deleted else "restored the assay", assay.place)
        _tell_the_batch(db, assay)


def _fields(details: Details) -> dict[str, object]:
    fields = details.model_dump(include=set(Details.model_fields) - {"protocol"})
    return fields | {"name": details.name or details.compound}


def _plate_as_spelt(assay: FishAssay, plate: str) -> str:
    return next(
        (one.plate for one in assay.wells if names.key(one.plate) == names.key(plate)), plate
    )


def _take_turn(assay: FishAssay, revision: int) -> None:
    if revision != assay.revision:
        raise ConflictError(f"{assay.name} was changed since this page was opened. Reload it")
    assay.revision += 1


def _check_size(assay: FishAssay) -> None:
    check_size(assay.name, [well.concentration for well in assay.wells])


def _tell_the_batch(db: Session, assay: FishAssay) -> None:
    if assay.batch_id and (batch := images.lock(db, assay.batch_id)):
        batch.name, batch.locked, batch.deleted_at = assay.name, assay.finished, assay.deleted_at

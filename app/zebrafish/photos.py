"""One photo for each larva: filing it under a well, and having a model call it."""

import re
from collections import Counter
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.audit import service as audit
from app.captures.uploads import Received
from app.dose_response import columns
from app.errors import ConflictError, InputError, NotFoundError
from app.learning import batches, images
from app.learning.batches import CallState, StandingCall
from app.learning.models import Image, ImageModel, ImageSet
from app.zebrafish import calls, naming, scores
from app.zebrafish.models import Filing, FishAssay, Score, Well


def filings(db: Session, assay: FishAssay) -> Sequence[Filing]:
    """Those with no well come first."""
    query = select(Filing).join(Image, Image.id == Filing.image_id)
    query = query.where(Image.set_id == assay.batch_id, ~Image.set_aside)
    return db.scalars(query.order_by(Filing.well_id.is_not(None), Filing.image_id)).all()


def standing_calls(db: Session, assay: FishAssay) -> dict[int, StandingCall]:
    return batches.standing_calls(db, assay.batch_id) if assay.batch_id else {}


def pending(db: Session, assay: FishAssay) -> int:
    return sum(call.state is CallState.PENDING for call in standing_calls(db, assay).values())


def model(db: Session, assay: FishAssay) -> ImageModel | None:
    return batches.model_of(db, db.get_one(ImageSet, assay.batch_id)) if assay.batch_id else None


def usable_models(db: Session) -> list[ImageModel]:
    """Only a model that can tell the dead gives a count."""
    return [one for one in batches.usable_models(db) if calls.learned_by(one).find("dead")]


def choose_model(db: Session, assay: FishAssay, model_id: int) -> None:
    if model_id not in {one.id for one in usable_models(db)}:
        raise InputError("Choose a model that beats its baseline and has a class called dead")
    batches.classify(db, _batch(db, assay), model_id)


def most_in(db: Session, assay: FishAssay, well: Well) -> int:
    by_time = Counter(one.hours for one in filings(db, assay) if one.well_id == well.id)
    return max(by_time.values(), default=0)


def add(
    db: Session, assay: FishAssay, received: Received, hours: float | None, like: Well | None
) -> Filing:
    """Filed by its name, or in any free well of the same group as `like`.

    A photo that cannot be filed is kept, with the reason. The same file twice counts once.
    """
    hours = _time_of(assay, received.name, hours)
    image, is_repeat = images.add(db, _batch(db, assay), received)
    filing = db.get(Filing, image.id) or Filing(image_id=image.id)
    if is_repeat and filing.well_id:
        well = db.get_one(Well, filing.well_id)
        is_as_before = image.name == received.name and filing.hours == hours
        if is_as_before and (like or well).dose == well.dose:
            return filing
        raise ConflictError(
            f"{received.name} is here already, as {assay.title_of(well)} at {filing.hours:g} h"
        )
    filing.well_id, filing.hours, filing.problem = None, hours, ""
    db.add(filing)
    try:
        if like:
            wells = [one for one in assay.wells if one.dose == like.dose]
        else:
            wells = naming.wells_named(received.name, assay.wells, assay.unit)
        filing.well_id = _free_well(db, assay, wells, hours).id
    except InputError as error:
        filing.problem = str(error)
    audit.record(db, f"uploaded {received.name}", assay.place)
    return filing


def load(db: Session, assay: FishAssay, image_id: int) -> tuple[Image, Filing]:
    image, filing = db.get(Image, image_id), db.get(Filing, image_id)
    if image is None or filing is None or image.set_id != assay.batch_id:
        raise NotFoundError(f"{assay.name} has no photo number {image_id}")
    return image, filing


def file(db: Session, assay: FishAssay, image_id: int, well: Well, hours: float, was: int) -> None:
    """Also brings back a photo that was set aside."""
    image, filing = load(db, assay, image_id)
    if (filing.well_id or 0) not in (was, well.id):
        raise ConflictError(f"{image.name} was moved since this page was opened. Reload it")
    filing.well_id = None
    _free_well(db, assay, [well], scores.check_time(assay, hours))
    filing.well_id, filing.hours, filing.problem = well.id, hours, ""
    if image.set_aside:
        images.set_aside(db, _batch(db, assay), image, False)
    audit.record(db, f"filed {image.name} as {assay.title_of(well)} at {hours:g} h", assay.place)


def set_aside(db: Session, assay: FishAssay, image_id: int) -> None:
    image, filing = load(db, assay, image_id)
    images.set_aside(db, _batch(db, assay), image)
    filing.well_id, filing.problem = None, "It was set aside"
    audit.record(db, f"set {image.name} aside", assay.place)


def _time_of(assay: FishAssay, name: str, chosen: float | None) -> float:
    named = columns.hours_in(name)
    hours = named if chosen is None else chosen
    # A bare "24 h" may be the length of the exposure.
    if named not in (None, hours) and re.search(r"\d[ _]?[hd]pf", name, re.IGNORECASE):
        raise InputError(f"{name} is named as taken at {named:g} hpf, not {hours:g}")
    if hours is None and assay.hours[1:]:
        raise InputError(f"{name} does not say when it was taken. Choose the time")
    return scores.check_time(assay, assay.hours[0] if hours is None else hours)


def _batch(db: Session, assay: FishAssay) -> ImageSet:
    assay.batch_id = assay.batch_id or batches.create(db, assay.name, assay.path).id
    return images.load_set(db, assay.batch_id, for_writing=True)


def _free_well(db: Session, assay: FishAssay, wells: Sequence[Well], hours: float) -> Well:
    """Wells of one group stand in for each other, unless their embryos are followed over time."""
    ids = [well.id for well in wells]
    if len({well.dose for well in wells}) > 1:
        raise InputError("Its name fits wells of several groups. Name its plate and well")
    taken = select(Filing.well_id, Filing.hours).join(Image, Image.id == Filing.image_id)
    held = Counter(map(tuple, db.execute(taken.where(Filing.well_id.in_(ids), ~Image.set_aside))))
    scored = select(Score.hours).where(Score.well_id.in_(ids)).distinct()
    if wells[1:] and {*(when for _, when in held), *db.scalars(scored)} - {hours}:
        raise InputError("These embryos were seen at another time too, so name its plate and well")
    for well in sorted(wells, key=lambda one: bool(one.excluded)):
        if held[well.id, hours] < well.embryos:
            return well
    full = assay.group_of(wells[0]) if wells[1:] else assay.title_of(wells[0])
    raise ConflictError(f"Every embryo of {full} has a photo at {hours:g} h already")

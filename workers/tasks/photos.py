"""From stored photos to a plate's counts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.assays import service as assays
from app.assays.codes import as_printed
from app.assays.models import Assay, Plate
from app.captures import review, tuning
from app.captures import service as captures
from app.captures.models import Capture, Photo, Registration, StoredSighting
from app.images import labels
from app.images.frames import open_capture
from app.jobs import service as jobs
from app.jobs.models import JobKind, JobState
from app.lab.service import Lab
from app.notes import service as notes
from app.observations import service as observations
from app.survival.calls import Correction, DayCall, WormState
from app.survival.ledger import Count, Method
from workers.counting import plate as counting
from workers.counting.sighting import Sighting, look, model_version

LOOK_AGAIN_SECONDS = 10  # a fallback: the plate's last photo starts the count at once


@dataclass(frozen=True)
class Recipe:
    weights: Path | None
    worm_length_px: float | None

    @classmethod
    def of(cls, lab: Lab, db: Session, assay: Assay) -> "Recipe":
        return cls(tuning.weights_in_use(db, lab.store), assay.worm_length_px)

    def __str__(self) -> str:
        return f"{model_version(self.weights)}, worm length {self.worm_length_px or 'automatic'}"


@dataclass(frozen=True)
class DayInputs:
    photo_ids: list[int]
    after_transfer: bool
    accepted: bool
    corrections: list[Correction]


def look_at_photo(lab: Lab, db: Session, photo_id: int) -> None:
    photo = db.get_one(Photo, photo_id)
    if photo.discarded:
        return
    recipe = Recipe.of(lab, db, db.get_one(Assay, photo.assay_id))
    sightings, codes = [], set()
    for frame in open_capture(lab.store.original(photo.sha256), photo.name):
        grey = frame.grey()
        codes |= {label.code for label in labels.read(grey)}
        sightings.append(look(grey, recipe.worm_length_px, recipe.weights).to_bytes())
    assays.lock(db, photo.assay_id)
    db.execute(delete(StoredSighting).where(StoredSighting.photo_id == photo.id))
    db.add_all(
        StoredSighting(photo_id=photo.id, frame=frame, recipe=str(recipe), data=data)
        for frame, data in enumerate(sightings)
    )
    db.refresh(photo)
    if len(codes) == 1:  # with a neighbour's label in view, none can be trusted
        photo.label_code = codes.pop()
        db.flush()
        captures.file_by_label(db, assays.load(db, photo.assay_id, for_writing=True), photo)
    if photo.filed and photo.plate_id is not None:
        others = [one.id for one in captures.filed_photos(db, photo.plate_id) if one is not photo]
        if all(
            job.state is JobState.FAILED
            for job in jobs.by_subject(db, JobKind.LOOK, others).values()
        ):
            jobs.enqueue(db, JobKind.COUNT, photo.plate_id, photo.assay_id)


def count_photos(lab: Lab, db: Session, plate_id: int) -> None:
    assay = db.get_one(Plate, plate_id).condition.assay
    recipe, days = Recipe.of(lab, db, assay), _inputs(db, plate_id)
    photo_ids = [photo_id for day in days.values() for photo_id in day.photo_ids]
    failures = _await_sightings(db, assay, photo_ids, str(recipe))
    unusable = {id_: f"The photo could not be processed: {why}" for id_, why in failures.items()}
    unusable |= _mislabelled(db, plate_id, days)
    frames = _sightings(db, photo_ids)
    registrations = select(Registration.key, Registration.data).filter_by(plate_id=plate_id)
    cache = dict(db.execute(registrations).all())
    cached = dict(cache)
    calls = counting.count_plate(
        [
            counting.Capture(
                day,
                [frame for photo_id in inputs.photo_ids for frame in frames[photo_id]],
                inputs.after_transfer,
                inputs.accepted,
                inputs.corrections,
            )
            for day, inputs in days.items()
            if unusable.keys().isdisjoint(inputs.photo_ids)
        ],
        cache,
    )

    plate = assays.load_plate(db, plate_id, for_writing=True)
    if (Recipe.of(lab, db, plate.condition.assay), _inputs(db, plate_id)) != (recipe, days):
        raise jobs.Later(0)
    dropped = Registration.key.in_(cached.keys() - cache.keys())
    db.execute(delete(Registration).where(Registration.plate_id == plate_id, dropped))
    for key, data in cache.items() - cached.items():
        db.merge(Registration(plate_id=plate_id, key=key, data=data))
    stored = {capture.day: capture for capture in captures.of_plate(db, plate_id)}
    for day, inputs in days.items():
        stored[day].recipe = str(recipe)
        for photo_id in unusable.keys() & inputs.photo_ids:
            stored[day].forget_call(unusable[photo_id])
    for call in calls:
        _store_call(
            stored[call.day], call, {id_: len(frames[id_]) for id_ in days[call.day].photo_ids}
        )
    counted = [call for call in calls if not call.held]
    _store_positions(db, plate_id, stored, counted)
    observations.replace_photo_counts(db, plate, [_count(call, days[call.day]) for call in counted])


def _inputs(db: Session, plate_id: int) -> dict[int, DayInputs]:
    photo_ids: dict[int | None, list[int]] = defaultdict(list)
    for photo in captures.filed_photos(db, plate_id):
        photo_ids[photo.day].append(photo.id)
    corrections = review.corrections(db, [ids[0] for ids in photo_ids.values()])
    transfers = notes.transfer_days(db, [plate_id])[plate_id]
    days: dict[int, DayInputs] = {}
    for capture in db.scalars(select(Capture).filter_by(plate_id=plate_id).order_by(Capture.day)):
        if ids := photo_ids.get(capture.day):
            since = max(days, default=capture.day)
            moved = capture.after_transfer or any(since <= day < capture.day for day in transfers)
            days[capture.day] = DayInputs(ids, moved, capture.accepted, corrections[ids[0]])
    return days


def _mislabelled(db: Session, plate_id: int, days: dict[int, DayInputs]) -> dict[int, str]:
    """By photo id, until a person accepts it."""
    doubted = [id_ for day in days.values() if not day.accepted for id_ in day.photo_ids]
    others = select(Photo.id, Photo.label_code).where(
        Photo.id.in_(doubted), Photo.label_code != db.get_one(Plate, plate_id).code
    )
    return {
        photo_id: f"It shows the label of another plate, {as_printed(code or '')}."
        for photo_id, code in db.execute(others)
    }


def _await_sightings(
    db: Session, assay: Assay, photo_ids: Sequence[int], recipe: str
) -> dict[int, str | None]:
    """Wait until every photo has been looked at; return the errors of those that cannot be."""
    seen = select(StoredSighting.photo_id).where(StoredSighting.photo_id.in_(photo_ids))
    unseen = set(photo_ids) - set(db.scalars(seen.where(StoredSighting.recipe == recipe)))
    looks = jobs.by_subject(db, JobKind.LOOK, unseen)
    for photo_id in unseen - looks.keys():
        jobs.enqueue(db, JobKind.LOOK, photo_id, assay.id)
    failures = {id_: job.error for id_, job in looks.items() if job.state is JobState.FAILED}
    if unseen - failures.keys():
        raise jobs.Later(LOOK_AGAIN_SECONDS)
    return failures


def _sightings(db: Session, photo_ids: Sequence[int]) -> dict[int, list[Sighting]]:
    frames = defaultdict(list)
    theirs = select(StoredSighting.photo_id, StoredSighting.data).order_by(StoredSighting.frame)
    for photo_id, data in db.execute(theirs.where(StoredSighting.photo_id.in_(photo_ids))):
        frames[photo_id].append(Sighting.from_bytes(data))
    return frames


def _store_call(capture: Capture, call: DayCall, frames_by_photo: dict[int, int]) -> None:
    result = call.model_dump(mode="json")
    later_frames, marks, frame = result.pop("later_frames"), {}, 0
    for photo_id, frames in frames_by_photo.items():
        if 0 < frame <= len(later_frames):
            marks[str(photo_id)] = later_frames[frame - 1]
        frame += frames
    lengths = [worm.length_px for worm in call.worms if worm.state is WormState.ALIVE]
    capture.forget_call(call.held)
    capture.call, capture.marks, capture.doubt = result, marks, call.doubt
    capture.body_length_px = median(lengths) if lengths and not call.held else None


def _store_positions(
    db: Session, plate_id: int, stored: dict[int, Capture], calls: Sequence[DayCall]
) -> None:
    """As shares of the first photo's frame, so that turning the dish is not movement."""
    sizes = {one.id: (one.width, one.height) for one in captures.filed_photos(db, plate_id)}
    to_shares = None
    for call in calls:
        capture = stored[call.day]
        if call.to_previous is None or to_shares is None:
            to_shares = np.eye(2, 3) / np.array(sizes[capture.photo_id or 0])[:, None]
        else:
            to_shares = to_shares @ np.array([*call.to_previous, (0, 0, 1)])
        points = np.array([(worm.x, worm.y, 1) for worm in call.worms]).reshape(-1, 3)
        capture.positions = (points @ to_shares.T).clip(0, 1).astype(np.float32).tobytes()


def _count(call: DayCall, inputs: DayInputs) -> Count:
    return Count(
        call.day,
        call.alive,
        call.dead,
        call.censored,
        Method.PHOTO,
        missing=call.missing,
        after_transfer=inputs.after_transfer,
    )

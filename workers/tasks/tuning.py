"""Tuning the detector on the photos that people have checked."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from sqlalchemy.orm import Session

from app.captures import tuning
from app.captures.models import Photo
from app.images.decode import Grey
from app.images.frames import open_capture
from app.lab.service import Lab
from app.survival.calls import DayCall
from workers.counting.tune import ReviewedPhoto, TuneResult, tune


def tune_on_reviewed_photos(
    lab: Lab, db: Session, steps: int, on_progress: Callable[[float], None]
) -> TuneResult:
    plates = defaultdict(list)
    for capture, photo in tuning.reviewed_captures(db):
        call = DayCall.model_validate(capture.call)
        worms = [(worm.x, worm.y) for worm in call.worms]
        plates[capture.plate_id].append(
            ReviewedPhoto(partial(_first_frame, lab, photo), worms, call.worm_length_px)
        )
    base = tuning.weights_in_use(db, lab.store)
    with lab.store.scratch() as weights:
        result = tune(
            list(plates.values()),
            weights,
            base,
            on_progress=on_progress,
            steps=steps,
        )
        if result.better:
            tuning.adopt(db, lab.store, weights, result.f1_before, result.f1_after)
    return result


def _first_frame(lab: Lab, photo: Photo) -> Grey:
    return open_capture(lab.store.original(photo.sha256), photo.name)[0].grey()

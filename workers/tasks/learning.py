"""Training image models, and calling batches of images with them.

The classifiers are imported only by a process that gets such a job, as they take 100 MB.
"""

import os
import time
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session

from app.errors import InputError
from app.jobs import service as jobs
from app.lab.service import Lab
from app.learning import batches, images, sets, trainings
from app.learning.models import Call, ImageSet, Training
from app.learning.report import Options

if TYPE_CHECKING:
    from workers.learning.model import Model

SECONDS_BETWEEN_REPORTS = 0.5
IMAGES_IN_A_TURN = 20  # then other jobs get the worker, and these calls show


class Cancelled(Exception):
    pass


def train(lab: Lab, db: Session, training_id: int) -> None:
    """Nothing but its progress is written until the model is whole."""
    from workers.learning import training as learner

    if (training := db.get(Training, training_id)) is None:
        return
    image_set = db.get_one(ImageSet, training.set_id)
    vocabulary = sets.vocabulary_of(db, image_set)
    photos = [
        learner.Photo(lab.store.original(image.sha256), image.name, example)
        for image, example in sets.examples(db, image_set)
    ]
    due = 0.0

    def report(share_done: float, stage: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            with lab.sessions.begin() as own:
                if not trainings.note_progress(own, training_id, share_done, stage):
                    raise Cancelled
            due = time.monotonic() + SECONDS_BETWEEN_REPORTS

    options, folder = Options(**training.options), os.environ.get("WORMCAST_BACKBONE_DIR")
    try:
        model = learner.train(photos, vocabulary, options, Path(folder) if folder else None, report)
    except Cancelled:
        return
    with lab.store.scratch() as file:
        model.save(file)
        trainings.finish(db, lab.store, training, file, vocabulary, model.card.report)


@lru_cache(2)
def _loaded(path: Path, name: str) -> "Model":
    from workers.learning.model import load_model

    return load_model(path, name)


def classify(lab: Lab, db: Session, batch_id: int) -> None:
    batch = db.get_one(ImageSet, batch_id)
    stored, waiting = batches.model_of(db, batch), batches.uncalled(db, batch, IMAGES_IN_A_TURN)
    if not stored or not waiting:
        return
    model = _loaded(lab.store.original(stored.sha256), stored.name)
    calls = []
    for image in waiting:
        call = Call(image_id=image.id, model_id=stored.id, said=None, certainty=None, held=None)
        try:
            verdict = model.call_photo(lab.store.original(image.sha256), image.name)
            call.said, call.certainty = verdict.answer.model_dump(), verdict.certainty
        except InputError as error:
            # Without its name, which may give away its dose to whoever reviews it.
            call.held = str(error).removeprefix(f"{image.name}: ")
        calls.append(call)
    images.lock(db, batch_id)
    for call in calls:
        db.merge(call)
    if len(waiting) == IMAGES_IN_A_TURN:
        raise jobs.Later(0)

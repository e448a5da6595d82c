"""Asking for a model, following its training, and keeping the result as a new version."""

from pathlib import Path

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.audit import service as audit
from app.db import now
from app.errors import ConflictError
from app.jobs import service as jobs
from app.jobs.models import Job, JobKind, JobState
from app.learning import images, sets
from app.learning.models import ImageModel, ImageSet, Training
from app.learning.plan import make_plan
from app.learning.report import Options, Report
from app.learning.schemas import TrainingOut
from app.learning.vocabulary import Vocabulary
from app.store import FileStore


def start(db: Session, image_set: ImageSet, options: Options, user: User) -> None:
    """A set that cannot give a model is refused here, and not after a wait."""
    sets.check_is_learning_set(image_set)
    if status(db, image_set.id).pending:
        raise ConflictError(f"A model is already being trained on {image_set.name}")
    examples = [example for _, example in sets.examples(db, image_set)]
    make_plan(examples, sets.vocabulary_of(db, image_set), options.split)
    _forget(db, image_set.id)
    training = Training(set_id=image_set.id, user_id=user.id, options=options.model_dump())
    db.add(training)
    db.flush()
    jobs.enqueue(db, JobKind.TRAIN, training.id, None)
    audit.record(db, "started training a model", image_set.place)


def cancel(db: Session, image_set: ImageSet) -> None:
    """The worker stops when it next reports its progress."""
    if _forget(db, image_set.id):
        audit.record(db, "cancelled the training", image_set.place)


def _forget(db: Session, set_id: int) -> bool:
    ids = db.scalars(delete(Training).filter_by(set_id=set_id).returning(Training.id)).all()
    db.execute(delete(Job).where(Job.kind == JobKind.TRAIN, Job.subject_id.in_(ids)))
    return bool(ids)


def status(db: Session, set_id: int) -> TrainingOut:
    training = db.scalar(select(Training).filter_by(set_id=set_id))
    job = training and jobs.by_subject(db, JobKind.TRAIN, [training.id]).get(training.id)
    if not training or not job:
        return TrainingOut(pending=False)
    if job.state is JobState.FAILED:
        return TrainingOut(pending=False, error=job.error)
    if job.state is JobState.WAITING:
        return TrainingOut(pending=True, stage="Waiting for a worker")
    stage = training.stage or "Starting"
    return TrainingOut(pending=True, share_done=training.share_done, stage=stage)


def note_progress(db: Session, training_id: int, share_done: float, stage: str) -> bool:
    """False once it is cancelled."""
    noted = update(Training).filter_by(id=training_id).values(share_done=share_done, stage=stage)
    return db.scalar(noted.returning(Training.id)) is not None


def finish(
    db: Session, store: FileStore, training: Training, file: Path, words: Vocabulary, report: Report
) -> None:
    image_set = images.lock(db, training.set_id)
    ended = delete(Training).filter_by(id=training.id).returning(Training.id)
    if not image_set or db.scalar(ended) is None:
        return  # cancelled at the last moment, or finished by another worker
    with file.open("rb") as source, store.receive(source) as incoming:
        store.keep(incoming)
    newest = db.scalar(select(func.max(ImageModel.version)).filter_by(set_id=image_set.id))
    version = (newest or 0) + 1
    db.add(
        ImageModel(
            set_id=image_set.id,
            version=version,
            name=f"{image_set.name}, version {version}",
            sha256=incoming.sha256,
            words=words.model_dump(),
            report=report.model_dump(mode="json"),
            beats_baseline=report.beats_baseline,
        )
    )
    db.info[audit.ACTOR] = training.user_id
    audit.record(db, f"trained version {version} of the model", image_set.place)


def set_deleted(
    db: Session, image_set: ImageSet, what: ImageSet | ImageModel, is_deleted: bool
) -> None:
    """Nothing is erased, and calls that a model has made still stand."""
    sets.check_stands_alone(image_set)
    if is_deleted and what is image_set:
        cancel(db, image_set)
    if is_deleted != bool(what.deleted_at):
        what.deleted_at = now() if is_deleted else None
        audit.record(db, f"{'deleted' if is_deleted else 'restored'} {what.name}", image_set.place)

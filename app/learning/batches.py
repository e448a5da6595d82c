"""How an assay has its images called by a model, and reads the calls.

    batch = batches.create(db, assay.name, assay.path)         # once; keep `batch.id`
    received = uploads.receive(lab.store, file, name)          # slow: before taking any lock
    image, is_repeat = images.add(db, batch, received)         # keep `image.id`
    batches.classify(db, batch, model_id)                      # one of `usable_models`
    calls = batches.standing_calls(db, batch.id)               # by image id, at request time

Images added later are called by the same model. `images.set_aside` takes one out. The assay sets
`batch.name`, `batch.locked` and `batch.deleted_at` as it is renamed, finished and deleted.
"""

from dataclasses import dataclass, field
from enum import StrEnum

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from app.audit import service as audit
from app.errors import InputError
from app.jobs import service as jobs
from app.jobs.models import JobKind, JobState
from app.learning import images
from app.learning.models import Call, Image, ImageModel, ImageSet, Label
from app.learning.vocabulary import Answer, contradicts, doubt_of


class CallState(StrEnum):
    CALLED = "called"  # by the model or a person
    PENDING = "pending"
    FAILED = "failed"  # `problem` says why; a person can still call it
    UNCALLED = "uncalled"  # no model has been chosen


@dataclass(frozen=True)
class StandingCall:
    """A phenotype that is missing is unknown: the model did not beat the baseline on it."""

    state: CallState
    class_name: str | None = None
    phenotypes: dict[str, bool] = field(default_factory=dict)
    certainty: float | None = None  # the model's, from 0 to 1; None once a person has spoken
    reviewed: bool = False
    problem: str | None = None
    doubt: str | None = None  # how the model contradicts itself, until a person has spoken

    @property
    def answer(self) -> Answer | None:
        if self.class_name is None:
            return None
        return Answer.model_construct(class_name=self.class_name, phenotypes=self.phenotypes)


def create(db: Session, name: str, owner_path: str | None = None) -> ImageSet:
    batch = ImageSet(name=name, owner_path=owner_path)
    db.add(batch)
    db.flush()
    return batch


def usable_models(db: Session) -> list[ImageModel]:
    """Those that beat the baseline, newest first. `result.calls` is what each has learned."""
    usable = (
        select(ImageModel)
        .join(ImageSet, ImageSet.id == ImageModel.set_id)
        .where(ImageModel.beats_baseline)
        .where(ImageModel.deleted_at.is_(None), ImageSet.deleted_at.is_(None))
    )
    return list(db.scalars(usable.order_by(ImageModel.id.desc())))


def classify(db: Session, batch: ImageSet, model_id: int) -> None:
    """Queue the calls, or try the failed ones again. Another model's calls stop standing now."""
    model = next((one for one in usable_models(db) if one.id == model_id), None)
    if model is None:
        raise InputError(f"Model number {model_id} is deleted, or does not beat the baseline")
    images.lock(db, batch.id)
    batch.model_id = model.id
    db.execute(delete(Call).where(Call.image_id.in_(_image_ids(batch.id)), Call.said.is_(None)))
    jobs.enqueue(db, JobKind.CLASSIFY, batch.id, None)
    audit.record(db, f"had the images called by {model.name}", batch.place)


def model_of(db: Session, batch: ImageSet) -> ImageModel | None:
    return db.get(ImageModel, batch.model_id) if batch.model_id else None


def review_path(batch_id: int) -> str:
    """The page that shows the calls one by one, least certain first."""
    return f"/image-sets/{batch_id}/label"


def standing_calls(db: Session, batch_id: int) -> dict[int, StandingCall]:
    """By image id. The newest word of a person outranks every model, earlier or later."""
    model_id = db.scalar(select(ImageSet.model_id).filter_by(id=batch_id))
    normal = db.get_one(ImageModel, model_id).vocabulary.normal if model_id else None
    job = jobs.by_subject(db, JobKind.CLASSIFY, [batch_id]).get(batch_id)
    waiting = StandingCall(CallState.PENDING if model_id else CallState.UNCALLED)
    if job and job.state is JobState.FAILED:
        waiting = StandingCall(CallState.FAILED, problem=job.error)
    ids = _image_ids(batch_id)
    made = select(Call).where(Call.model_id == model_id, Call.image_id.in_(ids))
    calls = {call.image_id: call for call in db.scalars(made)}
    said = select(Label).where(Label.image_id.in_(ids)).order_by(Label.id)
    labels = {label.image_id: label for label in db.scalars(said)}
    return {
        image_id: _standing(calls.get(image_id), labels.get(image_id), normal) or waiting
        for image_id in db.scalars(ids.order_by(Image.id))
    }


def uncalled(db: Session, batch: ImageSet, most: int) -> list[Image]:
    called = select(Call.image_id).filter_by(model_id=batch.model_id)
    waiting = select(Image).where(Image.id.in_(_image_ids(batch.id)), Image.id.not_in(called))
    return list(db.scalars(waiting.order_by(Image.id).limit(most)))


def _image_ids(batch_id: int) -> Select[int]:
    return select(Image.id).where(Image.set_id == batch_id, ~Image.set_aside)


def _standing(call: Call | None, label: Label | None, normal: str | None) -> StandingCall | None:
    guess = Answer.model_construct(**call.said) if call and call.said else None
    if label:
        word = label.answer
        # The model may know a phenotype that the person was not asked about.
        unasked = guess.phenotypes if guess and guess.class_name == word.class_name else {}
        phenotypes = unasked | word.phenotypes
        if contradicts(phenotypes, normal):
            phenotypes = word.phenotypes
        return StandingCall(CallState.CALLED, word.class_name, phenotypes, reviewed=True)
    if call and guess:
        said, doubt = (guess.class_name, guess.phenotypes), doubt_of(guess.phenotypes, normal)
        return StandingCall(CallState.CALLED, *said, call.certainty, doubt=doubt)
    return StandingCall(CallState.FAILED, problem=call.held) if call else None

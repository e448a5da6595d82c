from datetime import date, datetime

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.audit.service import Place
from app.db import NEVER_REUSE_IDS, Base, Json, Record
from app.learning.report import Report
from app.learning.vocabulary import Answer, Vocabulary


class ImageSet(Record):
    """A learning set, which has a vocabulary, or a batch of images for a model to call."""

    __tablename__ = "image_sets"

    name: Mapped[str]
    words: Mapped[Json | None]  # a Vocabulary
    # No foreign key, since models refer to sets in turn. A model's row is never deleted.
    model_id: Mapped[int | None]  # whose calls stand in a batch
    owner_path: Mapped[str | None]  # the page of the assay that a batch belongs to
    locked: Mapped[bool] = mapped_column(default=False)
    deleted_at: Mapped[datetime | None]

    @property
    def is_batch(self) -> bool:
        return self.words is None

    @property
    def path(self) -> str:
        return f"/image-sets/{self.id}"

    @property
    def place(self) -> Place:
        return Place(self.owner_path or self.path, self.name)


class Image(Record):
    __tablename__ = "images"
    __table_args__ = (UniqueConstraint("set_id", "sha256"),)

    set_id: Mapped[int] = mapped_column(ForeignKey("image_sets.id"))
    sha256: Mapped[str]
    name: Mapped[str]  # with its folders, as uploaded
    taken_on: Mapped[date | None]
    animal: Mapped[str | None]
    day: Mapped[str | None]  # any name for the imaging session
    set_aside: Mapped[bool] = mapped_column(default=False)

    @property
    def imaging_day(self) -> str | None:
        return self.day or (self.taken_on.isoformat() if self.taken_on else None)

    @property
    def thumbnail_path(self) -> str:
        return f"/api/images/{self.id}/thumbnail"


class Label(Record):
    """One person's word on an image. A change of mind is a new row in place of the old."""

    __tablename__ = "image_labels"
    __table_args__ = (UniqueConstraint("image_id", "voter"), NEVER_REUSE_IDS)

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"))
    voter: Mapped[str]  # "user 3", or "named Ada" for a labeller in a table
    said: Mapped[Json]  # an Answer

    @property
    def answer(self) -> Answer:
        return Answer.model_construct(**self.said)


class Training(Record):
    """A request for a model. The row goes when the model is stored, or on cancelling."""

    __tablename__ = "trainings"
    __table_args__ = (UniqueConstraint("set_id"), NEVER_REUSE_IDS)

    set_id: Mapped[int] = mapped_column(ForeignKey("image_sets.id"))
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    options: Mapped[Json]
    share_done: Mapped[float] = mapped_column(default=0)
    stage: Mapped[str] = mapped_column(default="")


class ImageModel(Record):
    __tablename__ = "image_models"
    __table_args__ = (UniqueConstraint("set_id", "version"),)

    set_id: Mapped[int] = mapped_column(ForeignKey("image_sets.id"))
    version: Mapped[int]
    name: Mapped[str]  # of the set and the version
    sha256: Mapped[str]  # of a safetensors file
    words: Mapped[Json]  # the set's Vocabulary when it was trained
    report: Mapped[Json]
    beats_baseline: Mapped[bool]
    deleted_at: Mapped[datetime | None]

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.model_validate(self.words)

    @property
    def result(self) -> Report:
        return Report.model_validate(self.report)

    @property
    def path(self) -> str:
        return f"/models/{self.id}"


class Call(Base):
    """What a model made of an image, or why it could make nothing of it."""

    __tablename__ = "image_calls"

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), primary_key=True)
    model_id: Mapped[int] = mapped_column(ForeignKey("image_models.id"), primary_key=True)
    said: Mapped[Json | None]  # an Answer
    certainty: Mapped[float | None]
    held: Mapped[str | None]

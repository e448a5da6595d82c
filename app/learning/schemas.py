from datetime import datetime

from pydantic import BaseModel, Field

from app.learning.report import Report
from app.learning.vocabulary import Answer, Vocabulary
from app.schemas import Id, Input, Name, Output


class SetIn(Input):
    name: Name
    preset: Name | None = Field(default=None, description="In place of a vocabulary: zebrafish.")
    vocabulary: Vocabulary = Vocabulary()
    model_id: Id | None = Field(
        default=None, description="Makes it a batch for this model to call, not a learning set."
    )


class SetChange(Input):
    name: Name | None = None
    add_class: Name | None = None
    add_phenotype: Name | None = None
    phenotypes_of: Name | None = Field(default=None, description="Needed with the first phenotype.")
    remove: Name | None = Field(default=None, description="A class or a phenotype.")
    model_id: Id | None = Field(default=None, description="For a batch: call it with this model.")


class SetOut(Output):
    id: int
    name: str
    is_batch: bool
    model_id: int | None
    vocabulary: Vocabulary | None = Field(validation_alias="words")


class UploadOut(BaseModel):
    id: int
    duplicate: bool


class ImageChange(Input):
    set_aside: bool | None = None
    animal: Name | None = None
    day: Name | None = None


class ImageOut(BaseModel):
    id: int
    name: str
    animal: str | None
    day: str | None
    answer: Answer | None = Field(description="The majority's or, in a batch, the standing call.")
    mine: Answer | None
    votes: int
    disputed: bool = Field(description="Its labellers differ.")
    certainty: float | None = None
    pending: bool = False
    problem: str | None = None


class TableOut(BaseModel):
    labelled: int
    missing: int = Field(description="Files that the table names and the set lacks.")
    some_missing: list[str]


class ReviewedIn(Input):
    batch_id: Id


class TrainingOut(BaseModel):
    pending: bool
    share_done: float = 0
    stage: str = ""
    error: str | None = None


class ProgressOut(BaseModel):
    pending: bool
    photos_left: int


class ModelOut(Output):
    id: int
    set_id: int
    version: int
    name: str
    sha256: str
    beats_baseline: bool
    created_at: datetime
    report: Report

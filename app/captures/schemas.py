from typing import Annotated

from pydantic import Field

from app.schemas import Id, Input, Output, WholeDay
from app.survival.calls import DayCall, WormState


class FilingIn(Input):
    photo_id: Id
    plate_id: Id
    day: WholeDay


class FilingsIn(Input):
    photos: list[FilingIn] = Field([], description="File or move these.")
    unfile: list[Id] = Field([], description="Stop counting these until they are filed again.")
    discard: list[Id] = Field([], description="Take these out of the assay.")


class CorrectionIn(Input):
    x: Annotated[float, Field(ge=0)]
    y: Annotated[float, Field(ge=0)]
    state: WormState | None = Field(description="Null says that there is no worm here.")


class ReviewIn(Input):
    """Fields left out stay as they are."""

    reviewed: bool | None = None
    accepted: bool | None = Field(None, description="Count a held photo all the same.")
    after_transfer: bool | None = None


class PhotoOut(Output):
    id: int
    name: str
    width: int
    height: int
    condition_id: int | None
    plate_id: int | None
    day: int | None
    day_source: str
    label_code: str | None = Field(description="The plate code seen in it, once it is processed.")
    filed: bool


class UploadOut(PhotoOut):
    duplicate: bool


class CaptureBrief(Output):
    id: int
    plate_id: int
    day: int
    photo_id: int | None
    held: str | None
    doubt: float
    after_transfer: bool
    accepted: bool
    overruled: bool


class CaptureOut(CaptureBrief):
    pending: bool
    corrections: int
    call: DayCall | None

"""A plate lost to mould, drying or a slip: censored from a day on, or excluded altogether."""

from dataclasses import replace
from typing import Self

from pydantic import BaseModel, Field, model_validator
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays.models import Plate
from app.assays.permissions import is_blinded
from app.audit import service as audit
from app.captures import service as captures
from app.errors import ForbiddenError
from app.observations import service as observations
from app.observations import standing
from app.schemas import Day, Input, Name, ShownDay


class LossIn(Input):
    censored_from_day: Day | None = Field(
        None, gt=0, description="The first day that no longer counts."
    )
    excluded: bool = Field(False, description="Leave the plate out of every result.")
    reason: Name

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.excluded == (self.censored_from_day is not None):
            raise ValueError("give either censored_from_day or excluded")
        return self


class LossPreview(BaseModel):
    """Against the plate with no loss at all."""

    worms_removed: int
    deaths_removed: int
    days_set_aside: list[ShownDay]
    photos_set_aside: int
    worms_censored: int
    censored_on_day: ShownDay | None = Field(description="The last count before the loss.")


def preview(db: Session, plate: Plate, from_day: float | None) -> LossPreview:
    """No day means excluding the plate."""
    counts = replace(standing.counts(db, [plate])[plate.id], censored_from_day=None)
    whole = counts.ledger()
    kept_counts = [one for one in counts.counts if from_day is not None and one.day < from_day]
    kept = replace(counts, counts=kept_counts).ledger()
    photos = captures.filed_photos(db, plate.id)
    return LossPreview(
        worms_removed=whole.start if from_day is None else 0,
        deaths_removed=max(sum(v.dead for v in whole.visits) - sum(v.dead for v in kept.visits), 0),
        days_set_aside=sorted({one.day for one in counts.counts if one not in kept_counts}),
        photos_set_aside=sum((photo.day or 0) >= (from_day or 0) for photo in photos),
        worms_censored=0 if from_day is None else kept.alive,
        censored_on_day=None if from_day is None else kept.last_day,
    )


def set_loss(db: Session, plate: Plate, loss: LossIn | None, user: User) -> None:
    """No count is touched, so that None brings everything back."""
    if plate.loss_reason and is_blinded(plate.condition.assay, user):  # who cannot see the reason
        raise ForbiddenError("While the assay is blind, only its key holder can change a loss")
    plate.excluded = bool(loss and loss.excluded)
    plate.censored_from_day = loss.censored_from_day if loss else None
    plate.loss_reason = loss.reason if loss else ""
    observations.refresh(db, [plate])
    if loss is None:
        change = f"brought back {plate.title}"
    elif loss.excluded:
        change = f"excluded {plate.title}: {loss.reason}"
    else:
        change = f"censored {plate.title} from day {loss.censored_from_day:g}: {loss.reason}"
    audit.record(db, change, plate.condition.assay)

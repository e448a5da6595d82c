from datetime import date

from sqlalchemy import ForeignKey, UniqueConstraint, and_
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Base, Json, Record
from app.survival.calls import WormState


class Photo(Record):
    """An uploaded photo or video. Until it is filed, its condition, plate and day are guesses."""

    __tablename__ = "photos"
    __table_args__ = (UniqueConstraint("assay_id", "sha256"),)

    assay_id: Mapped[int] = mapped_column(ForeignKey("assays.id"))
    sha256: Mapped[str]
    name: Mapped[str]  # with its folders, as uploaded
    width: Mapped[int]
    height: Mapped[int]
    taken_on: Mapped[date | None]
    label_code: Mapped[str | None]  # of the plate label seen in it
    condition_id: Mapped[int | None] = mapped_column(ForeignKey("conditions.id"))
    plate_id: Mapped[int | None] = mapped_column(ForeignKey("plates.id"), index=True)
    day: Mapped[int | None]
    day_source: Mapped[str] = mapped_column(default="")
    filed: Mapped[bool] = mapped_column(default=False)
    discarded: Mapped[bool] = mapped_column(default=False)  # the original stays in the store
    uploaded_by: Mapped[int | None] = mapped_column(ForeignKey("users.id"))


class StoredSighting(Base):
    """What the detector found in a frame. A cache: it is remade when `recipe` is out of date."""

    __tablename__ = "sightings"

    photo_id: Mapped[int] = mapped_column(ForeignKey("photos.id"), primary_key=True)
    frame: Mapped[int] = mapped_column(primary_key=True)
    recipe: Mapped[str]
    data: Mapped[bytes]


class Registration(Base):
    """A cache of the work of lining up two of a plate's photos."""

    __tablename__ = "registrations"

    plate_id: Mapped[int] = mapped_column(ForeignKey("plates.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Capture(Record):
    """All the photos of one plate on one day, and what was made of them."""

    __tablename__ = "captures"
    __table_args__ = (UniqueConstraint("plate_id", "day"),)

    plate_id: Mapped[int] = mapped_column(ForeignKey("plates.id"))
    day: Mapped[int]
    photo_id: Mapped[int | None] = mapped_column(ForeignKey("photos.id"))  # the first, if any
    after_transfer: Mapped[bool] = mapped_column(default=False)
    accepted: Mapped[bool] = mapped_column(default=False)  # counted on a person's word, though held
    reviewed_by: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    overruled: Mapped[bool] = mapped_column(default=False)  # by a typed count of the same day

    # Written by the counter.
    call: Mapped[Json | None] = mapped_column(deferred=True)  # a DayCall
    marks: Mapped[Json | None] = mapped_column(deferred=True)  # the worms of each later photo
    positions: Mapped[bytes | None] = mapped_column(deferred=True)  # float32 pairs, for forecasts
    recipe: Mapped[str | None]
    held: Mapped[str | None]
    doubt: Mapped[float] = mapped_column(default=0)
    body_length_px: Mapped[float | None]  # the median of its live worms

    def forget_call(self, held: str | None = None) -> None:
        self.call = self.marks = self.positions = self.body_length_px = None
        self.held = held


HAS_PHOTO = Capture.photo_id.is_not(None)
AWAITS_REVIEW = and_(HAS_PHOTO, Capture.held.is_not(None), ~Capture.overruled)


class StoredCorrection(Record):
    __tablename__ = "corrections"

    photo_id: Mapped[int] = mapped_column(ForeignKey("photos.id"), index=True)
    x: Mapped[float]
    y: Mapped[float]
    state: Mapped[WormState | None]
    undone: Mapped[bool] = mapped_column(default=False)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))


class TunedDetector(Record):
    """Weights tuned on the lab's reviewed photos. The newest one not rolled back is in use."""

    __tablename__ = "tuned_detectors"

    sha256: Mapped[str]
    f1_before: Mapped[float]
    f1_after: Mapped[float]
    rolled_back: Mapped[bool] = mapped_column(default=False)

from datetime import date, datetime, timedelta
from enum import StrEnum

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app import limits
from app.assays import codes
from app.db import NEVER_REUSE_IDS, Base, Record, today
from app.forecasts.result import ForecastMethod


class DayZero(StrEnum):
    EGG = "egg"
    L4 = "l4"
    ADULT = "adult"
    EXPOSURE = "exposure"


DAY_ZERO_WORDS = {
    DayZero.EGG: "egg",
    DayZero.L4: "L4",
    DayZero.ADULT: "first day of adulthood",
    DayZero.EXPOSURE: "start of exposure",
}


class Study(Record):
    """Assays that repeat one experiment. Each is a trial."""

    __tablename__ = "studies"

    name: Mapped[str]
    name_key: Mapped[str] = mapped_column(unique=True)


class Assay(Record):
    __tablename__ = "assays"

    name: Mapped[str]
    start_date: Mapped[date]
    day_zero: Mapped[DayZero]
    temperature_c: Mapped[float | None]
    forecast_method: Mapped[ForecastMethod]
    halt_tolerance: Mapped[float]
    lost_as_dead: Mapped[bool]
    worm_length_px: Mapped[float | None]  # None finds the scale in each photo
    simulated: Mapped[bool] = mapped_column(default=False)
    archived: Mapped[bool] = mapped_column(default=False)
    created_by: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    study_id: Mapped[int | None] = mapped_column(ForeignKey("studies.id"), index=True)
    # While set, the assay is blind: only this person sees which plate is which.
    key_holder_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    was_unblinded: Mapped[bool] = mapped_column(default=False)  # so its codes hide nothing now
    scoring_weekdays: Mapped[list[int]] = mapped_column(JSON, default=list)  # Monday is 0
    scoring_days: Mapped[list[int]] = mapped_column(JSON, default=list)
    dead_reasons: Mapped[list[str]] = mapped_column(JSON, default=list)  # of CensorReason
    finished_at: Mapped[datetime | None]  # a finished assay is locked
    deleted_at: Mapped[datetime | None]
    # Rises with every change that a forecast depends on, so that a stale one can be told.
    revision: Mapped[int] = mapped_column(default=0)
    forecast_revision: Mapped[int] = mapped_column(default=0)

    conditions: Mapped[list["Condition"]] = relationship(
        back_populates="assay", lazy="raise", order_by="Condition.id"
    )

    @property
    def plates(self) -> list["Plate"]:
        return [plate for condition in self.conditions for plate in condition.plates]

    @property
    def included_plates(self) -> list["Plate"]:
        return [plate for plate in self.plates if not plate.excluded]

    def plate(self, plate_id: int) -> "Plate":
        return next(plate for plate in self.plates if plate.id == plate_id)

    @property
    def blind(self) -> bool:
        return self.key_holder_id is not None

    @property
    def finished(self) -> bool:
        return self.finished_at is not None

    @property
    def day_today(self) -> int:
        return (today() - self.start_date).days

    @property
    def day_to_count(self) -> int:
        return min(max(self.day_today, 0), limits.MAX_DAY)

    @property
    def day_axis(self) -> str:
        return f"Days since {DAY_ZERO_WORDS[self.day_zero]}"

    def date_of(self, day: float) -> date:
        return self.start_date + timedelta(days=int(day))


class Condition(Record):
    __tablename__ = "conditions"
    __table_args__ = NEVER_REUSE_IDS

    assay_id: Mapped[int] = mapped_column(ForeignKey("assays.id"), index=True)
    name: Mapped[str]
    strain: Mapped[str] = mapped_column(default="")
    treatment: Mapped[str] = mapped_column(default="")
    is_control: Mapped[bool] = mapped_column(default=False)
    halted_after_day: Mapped[float | None]  # the last day that a halted condition takes counts for
    revision: Mapped[int] = mapped_column(default=0)  # rises when its own counts change

    assay: Mapped[Assay] = relationship(back_populates="conditions", lazy="joined", innerjoin=True)
    plates: Mapped[list["Plate"]] = relationship(
        back_populates="condition", lazy="raise", order_by="Plate.id"
    )

    @property
    def halted(self) -> bool:
        return self.halted_after_day is not None

    @property
    def included_plates(self) -> list["Plate"]:
        """Those that results are made from. There may be none."""
        return [plate for plate in self.plates if not plate.excluded]


class Plate(Record):
    __tablename__ = "plates"
    __table_args__ = NEVER_REUSE_IDS

    condition_id: Mapped[int] = mapped_column(ForeignKey("conditions.id"), index=True)
    label: Mapped[str]
    code: Mapped[str] = mapped_column(unique=True, index=True)
    worms: Mapped[int]  # at the start
    excluded: Mapped[bool] = mapped_column(default=False)
    censored_from_day: Mapped[float | None]  # counts of this day and later are set aside
    loss_reason: Mapped[str] = mapped_column(default="")  # why it is excluded or censored
    # Copied from the ledger at every change, so that lists need not build it.
    alive: Mapped[int]
    last_day: Mapped[float | None]
    due_on: Mapped[date | None]  # None is day 0
    doubts: Mapped[int] = mapped_column(default=0)

    condition: Mapped[Condition] = relationship(
        back_populates="plates", lazy="joined", innerjoin=True
    )

    @property
    def title(self) -> str:
        return f"{self.condition.name}, plate {self.label}"

    @property
    def printed_code(self) -> str:
        return codes.as_printed(self.code)

    @property
    def bench_title(self) -> str:
        """For anything that a blinded scorer may read, refusals included."""
        return f"Plate {self.printed_code}" if self.condition.assay.blind else self.title

    def counts_on(self, day: float) -> bool:
        """Whether a count or photo of that day reaches the results."""
        return not self.excluded and (
            self.censored_from_day is None or day < self.censored_from_day
        )


class Follow(Base):
    __tablename__ = "follows"

    assay_id: Mapped[int] = mapped_column(ForeignKey("assays.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)


class Rig(Record):
    """A measured worm length for new assays to copy, so that remeasuring alters no old result."""

    __tablename__ = "rigs"

    name: Mapped[str] = mapped_column(unique=True)
    worm_length_px: Mapped[float]

from datetime import date, datetime

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.audit.service import Place
from app.db import Base, Json, Record
from app.dose_response.records import Protocol, Role, Tally, group_label


class FishAssay(Record):
    """One compound, tested on one batch of embryos."""

    __tablename__ = "zebrafish_assays"

    name: Mapped[str]
    compound: Mapped[str]
    unit: Mapped[str]
    start_date: Mapped[date | None]
    hours: Mapped[list[float]] = mapped_column(JSON)  # after fertilisation, at which it is scored
    defects: Mapped[list[str]] = mapped_column(JSON)
    settings: Mapped[Json]  # a Protocol
    batch_id: Mapped[int | None] = mapped_column(ForeignKey("image_sets.id"))
    # Rises with each change to the settings or wells, so that a stale form can be told.
    revision: Mapped[int] = mapped_column(default=0)
    finished_at: Mapped[datetime | None]  # a finished assay is locked
    deleted_at: Mapped[datetime | None]

    wells: Mapped[list["Well"]] = relationship(lazy="raise", order_by="Well.id")

    @property
    def path(self) -> str:
        return f"/zebrafish/{self.id}"

    @property
    def place(self) -> Place:
        return Place(self.path, self.name)

    @property
    def finished(self) -> bool:
        return self.finished_at is not None

    @property
    def protocol(self) -> Protocol:
        return Protocol.model_validate(self.settings)

    def group_of(self, well: "Well") -> str:
        return group_label(well.role, well.concentration, self.unit)

    def title_of(self, well: "Well") -> str:
        plate = f"plate {well.plate}, " * bool(well.plate)
        return f"{plate}well {well.position} ({self.group_of(well)})"


class Well(Record):
    """Holds one embryo, or several that are counted together."""

    __tablename__ = "zebrafish_wells"

    assay_id: Mapped[int] = mapped_column(ForeignKey("zebrafish_assays.id"), index=True)
    plate: Mapped[str]
    position: Mapped[str]
    role: Mapped[Role]
    concentration: Mapped[float]  # zero for every control
    embryos: Mapped[int]
    excluded: Mapped[str] = mapped_column(default="")  # the reason

    @property
    def dose(self) -> tuple[Role, float]:
        return self.role, self.concentration


class Score(Record):
    """Never changed: the newest for a well and time stands."""

    __tablename__ = "zebrafish_scores"

    well_id: Mapped[int] = mapped_column(ForeignKey("zebrafish_wells.id"), index=True)
    hours: Mapped[float]
    counts: Mapped[Json | None]  # a Tally; None withdraws the score before it
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    import_id: Mapped[int | None] = mapped_column(ForeignKey("zebrafish_imports.id"))

    @property
    def tally(self) -> Tally | None:
        return Tally(**self.counts) if self.counts else None


class Filing(Base):
    """Which larva a photo shows. With no well it is not counted."""

    __tablename__ = "zebrafish_filings"

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), primary_key=True)
    well_id: Mapped[int | None] = mapped_column(ForeignKey("zebrafish_wells.id"), index=True)
    hours: Mapped[float]
    problem: Mapped[str] = mapped_column(default="")  # why it has no well


class FishImport(Record):
    """An uploaded table. Its counts are stored only when it is confirmed."""

    __tablename__ = "zebrafish_imports"

    sha256: Mapped[str]
    name: Mapped[str]
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    choices: Mapped[Json | None]
    confirmed_at: Mapped[datetime | None]

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Base, Json, Record


class FrozenReport(Record):
    """Finished text and files, never changed or worked out again."""

    __tablename__ = "frozen_reports"

    title: Mapped[str]
    source_name: Mapped[str]
    source_path: Mapped[str]  # of the page that it was frozen from
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    # `methods`, `caption`, and `tables`, each with the fields that a Table had at the time.
    content: Mapped[Json] = mapped_column(deferred=True)


class FrozenFile(Base):
    __tablename__ = "frozen_files"

    report_id: Mapped[int] = mapped_column(ForeignKey("frozen_reports.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class FrozenSource(Base):
    """An assay that a report draws on, and which therefore decides who may see it."""

    __tablename__ = "frozen_sources"

    report_id: Mapped[int] = mapped_column(ForeignKey("frozen_reports.id"), primary_key=True)
    assay_id: Mapped[int] = mapped_column(ForeignKey("assays.id"), primary_key=True)

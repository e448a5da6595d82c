from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Json, Record


class Import(Record):
    """An uploaded table. Its counts are stored only when it is confirmed."""

    __tablename__ = "imports"

    sha256: Mapped[str]
    name: Mapped[str]
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    reading: Mapped[Json | None]  # the uploader's choices, as a Reading
    confirmed_at: Mapped[datetime | None]

from sqlalchemy.orm import Mapped, mapped_column

from app.db import Base


class LabSetting(Base):
    """What the web server knows and its workers need, such as its address."""

    __tablename__ = "lab_settings"

    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Base, Json
from app.forecasts.result import Verdict


class CurrentForecast(Base):
    """A condition's newest forecast. Halts and notices keep their own copy of theirs."""

    __tablename__ = "forecasts"

    condition_id: Mapped[int] = mapped_column(ForeignKey("conditions.id"), primary_key=True)
    fingerprint: Mapped[str]  # of the model and inputs, so that only changed arms are redone
    verdict: Mapped[Verdict]
    result: Mapped[Json]  # a Forecast by the assay's method
    other_result: Mapped[Json]  # a Forecast by the other method
    inputs: Mapped[Json] = mapped_column(deferred=True)  # a ForecastInputs


class PastForecast(Base):
    """The forecast from the counts up to an earlier day. A cache, keyed by `fingerprint`."""

    __tablename__ = "past_forecasts"

    condition_id: Mapped[int] = mapped_column(ForeignKey("conditions.id"), primary_key=True)
    day: Mapped[int] = mapped_column(primary_key=True)
    fingerprint: Mapped[str]
    result: Mapped[Json] = mapped_column(deferred=True)

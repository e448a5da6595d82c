from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.db import Json, Record
from app.forecasts.result import ForecastMethod


class Backtest(Record):
    """A replay of an uploaded table or, with no `import_id`, of the lab's own assays."""

    __tablename__ = "backtests"

    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id"))
    source: Mapped[str]
    method: Mapped[ForecastMethod]
    halt_tolerance: Mapped[float]
    control: Mapped[str | None]
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    report: Mapped[Json | None] = mapped_column(deferred=True)  # a BacktestReport

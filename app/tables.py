"""Imports every table, for migrations and for foreign keys given by name."""

import app.accounts.models
import app.assays.models
import app.audit.models
import app.backtests.models
import app.captures.models
import app.forecasts.models
import app.halts.models
import app.imports.models
import app.jobs.models
import app.lab.models
import app.learning.models
import app.notes.models
import app.notifications.models
import app.observations.models
import app.statistics.models
import app.zebrafish.models  # noqa: F401
from app.db import Base

metadata = Base.metadata

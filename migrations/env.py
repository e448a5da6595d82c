"""Run by `app.lab.service` with its own connection, or by `alembic` with the usual settings."""

from contextlib import nullcontext

from alembic import context

from app.db import connect
from app.settings import load_settings
from app.tables import metadata

given = context.config.attributes.get("connection")
with nullcontext(given) if given else connect(load_settings().database).connect() as connection:
    # Batch mode, since SQLite can alter a column only by copying its table.
    context.configure(connection, target_metadata=metadata, render_as_batch=True)
    with context.begin_transaction():
        context.run_migrations()

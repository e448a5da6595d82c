"""The revision that a database is at, and moving it to another."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, inspect, text

from app.errors import InputError

VERSION_TABLE = "alembic_version"


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config


def revision_of(connection: Connection) -> str | None:
    """None where Wormcast has made no tables."""
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    return revision


def refuse_newer(revision: str | None, what: str) -> None:
    scripts = ScriptDirectory.from_config(alembic_config()).walk_revisions()
    if revision not in (None, *(script.revision for script in scripts)):
        raise InputError(
            f"{what} was made by a newer Wormcast (revision {revision}), so it was left untouched. "
            "Upgrade Wormcast to open it"
        )


def upgrade(connection: Connection, revision: str = "head") -> None:
    """Within `altering`."""
    refuse_newer(revision_of(connection), "The database")
    config = alembic_config()
    config.attributes["connection"] = connection
    command.upgrade(config, revision)


@contextmanager
def altering(engine: Engine) -> Iterator[Connection]:
    """One transaction: processes started together take turns, and a failure leaves no trace."""
    try:
        with engine.begin() as connection:
            if engine.dialect.name == "sqlite":
                # It alters a table by copying it and dropping the old one.
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.exec_driver_sql("SELECT pg_advisory_xact_lock(1)")
            yield connection
    finally:
        engine.dispose()  # so that no later connection is without its foreign keys

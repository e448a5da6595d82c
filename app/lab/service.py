"""One installation: its settings, database and files."""

from dataclasses import dataclass
from importlib.resources import files

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Engine
from sqlalchemy.exc import ArgumentError, DatabaseError
from sqlalchemy.orm import Session, sessionmaker

from app import tables  # noqa: F401 - foreign keys resolve only once every table is known
from app.db import connect
from app.errors import InputError
from app.lab.models import LabSetting
from app.settings import Settings
from app.store import FileStore

DEFAULT_ADDRESS = "http://127.0.0.1:8000"


@dataclass(frozen=True)
class Lab:
    settings: Settings
    engine: Engine
    sessions: sessionmaker[Session]
    store: FileStore

    def address(self, db: Session) -> str:
        """Where links point. Never taken from a request, whose Host header anyone can set."""
        if self.settings.base_url:
            return str(self.settings.base_url).rstrip("/")
        served = db.get(LabSetting, "address")
        return served.value if served else DEFAULT_ADDRESS


def open_lab(settings: Settings) -> Lab:
    """Make the data folder and bring the database up to date."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        engine = connect(settings.database)
        _migrate(engine)
    except (ArgumentError, DatabaseError) as error:
        raise InputError(f"Cannot open the database: {getattr(error, 'orig', error)}") from error
    sessions = sessionmaker(engine, expire_on_commit=False)
    return Lab(settings, engine, sessions, FileStore(settings.data_dir))


def remember_address(db: Session, address: str) -> None:
    db.merge(LabSetting(name="address", value=address))


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(files("migrations")).replace("%", "%%"))
    return config


def _migrate(engine: Engine) -> None:
    with engine.begin() as connection:
        is_sqlite = engine.dialect.name == "sqlite"
        if is_sqlite:  # it alters a table by copying it and dropping the old one
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
        # A server and a worker started together take turns, and a failed upgrade leaves no trace.
        connection.exec_driver_sql(
            "BEGIN IMMEDIATE" if is_sqlite else "SELECT pg_advisory_xact_lock(1)"
        )
        config = alembic_config()
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise InputError(
                f"The database was made by a newer Wormcast, so it was left untouched ({error})"
            ) from error
    engine.dispose()  # so that no later connection is without its foreign keys

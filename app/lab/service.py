"""One installation: its settings, database and files."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from sqlalchemy import Engine
from sqlalchemy.exc import ArgumentError, DatabaseError
from sqlalchemy.orm import Session, sessionmaker

from app import tables  # noqa: F401 - foreign keys resolve only once every table is known
from app.db import connect
from app.errors import InputError
from app.lab import schema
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
    with naming_database_faults():
        lab = attach(settings)
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with schema.altering(lab.engine) as connection:
            schema.upgrade(connection)
    return lab


def open_as_it_is(settings: Settings) -> Lab:
    """Makes and upgrades nothing, so that a mistyped folder cannot pass for an empty lab."""
    with naming_database_faults():
        lab, url, revision = attach(settings), settings.database, None
        if url.get_backend_name() != "sqlite" or Path(url.database or "").is_file():
            with lab.engine.connect() as connection:
                revision = schema.revision_of(connection)
    if revision is None:
        raise InputError(f"There is no Wormcast database at {settings.database_place}")
    schema.refuse_newer(revision, "The database")
    return lab


def attach(settings: Settings) -> Lab:
    """Touches neither the database nor the folder."""
    if settings.time_zone:
        _adopt_time_zone(settings.time_zone)
    engine = connect(settings.database)
    sessions = sessionmaker(engine, expire_on_commit=False)
    return Lab(settings, engine, sessions, FileStore(settings.data_dir))


@contextmanager
def naming_database_faults() -> Iterator[None]:
    try:
        yield
    except (ArgumentError, DatabaseError) as error:
        raise InputError(f"Cannot use the database: {getattr(error, 'orig', error)}") from error


def log_to_stderr() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")


def remember_address(db: Session, address: str) -> None:
    db.merge(LabSetting(name="address", value=address))


def _adopt_time_zone(name: str) -> None:
    """By its file, since the C library takes a name that it does not know for UTC."""
    if name not in (files("tzdata") / "zones").read_text().split():
        raise InputError(f'WORMCAST_TIME_ZONE: "{name}" is not a zone such as Europe/Madrid')
    if not hasattr(time, "tzset"):
        raise InputError("WORMCAST_TIME_ZONE: on Windows, set the computer's own zone instead")
    os.environ["TZ"] = f":{files('tzdata') / 'zoneinfo' / name}"
    time.tzset()

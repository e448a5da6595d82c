"""The database engine, and the base of every table."""

import sqlite3
from datetime import UTC, date, datetime
from enum import Enum
from typing import Any, ClassVar, TypeVar

from sqlalchemy import JSON, URL, Engine, MetaData, create_engine, event
from sqlalchemy import Enum as EnumColumn
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

from app.errors import NotFoundError

Json = dict[str, Any]

# For tables whose rows get deleted. Otherwise SQLite lets an old link or message name a new row.
NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


def now() -> datetime:
    """UTC without a zone, which SQLite and Postgres both give back unchanged."""
    return datetime.now(UTC).replace(tzinfo=None)


def local(utc: datetime) -> datetime:
    """In the lab's time zone, which `open_lab` makes that of the process."""
    return utc.replace(tzinfo=UTC).astimezone()


def today() -> date:
    return local(now()).date()


class Base(DeclarativeBase):
    # Named constraints, since SQLite can alter only those that have a name.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        Json: JSON(none_as_null=True),
        # Plain text, so that a new member needs no migration.
        Enum: EnumColumn(
            Enum,
            native_enum=False,
            length=32,
            values_callable=lambda members: [member.value for member in members],
        ),
    }


class Record(Base):
    __abstract__ = True

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-1)
    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=1)


AnyRecord = TypeVar("AnyRecord", bound=Record)


def require(db: Session, table: type[AnyRecord], record_id: int) -> AnyRecord:
    record = db.get(table, record_id)
    if record is None:
        raise NotFoundError(f"There is no {table.__name__.lower()} number {record_id}")
    return record


def connect(url: URL) -> Engine:
    """On SQLite the driver opens a transaction only at its first write.

    Reads therefore see the latest commit, as on Postgres, and a writer waits its turn. Code that
    checks before it writes takes a lock first: see `assays.service.lock`.
    """
    # No cap on connections: a request holds one while it waits for a thread, which can deadlock.
    if url.get_backend_name() != "sqlite":
        options = {"connect_timeout": 10}
        return create_engine(url, connect_args=options, pool_pre_ping=True, max_overflow=-1)
    engine = create_engine(url, connect_args={"timeout": 60}, max_overflow=-1)
    event.listen(engine, "connect", _configure_sqlite)
    return engine


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")

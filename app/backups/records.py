"""Copying every record between databases of one revision, of either kind.

Tables are read from the database itself and not from the models, which know only today's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    JSON,
    URL,
    Column,
    Connection,
    Engine,
    LargeBinary,
    MetaData,
    Table,
    Text,
    cast,
    create_engine,
    event,
    func,
    select,
    text,
)
from sqlalchemy.schema import AddConstraint, DropConstraint
from sqlalchemy.types import NullType

from app.errors import InputError
from app.lab import schema

ROWS_AT_ONCE = 2000
LARGE_ROWS_AT_ONCE = 50


def tables_of(connection: Connection) -> dict[str, Table]:
    def as_text(_: object, __: Table, column: dict[str, Any]) -> None:
        """Decoded JSON could not tell `null` from no value. Untyped text suits both databases."""
        if isinstance(column["type"], JSON):
            column["type"] = NullType()

    metadata = MetaData()
    event.listen(metadata, "column_reflect", as_text)
    metadata.reflect(connection)
    return {name: table for name, table in metadata.tables.items() if name != schema.VERSION_TABLE}


@contextmanager
def sqlite_file(path: Path) -> Iterator[Engine]:
    """With no write-ahead log, so that the one file is all of it."""
    engine = create_engine(URL.create("sqlite", database=str(path)))
    try:
        yield engine
    finally:
        engine.dispose()


def snapshot(engine: Engine, path: Path) -> None:
    """Write the records as of one moment into a new SQLite file. No writer has to wait."""
    if engine.dialect.name == "sqlite":
        with engine.connect() as source:
            source.exec_driver_sql("VACUUM INTO ?", (str(path),))
        return
    with (
        engine.connect().execution_options(isolation_level="REPEATABLE READ") as source,
        sqlite_file(path) as file,
        schema.altering(file) as target,
    ):
        rebuild(source, target)


def rebuild(source: Connection, target: Connection) -> None:
    """Make the source's tables in a target that has none, and fill them."""
    schema.upgrade(target, schema.revision_of(source) or "base")
    sources, targets = tables_of(source), tables_of(target)
    with _keys_checked_afterwards(target, list(targets.values())):
        for name, table in targets.items():
            _copy_rows(source, sources[name], target, table)
            if (id_column := table.autoincrement_column) is not None:
                highest = target.scalar(select(func.max(id_column))) or 0
                _set_last_id(target, id_column, max(highest, _last_id(source, id_column)))


def _copy_rows(source: Connection, original: Table, target: Connection, copy: Table) -> None:
    columns = [
        cast(column, Text).label(column.name) if isinstance(column.type, NullType) else column
        for column in original.columns
    ]
    # JSON and bytes can run to megabytes a row, but are small where rows are counted in millions.
    is_large = any(isinstance(column.type, NullType | LargeBinary) for column in original.columns)
    at_once = LARGE_ROWS_AT_ONCE if is_large else ROWS_AT_ONCE
    target.execute(copy.delete())  # rows that a migration put there
    for rows in source.execute(select(*columns).execution_options(yield_per=at_once)).partitions():
        target.execute(copy.insert(), [row._asdict() for row in rows])


@contextmanager
def _keys_checked_afterwards(target: Connection, tables: list[Table]) -> Iterator[None]:
    """So that rows may come in any order. While SQLite is being altered, its keys are off."""
    is_sqlite = target.dialect.name == "sqlite"
    keys = [] if is_sqlite else [key for table in tables for key in table.foreign_key_constraints]
    for key in keys:
        target.execute(DropConstraint(key))
    yield
    for key in keys:
        target.execute(AddConstraint(key))
    if is_sqlite and (orphan := target.exec_driver_sql("PRAGMA foreign_key_check").first()):
        raise InputError(f"A record in {orphan[0]} refers to one in {orphan[2]} that is missing")


def _last_id(connection: Connection, column: Column[int]) -> int:
    """The highest ever given out, which a deleted row may have had."""
    if connection.dialect.name == "sqlite":
        query = "SELECT seq FROM sqlite_sequence WHERE name = :table"
    else:
        query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, :column))"
    return connection.scalar(text(query), {"table": column.table.name, "column": column.name}) or 0


def _set_last_id(connection: Connection, column: Column[int], last: int) -> None:
    values = {"table": column.table.name, "column": column.name, "last": last}
    if connection.dialect.name == "sqlite":
        connection.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), values)
        connection.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), values)
    elif last:
        query = "SELECT setval(pg_get_serial_sequence(:table, :column), :last)"
        connection.execute(text(query), values)


def stored_files(connection: Connection) -> dict[str, str]:
    """What each file that a record names is, by its SHA-256."""
    files = {}
    for name, table in tables_of(connection).items():
        if "sha256" in table.c:
            details = [column for column in table.c if column.name in ("id", "assay_id", "name")]
            for row in connection.execute(select(table.c.sha256, *details)).mappings():
                of_assay = f" of assay {row['assay_id']}" if row.get("assay_id") else ""
                title = row.get("name") or f"number {row.get('id')} in {name.replace('_', ' ')}"
                files[row["sha256"]] = title + of_assay
    return files

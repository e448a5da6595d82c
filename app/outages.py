"""Faults of the machine, which pass. They are no fault of the request or job that meets them."""

import errno
import sqlite3

from sqlalchemy.exc import DBAPIError, OperationalError

POSTGRES_DISK_FULL = "53100"
# A lost connection, a deadlock, too many connections, and a server that stops or starts.
POSTGRES_PASSING = ("08", "40", "53300", "57P")


def is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, DBAPIError):
        is_full = _sqlite_code(error) == sqlite3.SQLITE_FULL
        return is_full or getattr(error.orig, "sqlstate", None) == POSTGRES_DISK_FULL
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def is_database_away(error: BaseException) -> bool:
    if not isinstance(error, OperationalError):
        return isinstance(error, DBAPIError) and error.connection_invalidated
    if isinstance(error.orig, sqlite3.Error):
        return _sqlite_code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR)
    state = getattr(error.orig, "sqlstate", None)  # None where no server answered
    return state is None or state.startswith(POSTGRES_PASSING)


def is_outage(error: BaseException) -> bool:
    return is_disk_full(error) or is_database_away(error)


def describe(error: BaseException) -> str:
    """One line, without the statement and its values, which SQLAlchemy would add."""
    cause = getattr(error, "orig", None) or error
    return " ".join(f"{type(cause).__name__}: {cause}".split())[:300]


def _sqlite_code(error: DBAPIError) -> int:
    return getattr(error.orig, "sqlite_errorcode", 0) & 0xFF

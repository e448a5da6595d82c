"""Verifying that each stored file is still what was uploaded."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum

from pydantic import BaseModel
from sqlalchemy import Connection

from app.backups import records
from app.errors import InputError
from app.lab.service import Lab
from app.store import FileStore

# Passes the files through, showing how far the work has got.
Progress = Callable[[Sequence[str]], Iterable[str]]


class Fault(StrEnum):
    MISSING = "missing"
    DAMAGED = "damaged"


class Problem(BaseModel):
    sha256: str
    name: str
    fault: Fault


class Findings(BaseModel):
    files: int
    problems: list[Problem]


def check(lab: Lab, progress: Progress = iter) -> Findings:
    with lab.engine.connect() as connection:
        check_database(connection)
        names = records.stored_files(connection)
    problems = [
        Problem(sha256=sha256, name=names[sha256], fault=fault)
        for sha256 in progress(sorted(names))
        if (fault := fault_of(lab.store, sha256))
    ]
    return Findings(files=len(names), problems=problems)


def check_database(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        verdict = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()
        if verdict != "ok":
            raise InputError(f"The database is damaged: {verdict}")


def fault_of(store: FileStore, sha256: str) -> Fault | None:
    try:
        with store.original(sha256).open("rb") as file:
            is_sound = hashlib.file_digest(file, "sha256").hexdigest() == sha256
    except FileNotFoundError:
        return Fault.MISSING
    except OSError:
        return Fault.DAMAGED
    return None if is_sound else Fault.DAMAGED

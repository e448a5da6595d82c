"""Tables that need no choices, as the plain table does, for code that has nobody to ask."""

from app.imports.reader import read_table
from app.imports.reading import Reading
from app.survival.ledger import ConditionCounts


def read_plain_table(data: bytes, file_name: str) -> list[ConditionCounts]:
    return read_table(data, file_name, Reading()).conditions

"""Tables as an Excel file. Every cell is text, or Excel would read 9/3/12 as a date."""

import re
from collections.abc import Sequence
from io import BytesIO

from xlsxwriter import Workbook

from app.statistics.tables import Table

WIDEST_COLUMN = 45


def workbook(tables: Sequence[Table]) -> bytes:
    file = BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        heading = book.add_format({"bold": True, "bottom": 1})
        for number, table in enumerate(tables, 1):
            sheet = book.add_worksheet(_sheet_name(f"{number} {table.title}"))
            sheet.write_string(0, 0, table.title, bold)
            for column, cells in enumerate(zip(table.header, *table.rows, strict=True)):
                sheet.set_column(column, column, min(max(map(len, cells)) + 2, WIDEST_COLUMN))
                for row, cell in enumerate(cells, 1):
                    sheet.write_string(row, column, cell, heading if row == 1 else None)
            for row, note in enumerate(table.notes, len(table.rows) + 3):
                sheet.write_string(row, 0, note)
    return file.getvalue()


def _sheet_name(title: str) -> str:
    """Excel allows 31 characters, and refuses several signs."""
    return re.sub(r"[^\w ,.()%-]", " ", title)[:31].strip()

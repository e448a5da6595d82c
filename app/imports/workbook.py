"""Turns a workbook into a CSV text per sheet, in a process of its own.

The reader lays out every cell up to the last one used, so a small file can ask for any amount of
memory. Here that ends only this process. Run as a script, it imports nothing of the app.
"""

import csv
import json
import re
import sys
from datetime import timedelta
from io import BytesIO, StringIO
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

MOST_SHEET_CELLS = 8_000_000
TOO_LARGE = 3  # an exit status
# LibreOffice states a sheet's extent in whole rows, as "1:201", which calamine refuses.
WHOLE_ROWS = re.compile(rb'<dimension ref="\d+:\d+"\s*/>')


def sheets_as_csv(data: bytes, most_bytes: int) -> dict[str, str]:
    workbook = CalamineWorkbook.from_filelike(_checked(BytesIO(data), most_bytes))
    sheets = {}
    for about in workbook.sheets_metadata:
        if (about.typ, about.visible) != (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
            continue
        sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
        if sheet.height * sheet.width > MOST_SHEET_CELLS:
            raise MemoryError
        if sheet.start:
            text = StringIO()
            rows = sheet.iter_rows(preserve_errors=True)
            margin = [""] * sheet.start[1]  # so that columns keep their letters
            csv.writer(text).writerows([*margin, *map(_text, row)] for row in rows)
            sheets[about.name] = text.getvalue()
    return sheets


def _checked(file: BytesIO, most_bytes: int) -> BytesIO:
    if is_zipfile(file):
        with ZipFile(file) as source:
            if sum(part.file_size for part in source.infolist()) > most_bytes:
                raise MemoryError
            if any(WHOLE_ROWS.search(source.open(part).read(4096)) for part in source.infolist()):
                file = BytesIO()
                with ZipFile(file, "w") as mended:
                    for part in source.namelist():
                        mended.writestr(part, WHOLE_ROWS.sub(b"", source.read(part), count=1))
    file.seek(0)
    return file


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.replace("\n", " ").replace("\r", " ")
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, timedelta):
        return repr(cell / timedelta(days=1))
    return cell.value if isinstance(cell, CellError) else str(cell)


if __name__ == "__main__":
    most_unpacked_bytes, most_memory_bytes, most_text_bytes = map(int, sys.argv[1:])
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (most_memory_bytes, most_memory_bytes))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        texts = sheets_as_csv(sys.stdin.buffer.read(), most_unpacked_bytes)
        if sum(map(len, texts.values())) > most_text_bytes:
            raise MemoryError
        json.dump(texts, sys.stdout)
    except Exception as error:
        is_too_large = isinstance(error, MemoryError) or "limit exceeded" in str(error)
        sys.exit(TOO_LARGE if is_too_large else repr(error))

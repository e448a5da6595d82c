"""Labels as labs keep them: in the names of folders, or in a table."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from app import limits, names
from app.errors import ConflictError, InputError, TooLargeError
from app.imports.grid import grid_of, sheets_of
from app.imports.headings import unguarded
from app.learning.vocabulary import Answer, Vocabulary, spelling
from app.wording import list_some

# Where a table has several of a kind, the earliest here counts.
HEADINGS = {
    "file": ("file", "filename", "file name", "path", "image", "photo", "crop"),
    "label": ("label", "labels", "class", "phenotype", "phenotypes"),
    "animal": ("animal", "embryo", "larva", "fish", "worm", "individual"),
    "day": ("imaging day", "session", "date", "day"),
    "labeller": ("labeller", "labeler", "annotator", "scorer"),
}
BETWEEN_LABELS = re.compile(r"[;+|,]")
ANIMAL = re.compile(r"(?<![a-z])(animal|embryo|larva|fish|worm)[ _-]?0*(\d{1,5})(?![a-z\d]|-\d\d-)")
WELL = re.compile(r"(?<![a-z\d])[a-p](?:0[1-9]|1\d|2[0-4])(?![a-z\d])")
DAY = re.compile(r"(?<!\d)20\d\d-\d\d-\d\d(?!\d)|(?<![a-z])(?:day|session)[ _-]?\d+")


@dataclass(frozen=True)
class Row:
    place: str  # its table and line
    file: str
    words: list[str]
    animal: str | None
    day: str | None
    labeller: str | None

    def answer(self, vocabulary: Vocabulary) -> Answer:
        try:
            return vocabulary.answer(self.words)
        except InputError as error:
            raise InputError(f"{self.place}: {error}") from error


def parts_of(path: str) -> tuple[str, ...]:
    return PurePosixPath(names.tidy(path).replace("\\", "/")).parts


def _words(text: str, vocabulary: Vocabulary) -> list[str]:
    """Only phenotypes come several to an image, so a class may have a comma in its name."""
    is_one = vocabulary.find(text) or not vocabulary.phenotypes
    return list(filter(None, map(names.tidy, [text] if is_one else BETWEEN_LABELS.split(text))))


def folder_words(path: str, vocabulary: Vocabulary) -> list[str]:
    """The innermost folder that is not named for a day or an animal, as in "edema+short tail"."""
    for folder in reversed(parts_of(path)[:-1]):
        is_place = any(kind.fullmatch(folder.casefold()) for kind in (ANIMAL, WELL, DAY))
        if vocabulary.find(folder) or not is_place:
            return _words(folder, vocabulary)
    return []


def uploaded_words(path: str, vocabulary: Vocabulary) -> list[str]:
    """An upload's path starts with the folder that was chosen, whose name need be no label."""
    words = folder_words(path, vocabulary)
    is_loose = not folder_words("/".join(parts_of(path)[1:]), vocabulary)
    is_label = not vocabulary.phenotypes or any(map(vocabulary.find, words))
    return [] if is_loose and not is_label else words


def animal_and_day(path: str) -> tuple[str | None, str | None]:
    """A wrong guess only holds more images back together. A well holds a new animal each day."""
    path = path.casefold()
    day = (
        re.sub(r"(?<=[a-z])[ _-]?0*(?=\d)", " ", found[0]) if (found := DAY.search(path)) else None
    )
    if animal := ANIMAL.search(path):
        return f"{animal[1]} {animal[2]}", day
    well = WELL.search(path)
    return (f"well {well[0]} {day or ''}".strip() if well else None), day


def read_table(data: bytes, name: str, vocabulary: Vocabulary) -> list[Row]:
    """A row for each image and labeller. Several rows by one labeller add up."""
    if len(data) > limits.MAX_LABEL_TABLE_BYTES:
        raise TooLargeError(f"{name} is larger than {limits.MAX_LABEL_TABLE_BYTES // 2**20} MB")
    grid = grid_of(next(iter(sheets_of(data, name).values())), name)
    if len(grid.lines) > limits.MAX_LABEL_TABLE_ROWS:
        raise TooLargeError(f"{name} has more than {limits.MAX_LABEL_TABLE_ROWS:,} rows")
    header = [spelling(cell).removesuffix(" id") for cell in grid.row(0)]
    columns = {
        role: next((header.index(one) for one in headings if one in header), None)
        for role, headings in HEADINGS.items()
    }
    if columns["file"] is None or columns["label"] is None:
        found = list_some(grid.row(0), 10)
        raise InputError(f'{name} needs the columns "file" and "label". It has {found}')
    rows: dict[tuple[str, str], Row] = {}
    for at, line in enumerate(grid.lines[1:], 1):
        file, label, animal, day, labeller = (
            "" if column is None else unguarded(names.tidy(grid.columns[column][at]))
            for column in columns.values()
        )
        if not parts_of(file):
            raise InputError(f"{name}, line {line}: it names no file")
        facts = (
            names.key(one)[: limits.MAX_NAME_LENGTH] or None for one in (animal, day, labeller)
        )
        row = Row(f"{name}, line {line}", file, [], *facts)
        rows.setdefault((file, names.key(labeller)), row).words.extend(_words(label, vocabulary))
    if not rows:
        raise InputError(f"{name} has no rows")
    return list(rows.values())


def match(rows: Iterable[Row], paths: dict[int, str]) -> Iterator[tuple[Row, int | None]]:
    """The key of the path that ends as the row's file does, whichever has more folders."""
    ending_in, whole = defaultdict(list), defaultdict(list)
    for key, path in paths.items():
        whole[parts := parts_of(path)].append(key)
        for start in range(len(parts)):
            ending_in[parts[start:]].append(key)
    for row in rows:
        parts = parts_of(row.file)
        shorter = (whole.get(parts[start:]) for start in range(len(parts)))
        keys = whole.get(parts) or ending_in.get(parts) or next(filter(None, shorter), [])
        if len(keys) > 1:
            some = list_some([paths[key] for key in keys])
            raise InputError(f"{row.place}: {row.file} could be any of {some}. Give its folder")
        yield row, keys[0] if keys else None


def combined(vocabulary: Vocabulary, first: Answer, second: Answer, twin: str) -> Answer:
    """For one photo that lies in the folders of two phenotypes."""
    words = [first.class_name, second.class_name, *first.present, *second.present]
    try:
        return vocabulary.answer(words)
    except InputError as error:
        raise ConflictError(f"It is the same photo as {twin}. {error}") from error

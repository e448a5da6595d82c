"""Names that people type for assays, conditions and plates."""

import unicodedata


def tidy(name: str) -> str:
    """One line of printable text, with single spaces."""
    words = " ".join(unicodedata.normalize("NFC", name).split())
    return "".join(filter(str.isprintable, words)).strip()


def key(name: str) -> str:
    """What two spellings of one name share: "WT " is "wt", and a spreadsheet makes "01" "1"."""
    folded = unicodedata.normalize("NFKC", tidy(name)).casefold()
    return (folded.lstrip("0") or "0") if folded.isdecimal() else folded

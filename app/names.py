"""Names that people type for assays, conditions and plates."""

import re
import unicodedata


def tidy(name: str) -> str:
    """One line of printable text, with single spaces."""
    words = " ".join(unicodedata.normalize("NFC", name).split())
    return "".join(filter(str.isprintable, words)).strip()


def key(name: str) -> str:
    """What two spellings of one name share: "WT " is "wt", and "Plate 01" or "1.0" is "1"."""
    folded = unicodedata.normalize("NFKC", tidy(name)).casefold()
    number = re.fullmatch(r"(?:plate[ _-]?)?0*(\d+)(?:\.0+)?", folded)
    return number[1] if number else folded

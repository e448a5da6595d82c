"""The code on a plate's label: random, so that it tells a blinded scorer nothing."""

import re
import secrets

# No vowels, so no words, and none of the letters and digits that are taken for each other.
ALPHABET = "3479CDFHJKMNPRTWX"
LENGTH = 7
CODE = re.compile(f"[{ALPHABET}]{{{LENGTH}}}")


def new_code() -> str:
    return "".join(secrets.choice(ALPHABET) for _ in range(LENGTH))


def as_printed(code: str) -> str:
    return f"{code[:3]}-{code[3:]}"


def as_stored(typed: str) -> str | None:
    """None for text that is no code."""
    code = re.sub(r"[\s-]", "", typed).upper()
    return code if CODE.fullmatch(code) else None

"""Read a photo's condition, plate and day from its name and folders. Never guesses between two."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from app import limits

Words = tuple[str, ...]

DAY_PATTERNS = (
    re.compile(r"(?<![a-z])(?:day|d[ií]a|tag|jour)[ _.-]*(\d{1,4})(?![.,]?\d)"),
    re.compile(r"(?<![a-z])d(\d{1,3})(?![.,]?\d)"),
)
DATE = re.compile(r"(?<!\d)(20\d\d)([-_. ]?)(\d\d)\2(\d\d)(?!\d)")
PLATE_WORDS = ("plate", "placa", "dish", "pl", "p")
CONDITION_WORDS = ("cond", "condition")
GAP: Words = ("/",)


@dataclass(frozen=True)
class Filing:
    """Each field is None where the name does not settle it."""

    condition_id: int | None
    plate_id: int | None
    day: int | None
    day_source: str


@dataclass(frozen=True)
class ConditionNames:
    id: int
    name: str
    plate_labels: Mapping[int, str]  # by plate id


def day_in(path: str) -> int | None:
    """The day that a path names, as in `day_04.png`, `dia_22/x.cmpr` or plain `04.png`."""
    text = _plain(path)
    days = _days(text)[0] or {int(bare) for bare in re.findall(r"(?:^|/)(\d{1,3})$", text)}
    return _in_range(_only(days))


def read_filing(
    path: str, taken_on: date | None, start_date: date, conditions: Sequence[ConditionNames]
) -> Filing:
    """A day in the name comes first, then a year-month-day date there, then the camera's date."""
    text = _plain(path)
    condition, _ = _condition(_words(DAY_PATTERNS[0].sub("/", text)), conditions)
    # The "D3" of a condition called "vitamin D3" is no day.
    days, rest = _days(text, ignoring=_days(condition.name.casefold())[0] if condition else ())
    source = "name"
    if not days:
        days, source = {(found - start_date).days for found in _dates(text)}, "date in name"
    if not days and taken_on:
        days, source = {(taken_on - start_date).days}, "camera date"
    day = _in_range(_only(days))
    words = _words(DATE.sub("/", rest))
    condition, words = _condition(words, conditions)
    candidates = [condition] if condition else conditions
    if not condition and _after(CONDITION_WORDS, words):
        candidates = []  # it names a condition that the assay lacks
    plate_id = _plate(words, candidates)
    if not condition:
        owners = [one for one in candidates if plate_id in one.plate_labels or len(conditions) == 1]
        condition = owners[0] if owners else None
    return Filing(condition.id if condition else None, plate_id, day, "" if day is None else source)


def _plain(path: str) -> str:
    path = re.sub(r"\.[A-Za-z][A-Za-z0-9]{1,4}$", "", path.replace("\\", "/"))
    return re.sub(r"(?<=[A-Za-z])(?=Day|Plate)", " ", path).casefold()


def _days(text: str, ignoring: Collection[int] = ()) -> tuple[set[int], str]:
    """The days named, and the text without them."""
    spelt_out, short = DAY_PATTERNS
    if days := {int(day) for day in spelt_out.findall(text)}:
        return days, spelt_out.sub("/", text)
    days = {int(day) for day in short.findall(text)} - set(ignoring)
    return days, short.sub(lambda found: "/" if int(found[1]) in days else found[0], text)


def _dates(text: str) -> set[date]:
    """The innermost date only: an outer folder is often named for the day the assay began."""
    for part in reversed(text.split("/")):
        found = set()
        for year, _, month, day in DATE.findall(part):
            with suppress(ValueError):
                found.add(date(int(year), int(month), int(day)))
        if found:
            return found
    return set()


def _in_range(day: int | None) -> int | None:
    return day if day is not None and 0 <= day <= limits.MAX_DAY else None


def _only(values: Iterable[int]) -> int | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def _words(text: str) -> Words:
    """Runs of letters and of digits, so that `daf2_01` reads as `daf-2 1` does."""
    found = re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?|[/;+]", text.casefold())
    return tuple(word.lstrip("0") or "0" for word in found)


def _find(wanted: Words, words: Words) -> int | None:
    places = range(len(words) - len(wanted), -1, -1) if wanted else ()
    return next((at for at in places if words[at : at + len(wanted)] == wanted), None)


def _after(markers: Words, words: Words) -> Words:
    """What follows the last marker, such as `plate`, up to the end of its folder or file name."""
    for at in reversed(range(len(words))):
        if words[at] in markers:
            rest = words[at + 1 :] + GAP
            if rest := rest[: rest.index("/")]:
                return rest
    return ()


def _longest(named: Mapping[int, Words]) -> int | None:
    """`N2 metformin` beats `N2`, but two unrelated names settle nothing."""
    return _only(
        key
        for key, name in named.items()
        if all(_find(other, name) is not None for other in named.values())
    )


def _condition(
    words: Words, conditions: Sequence[ConditionNames]
) -> tuple[ConditionNames | None, Words]:
    """The condition named, and the words left over."""
    names = {at: _words(one.name.replace("/", " ")) for at, one in enumerate(conditions)}
    named = {at: name for at, name in names.items() if _find(name, words) is not None}
    if (at := _longest(named)) is not None:
        start = _find(names[at], words) or 0
        before, after = words[:start], words[start + len(names[at]) :]
        if {";", "+"} & {*before[-1:], *after[:1]}:
            return None, ("cond", *words)  # a double mutant or a mixture that the assay lacks
        return conditions[at], before + GAP + after
    # SiViS letters its conditions in order.
    letter = "".join(_after(CONDITION_WORDS, words)[:1])
    if not named and len(letter) == 1 and 0 <= ord(letter) - ord("a") < min(len(conditions), 26):
        return conditions[ord(letter) - ord("a")], words
    return None, words


def _plate(words: Words, conditions: Sequence[ConditionNames]) -> int | None:
    labels = {
        plate_id: _after(PLATE_WORDS, _words(label)) or _words(label)
        for condition in conditions
        for plate_id, label in condition.plate_labels.items()
    }
    stated = _after(PLATE_WORDS, words)
    # A folder called "plate photos" names no plate.
    if stated and (len(stated[0]) <= 2 or stated[0].isdigit()):
        return _longest({key: name for key, name in labels.items() if stated[: len(name)] == name})
    if len(labels) == 1:
        return _only(labels)
    # A bare number must stand between folders, condition and day: "Trial 2" is not plate 2.
    patterns = {
        key: GAP + name + GAP if name[:1] < ("a",) else name for key, name in labels.items()
    }
    padded = GAP + words + GAP
    return _longest(
        {key: labels[key] for key in labels if _find(patterns[key], padded) is not None}
    )

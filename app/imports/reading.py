"""The choices that a table is read with, and what is said back about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from enum import StrEnum
from typing import Any, ClassVar, Literal

from app.errors import InputError
from app.survival.ledger import ConditionCounts


class Layout(StrEnum):
    COUNTS = "counts"
    WORMS = "worms"
    DAY_ROWS = "day-rows"
    DAY_COLUMNS = "day-columns"
    PRISM = "prism"
    LIFESPANS = "lifespans"
    OASIS = "oasis"


LAYOUT_WORDS = {
    Layout.COUNTS: "A row per plate and day",
    Layout.WORMS: "A row per worm",
    Layout.DAY_ROWS: "A column per plate or condition",
    Layout.DAY_COLUMNS: "A column per day",
    Layout.PRISM: "Prism's columns of 1 and 0",
    Layout.LIFESPANS: "A column of lifespans per condition",
    Layout.OASIS: "OASIS text",
}


class Role(StrEnum):
    IGNORE = "ignore"
    CONDITION = "condition"
    DETAIL = "detail"
    PLATE = "plate"
    ASSAY = "assay"
    REPEAT = "repeat"
    DAY = "day"
    DATE = "date"
    START_DATE = "start-date"
    DAY_ZERO = "day-zero"
    CENSORED_ON = "censored-on"
    ALIVE = "alive"
    DEAD = "dead"
    CENSORED = "censored"
    START = "start"
    STATUS = "status"
    REASON = "reason"
    NOTES = "notes"
    WEIGHT = "weight"
    EXCLUDED = "excluded"
    METHOD = "method"
    VANISHED = "vanished"
    CONTROL = "control"
    NUMBERS = "numbers"
    MEASURE = "measure"


ROLE_WORDS = {
    Role.IGNORE: "Not used",
    Role.CONDITION: "Condition, or part of its name",
    Role.DETAIL: "Describes the condition",
    Role.PLATE: "Plate",
    Role.ASSAY: "Trial, kept as its own assay",
    Role.REPEAT: "Repeat, pooled with the others",
    Role.DAY: "Day or age",
    Role.DATE: "Date of the count or death",
    Role.START_DATE: "Date of day 0",
    Role.DAY_ZERO: "What day 0 means",
    Role.CENSORED_ON: "Day or date of censoring",
    Role.ALIVE: "Alive",
    Role.DEAD: "Dead",
    Role.CENSORED: "Censored",
    Role.START: "Worms at the start",
    Role.STATUS: "Whether dead or censored",
    Role.REASON: "Reason for censoring",
    Role.NOTES: "Notes that say which worms were lost",
    Role.WEIGHT: "Worms that the row stands for",
    Role.EXCLUDED: "Marks a worm to leave out",
    Role.METHOD: "Counted by hand or from photos",
    Role.VANISHED: "Censored for vanishing from photos",
    Role.CONTROL: "Marks the control",
    Role.NUMBERS: "A plate's or condition's numbers",
    Role.MEASURE: "Says what the row counts",
}
ALL_SHEETS = "*"  # no sheet can have this name

Fate = Literal["dead", "censored", "alive", "skip"]


@dataclass(frozen=True)
class Reading:
    """Whatever is left unset is worked out from the table, or asked."""

    __pydantic_config__: ClassVar = {"extra": "forbid"}

    sheet: str | None = None
    header_line: int | None = None
    layout: Layout | None = None
    column: dict[str, Role] = field(default_factory=dict)  # by heading
    status: dict[str, Fate] = field(default_factory=dict)  # by the value in the cell
    cells: Literal["alive", "dead"] | None = None
    losses: Literal["new", "running"] | None = None
    censoring: Literal["new", "running"] | None = None  # where it differs from the other losses
    unexplained: Literal["censored"] | None = None  # a fall in live worms beyond the losses
    sums: Literal["skip", "keep"] | None = None
    numbered: Literal["plates", "conditions"] | None = None
    reasons: Literal["within", "extra"] | None = None
    empty_names: Literal["above", "keep"] | None = None
    time_unit: Literal["days", "hours", "minutes", "weeks"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    year: int | None = None
    day_zero: date | None = None
    worms_per_plate: int | None = None
    survivors: Literal["alive", "censored"] | None = None
    confirm_rises: bool = False

    def changed(self, changes: Mapping[str, Any]) -> "Reading":
        """Headings and status values join those already given. Another sheet starts afresh."""
        kept = self if changes.get("sheet", self.sheet) == self.sheet else Reading()
        joined = {key: getattr(kept, key) | changes.get(key, {}) for key in ("column", "status")}
        return replace(kept, **{**changes, **joined})


@dataclass(frozen=True)
class Choice:
    label: str
    changes: dict[str, Any]  # to the Reading


def choice(label: str, **changes: Any) -> Choice:
    return Choice(label, changes)


@dataclass(frozen=True)
class Remark:
    """Something assumed or implausible, or a question, with the ways to read it otherwise."""

    text: str
    choices: Sequence[Choice] = ()
    takes: str | None = None  # the field of Reading for an answer that has to be typed
    is_warning: bool = False


class Question(InputError):
    """The table cannot be read for sure until one of the choices is made."""

    def __init__(self, text: str, *choices: Choice, takes: str | None = None) -> None:
        super().__init__(text)
        self.remark = Remark(text, choices, takes)


class Unrecognised(Question):
    """Nothing shows that the table is of lifespans at all."""


@dataclass(frozen=True)
class ColumnUse:
    label: str
    role: Role
    examples: list[str]


@dataclass
class Findings:
    """Filled in while reading, so that a preview can show how far it got."""

    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    header_line: int | None = None
    layout: Layout | None = None
    columns: list[ColumnUse] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    conditions: list[ConditionCounts] = field(default_factory=list)
    start_dates: dict[str, date] = field(default_factory=dict)  # by assay
    day_zeros: dict[str, str] = field(default_factory=dict)  # what day 0 means, by assay
    # The strain and the treatment, by assay and condition.
    details: dict[tuple[str, str], tuple[str, str]] = field(default_factory=dict)

    def note(self, text: str, *choices: Choice, takes: str | None = None) -> None:
        self.remarks.append(Remark(text, choices, takes))

    def warn(self, text: str, *choices: Choice) -> None:
        self.remarks.append(Remark(text, choices, is_warning=True))

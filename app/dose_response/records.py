"""One compound's wells and what was seen in them, whether typed, imported or called from photos."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise
from typing import Annotated, Self

from pydantic import Field

from app import limits
from app.dose_response.curve import Link
from app.errors import InputError, TooLargeError
from app.schemas import Input

Hours = float | None  # after fertilisation; None where a table does not say
Percent = Annotated[float | None, Field(ge=0, le=100)]
Celsius = Annotated[float | None, Field(ge=0, le=50)]


class Role(StrEnum):
    TREATED = "treated"
    NEGATIVE = "negative"
    SOLVENT = "solvent"
    INTERNAL = "internal"
    POSITIVE = "positive"

    @property
    def label(self) -> str:
        return "Treated" if self is Role.TREATED else f"{self.capitalize()} control"


class Protocol(Input):
    link: Link = Field(default=Link.LOGIT, description="The shape of the curves.")
    oecd_236: bool = Field(default=False, description="Apply the checks of OECD guideline 236.")
    fertilised_percent: Percent = Field(default=None, description="Of the batch of eggs.")
    lowest_temperature_c: Celsius = Field(default=None, description="During the test.")
    highest_temperature_c: Celsius = Field(default=None, description="During the test.")
    oxygen_percent: Annotated[float | None, Field(ge=0, le=200)] = Field(
        default=None, description="The lowest at the end, in percent of saturation."
    )


@dataclass(frozen=True)
class Tally:
    """One look at a well. Counts are totals so far, and None is not recorded, which is not zero."""

    n: int
    dead: int
    malformed: int | None = None  # survivors with any defect
    hatched: int | None = None
    defects: Mapping[str, int] = field(default_factory=dict)
    unexamined: int = 0  # survivors that were not looked at for defects
    from_photos: bool = False

    def __post_init__(self) -> None:
        if self.dead > self.n:
            raise InputError(f"{self.dead} dead is more than the {self.n} embryos")
        if (self.hatched or 0) > self.n:
            raise InputError(f"{self.hatched} hatched is more than the {self.n} embryos")
        if self.examined < 0:
            raise InputError(f"{self.unexamined} unexamined is more than the survivors")
        for name, count in (("malformed", self.malformed or 0), *self.defects.items()):
            if count > self.examined:
                raise InputError(
                    f"{count} {name} is more than the {self.examined} that survived. "
                    "Count defects among the living only"
                )
            if self.malformed is not None and count > self.malformed:
                raise InputError(f"{count} with {name} is more than the {self.malformed} malformed")

    @property
    def examined(self) -> int:
        return self.n - self.dead - self.unexamined

    @classmethod
    def of_embryos(cls, embryos: Sequence[Self]) -> Self:
        """Adds up tallies of one embryo each."""
        living = [one for one in embryos if not one.dead]
        examined = [one for one in living if one.malformed is not None]
        shares = {name: defect_share(examined, name) for name in defects_in(examined)}
        hatched = [one.hatched for one in embryos if one.hatched is not None]
        return cls(
            len(embryos),
            len(embryos) - len(living),
            sum(one.malformed or 0 for one in examined) if examined else None,
            sum(hatched) if hatched and all(one.hatched is not None for one in living) else None,
            {name: share.count for name, share in shares.items() if share.of},
            len(living) - len(examined) if examined else 0,
            any(one.from_photos for one in embryos),
        )


@dataclass(frozen=True)
class Share:
    count: int
    of: int


def defects_in(tallies: Iterable[Tally]) -> list[str]:
    return list(dict.fromkeys(name for one in tallies for name in one.defects))


def defect_share(tallies: Sequence[Tally], name: str) -> Share:
    """Nothing if a malformed embryo's defects were not named: the rest would look too healthy."""
    if any(one.malformed and name not in one.defects for one in tallies):
        return Share(0, 0)
    known = [one for one in tallies if name in one.defects or one.malformed == 0]
    return Share(sum(one.defects.get(name, 0) for one in known), sum(one.examined for one in known))


@dataclass(frozen=True)
class WellRecord:
    plate: str
    position: str
    role: Role
    concentration: float  # zero for every control
    embryos: int
    excluded: str = ""  # the reason
    tallies: dict[Hours, Tally] = field(default_factory=dict)

    @property
    def group(self) -> tuple[str, Role, float]:
        return self.plate, self.role, self.concentration

    def at(self, hours: Hours) -> Tally | None:
        """A well in which all have died needs no more looks."""
        if hours in self.tallies or hours is None:
            return self.tallies.get(hours)
        last = self.before(hours)
        if last is None or last.dead < last.n or self._uncalled(last):
            return None
        return Tally(last.n, last.dead, hatched=last.hatched)

    def before(self, hours: Hours) -> Tally | None:
        """The last look before then."""
        earlier = [when for when in self.tallies if when is not None and when < (hours or 0)]
        return self.tallies[max(earlier)] if earlier else None

    def unscored(self, hours: Hours) -> int:
        """A person who counts fewer than were placed has lost the others."""
        tally = self.at(hours)
        return self._uncalled(tally) if tally else self.embryos

    def _uncalled(self, tally: Tally) -> int:
        return self.embryos - tally.n if tally.from_photos else 0


def check_in_order(tallies: Mapping[Hours, Tally]) -> None:
    """Refuses counts of one well that are not running totals. A model's calls may disagree."""
    typed = sorted((when or 0, one) for when, one in tallies.items() if not one.from_photos)
    for (then, before), (now, after) in pairwise(typed):
        if after.dead < before.dead:
            raise InputError(
                f"{before.dead} dead at {then:g} h but {after.dead} at {now:g} h. "
                "Give all the dead so far, with those already removed"
            )


@dataclass(frozen=True)
class Experiment:
    compound: str
    unit: str
    wells: list[WellRecord]
    defects: list[str] = field(default_factory=list)
    protocol: Protocol = field(default_factory=Protocol)

    @property
    def scored_hours(self) -> list[Hours]:
        return sorted({when for well in self.wells for when in well.tallies}, key=lambda h: h or 0)


def check_size(name: str, concentrations: Sequence[float]) -> None:
    """Takes the concentration of each well."""
    if len(concentrations) > limits.MAX_WELLS:
        raise TooLargeError(f"{name} would have more than {limits.MAX_WELLS:,} wells")
    if len(set(concentrations)) > limits.MAX_CONCENTRATIONS:
        raise TooLargeError(f"{name} would have over {limits.MAX_CONCENTRATIONS} concentrations")


def group_label(role: Role, concentration: float, unit: str) -> str:
    return f"{concentration:.6g} {unit}".strip() if role is Role.TREATED else role.label

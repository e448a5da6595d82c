"""How many worms and plates it takes to find a given change in mean lifespan."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import scipy
from pydantic import Field

from app import limits
from app.errors import InputError
from app.schemas import Input

USUAL_PLATE_SIZES = (10, 20, 30, 40, 50)
FEWEST_PLATES = 3
FEWEST_DEATHS = 10  # in each condition; below this the formula for log-rank does not hold


class Design(Input):
    change_percent: float = Field(10, ge=-90, le=500, description="The change in mean to find.")
    mean_days: float = Field(20, gt=0, le=limits.MAX_DAY, description="The control's mean.")
    sd_days: float = Field(4.5, gt=0, description="The standard deviation between its worms.")
    plate_sd_percent: float = Field(
        4, ge=0, le=50, description="How much plates' true means vary within a condition."
    )
    censored_percent: float = Field(15, ge=0, le=90, description="Worms that will be censored.")
    worms_per_plate: int = Field(
        30, ge=2, le=limits.MAX_WORMS_PER_PLATE, description="Worms on each plate."
    )
    comparisons: int = Field(
        1, ge=1, le=limits.MAX_CONDITIONS_PER_ASSAY, description="Conditions against the control."
    )
    power_percent: float = Field(80, ge=50, le=99.9, description="The chance of finding it.")
    alpha: float = Field(0.05, ge=1e-6, le=0.2, description="The false-positive rate in all.")


@dataclass(frozen=True)
class Size:
    """For each condition. None where more plates are needed than a condition can hold."""

    worms_per_plate: int
    plates: int | None
    worms: int | None
    power_percent: float | None


@dataclass(frozen=True)
class Plan:
    design: Design
    needed: Size  # for the comparison by plate
    other_sizes: list[Size]
    logrank_worms: int  # for each condition, if plates did not differ at all


def plan(design: Design) -> Plan:
    if abs(design.change_percent) < 0.1:
        raise InputError("Give a change in mean lifespan of at least 0.1%, up or down")
    if not 0.02 <= design.sd_days / design.mean_days <= 1:
        raise InputError("The standard deviation must be between 2% and 100% of the mean")
    others = [_size(design, size) for size in USUAL_PLATE_SIZES if size != design.worms_per_plate]
    return Plan(design, _size(design, design.worms_per_plate), others, _logrank_worms(design))


def weibull_shape(sd_over_mean: float) -> float:
    def spread(shape: float) -> float:
        return math.expm1(math.lgamma(1 + 2 / shape) - 2 * math.lgamma(1 + 1 / shape))

    return float(scipy.optimize.brentq(lambda shape: spread(shape) - sd_over_mean**2, 0.5, 200))


def _size(design: Design, worms_per_plate: int) -> Size:
    choices = range(FEWEST_PLATES, limits.MAX_PLATES_PER_CONDITION + 1)
    at = bisect_left(
        choices,
        design.power_percent,
        key=lambda plates: power_percent(design, plates, worms_per_plate),
    )
    if at == len(choices):
        return Size(worms_per_plate, None, None, None)
    plates = choices[at]
    power = power_percent(design, plates, worms_per_plate)
    return Size(worms_per_plate, plates, plates * worms_per_plate, power)


def power_percent(design: Design, plates: int, worms_per_plate: int) -> float:
    """Of the t-test on the log of plate means, in percent, with Bonferroni's correction."""
    deaths = worms_per_plate * (1 - design.censored_percent / 100)
    within = (design.sd_days / design.mean_days) ** 2 / deaths
    se = math.sqrt(2 * (within + (design.plate_sd_percent / 100) ** 2) / plates)
    freedom = 2 * plates - 2
    needed_t = scipy.special.stdtrit(freedom, 1 - design.alpha / design.comparisons / 2)
    missed = scipy.special.nctdtr(
        freedom, abs(math.log1p(design.change_percent / 100)) / se, needed_t
    )
    return 100 if math.isnan(missed) else float(100 * (1 - missed))  # NaN far out in the tail


def _logrank_worms(design: Design) -> int:
    """Freedman's formula, for Weibull lifespans that the change stretches."""
    shape = weibull_shape(design.sd_days / design.mean_days)
    log_ratio = shape * math.log1p(design.change_percent / 100)
    z = scipy.special.ndtri(
        [1 - design.alpha / design.comparisons / 2, design.power_percent / 100]
    ).sum()
    deaths_each = max((z / math.tanh(log_ratio / 2)) ** 2 / 2, FEWEST_DEATHS)
    return math.ceil(deaths_each / (1 - design.censored_percent / 100))

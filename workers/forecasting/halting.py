"""The calibrated method's advice: may this arm be halted, and if not, why not and when?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.forecasts.result import HaltAdvice, Verdict
from app.wording import list_some, plural
from workers.forecasting.arm import Arm
from workers.forecasting.comparison import Comparison
from workers.forecasting.familiarity import unfamiliar

FEWEST_DEATHS = 15
MOST_CHANCE_OF_CHANGE = 0.04  # that halting alters the verdict of a comparison
# A halt once recommended stands until its risks have grown this many times, so that advice near
# the line does not swing from visit to visit.
STANDING_SLACK = 3
VISITS_LOOKED_BACK = 3


@dataclass(frozen=True)
class Obstacle:
    reason: str
    slight: bool = False  # not enough to withdraw a halt that was already recommended
    passes_with_time: bool = True
    about_others: bool = False


def advice(verdict: Verdict, reason: str, **days: int | None) -> HaltAdvice:
    return HaltAdvice(recommended=verdict is Verdict.HALT, verdict=verdict, reason=reason, **days)


def advice_without_forecast(arm: Arm) -> HaltAdvice | None:
    """What both methods say when the counts are unsettled or allow no forecast."""
    if chore := arm.under_review or arm.half_entered:
        return advice(Verdict.UNDECIDED, f"No advice until you {chore}.")
    if arm.why_no_forecast:
        return advice(Verdict.CONTINUE if arm.alive else Verdict.FINISHED, arm.why_no_forecast)
    return None


def days_saved(arm: Arm, last_death_day: float) -> int:
    return max(round(last_death_day - arm.as_of), 0)


def saving(days: int) -> str:
    amount = f"about {plural(days, 'day')}" if days else "less than a day"
    return f"Stopping now saves {amount}."


def advise(arm: Arm, others: Sequence[Arm], tolerance: float) -> HaltAdvice:
    """`others` are the arms that `arm` is compared with. It must have a forecast."""
    saved = days_saved(arm, arm.outlook.last_death_day)
    chore = next(filter(None, (_chore_for(other, arm) for other in others)), None)
    compared = [] if chore else others
    obstacle = _standing_obstacle(arm, compared, tolerance)
    obstacle = obstacle or _provisional_obstacle(arm, compared, tolerance)
    if obstacle and obstacle.about_others and not arm.cohort.halted:
        ahead = [other for other in others if other.last_day > arm.last_day]
        if ahead:
            reason = f"{obstacle.reason} Enter this condition's counts since day {arm.last_day:g}."
            return advice(Verdict.UNDECIDED, reason)
    if obstacle:
        day = _likely_day(arm, compared, tolerance) if obstacle.passes_with_time else None
        return advice(Verdict.CONTINUE, obstacle.reason, days_saved=saved, likely_day=day)
    if chore:
        reason = f"This forecast is sure enough, but a halt waits until you {chore}."
        return advice(Verdict.UNDECIDED, reason)
    reason = (
        f"You can stop: 95 times in 100, the finished mean lifespan would lie within "
        f"{_percent(tolerance)} of the forecast {arm.outlook.mean_days:.1f} days. {saving(saved)}"
    )
    return advice(Verdict.HALT, reason, days_saved=saved)


def _chore_for(other: Arm, arm: Arm) -> str | None:
    """What must be entered for `other` before a comparison with `arm` can be judged."""
    name = other.cohort.name
    if other.under_review:
        return f"go to {name} and {other.under_review}"
    if other.cohort.halted or not other.alive:
        return None
    if other.half_entered:
        return f"go to {name} and {other.half_entered}"
    if other.last_day < arm.last_day:
        return f"count {name} on day {arm.last_day:g} or later, or halt it, as the two are compared"
    return None


def _standing_obstacle(
    arm: Arm, others: Sequence[Arm], tolerance: float, visits_back: int = VISITS_LOOKED_BACK
) -> Obstacle | None:
    """Earlier advice is worked out again, so that the same counts always get the same answer."""
    obstacle = _obstacle(arm, others, tolerance)
    if not obstacle or not obstacle.slight or not visits_back or len(arm.tally.days) < 2:
        return obstacle
    day = arm.tally.days[-2]
    before, others_before = arm.on_day(day), [other.on_day(day) for other in others]
    if before.why_no_forecast:
        return obstacle
    stood = not _standing_obstacle(before, others_before, tolerance, visits_back - 1)
    return None if stood else obstacle


def _obstacle(arm: Arm, others: Sequence[Arm], tolerance: float) -> Obstacle | None:
    own = _own_obstacle(arm, tolerance)
    if own and not own.slight:
        return own
    shared = _comparison_obstacle(arm, others)
    return own if own and (not shared or shared.slight) else shared


def _own_obstacle(arm: Arm, tolerance: float) -> Obstacle | None:
    outlook, deaths = arm.outlook, arm.tally.deaths
    if deaths < FEWEST_DEATHS:
        return Obstacle(
            f"Keep counting: a halt needs at least {FEWEST_DEATHS} deaths, and so far there "
            f"{'is' if deaths == 1 else 'are'} {deaths}."
        )
    if strange := unfamiliar(outlook):
        return Obstacle(
            f"Keep counting, and do not rely on this forecast: {strange}, which is unlike the "
            "assays that the model knows.",
            passes_with_time=False,
        )
    allowed = 1 - arm.model.calibration.halt_chance
    mean_risk = 1 - outlook.chance_within(tolerance)
    far_off = mean_risk > 2 * STANDING_SLACK * allowed
    risk = mean_risk if far_off else 1 - outlook.chance_kept(tolerance)
    if risk <= allowed:
        return None
    mean = outlook.mean_lifespan
    doubt = (
        f"the mean lifespan could still end anywhere from {mean.lower:.1f} to {mean.upper:.1f} "
        f"days, and a halt needs it within {_percent(tolerance)} of the forecast"
        if 2 * mean_risk >= risk
        else "with this many worms, the finished curve could still differ from the forecast by "
        "log-rank"
    )
    return Obstacle(f"Keep counting: {doubt}.", slight=risk <= STANDING_SLACK * allowed)


def _comparisons(arm: Arm, others: Sequence[Arm]) -> list[Comparison]:
    """Only those that the arm's later counts can still change."""
    return [
        Comparison(arm, other)
        for other in others
        if other.counted
        and (other.last_day > arm.last_day or (other.alive and not other.cohort.halted))
    ]


def _comparison_obstacle(arm: Arm, others: Sequence[Arm]) -> Obstacle | None:
    comparisons = _comparisons(arm, others)
    if not comparisons:
        return None
    changed = np.array([comparison.changed_by_halt(arm.last_day) for comparison in comparisons])
    risk = changed.any(axis=0).mean()
    if risk <= MOST_CHANCE_OF_CHANGE:
        return None
    risks = changed.mean(axis=1)
    names = [
        comparison.other.cohort.name
        for comparison, own in zip(comparisons, risks, strict=True)
        if own >= min(risks.max(), MOST_CHANCE_OF_CHANGE)
    ]
    return Obstacle(
        f"Keep counting: the chance is about {min(round(100 * risk), 99)} in 100 that stopping now "
        f"would change the log-rank verdict against {list_some(names)}.",
        slight=risk <= STANDING_SLACK * MOST_CHANCE_OF_CHANGE,
        about_others=True,
    )


def _provisional_obstacle(arm: Arm, others: Sequence[Arm], tolerance: float) -> Obstacle | None:
    cases = {
        "the deaths in the newest photos prove to be live worms": arm.if_deaths_prove_alive(),
        "the worms missing from the newest photos prove dead": arm.if_missing_prove_dead(),
    }
    for case, variant in cases.items():
        if not variant or not variant.alive:
            continue
        reason = f"Keep counting: a halt would not stand if {case}."
        if variant.why_no_forecast:
            return Obstacle(reason)
        if obstacle := _standing_obstacle(variant, others, tolerance):
            return Obstacle(reason, about_others=obstacle.about_others)
    return None


def _likely_day(arm: Arm, others: Sequence[Arm], tolerance: float) -> int | None:
    outlook = arm.outlook
    day = outlook.likely_halt_day(tolerance, arm.model.calibration.halt_chance, FEWEST_DEATHS)
    if day is None:
        return None
    coming = outlook.timeline.coming
    visits = coming[(coming >= day) & (coming < outlook.last_death_day)]
    for comparison in _comparisons(arm, others):
        # By then the arm's own counts will have settled much of what is in doubt today.
        while len(visits) and comparison.changed_by_halt(visits[0]).mean() > (
            2 * MOST_CHANCE_OF_CHANGE
        ):
            visits = visits[1 + len(visits) // 12 :]
    return max(math.ceil(visits[0]), math.floor(arm.as_of) + 1) if len(visits) else None


def _percent(share: float) -> str:
    return f"{100 * share:g}%"

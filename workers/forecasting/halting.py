"""The calibrated method's advice: may this arm be halted, and if not, why not and when?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.forecasts.result import HaltAdvice, Verdict
from app.survival.estimates import restricted_mean
from app.wording import list_some, plural
from workers.forecasting.arm import Arm
from workers.forecasting.comparison import Comparison
from workers.forecasting.familiarity import unfamiliar
from workers.forecasting.promise import risk_markup

FEWEST_DEATHS = 15
# The share of futures in which halting may alter a comparison's verdict. Near this limit, real
# verdicts change less than half as often as the futures say.
MOST_CHANCE_OF_CHANGE = 0.08
# A halt once recommended stands until its risks have grown this many times, so that advice near
# the line does not swing from visit to visit.
STANDING_SLACK = 2
VISITS_LOOKED_BACK = 3
MOST_ALIVE_FOR_A_DATE = 0.9  # any sooner, the likely day of a halt was typically five days out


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
        is_over = arm.cohort.plates and not arm.alive
        return advice(Verdict.FINISHED if is_over else Verdict.CONTINUE, arm.why_no_forecast)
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
    afresh = _obstacle(arm, compared, tolerance)
    obstacle = _unless_standing(afresh, arm, compared, tolerance)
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
    if case := _provisional_doubt(arm, others, tolerance):
        # Not CONTINUE, or each day's new provisional deaths could withdraw the last day's halt.
        reason = f"A halt would not stand if {case}. Photograph the plates again, or count by hand."
        return advice(Verdict.UNDECIDED, reason)
    mean_days = arm.outlook.mean_lifespan.estimate  # rounded as it is everywhere else
    reason = (
        f"You can stop: 95 times in 100, the finished mean lifespan would lie within "
        f"{_percent(tolerance)} of the forecast {mean_days:.1f} days. {saving(saved)}"
    )
    if afresh:
        reason = (
            "You can still stop: the newest counts add a little doubt, but too little to withdraw "
            f"the advice. {saving(saved)}"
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


def _unless_standing(
    obstacle: Obstacle | None,
    arm: Arm,
    others: Sequence[Arm],
    tolerance: float,
    visits_back: int = VISITS_LOOKED_BACK,
) -> Obstacle | None:
    """Earlier advice is worked out again, so that the same counts always get the same answer."""
    if not obstacle or not obstacle.slight or not visits_back or len(arm.tally.days) < 2:
        return obstacle
    day = arm.tally.days[-2]
    before, others_before = arm.on_day(day), [other.on_day(day) for other in others]
    if before.why_no_forecast:
        return obstacle
    then = _obstacle(before, others_before, tolerance)
    stood = not _unless_standing(then, before, others_before, tolerance, visits_back - 1)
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
    mean_risk = outlook.risk_of_missing(tolerance, outlook.mean_days)
    far_off = mean_risk > 2 * STANDING_SLACK * allowed
    risk = mean_risk if far_off else outlook.risk_of_halting(tolerance)
    if risk <= allowed:
        return None
    mean = outlook.mean_lifespan
    survival = arm.tally.survival[-1]
    if risk <= allowed * risk_markup(survival):
        doubt = (
            f"with {survival:.0%} of the worms alive, too much of the forecast still rests on how "
            "other labs' worms aged"
        )
    elif 2 * mean_risk >= risk:
        doubt = (
            f"the mean lifespan could still end anywhere from {mean.lower:.1f} to {mean.upper:.1f} "
            f"days, and a halt needs it within {_percent(tolerance)} of the forecast"
        )
    else:
        doubt = (
            "with this many worms, the finished curve could still differ from the forecast by "
            "log-rank"
        )
    return Obstacle(f"Keep counting: {doubt}.", slight=risk <= STANDING_SLACK * allowed)


def _rivals(arm: Arm, others: Sequence[Arm]) -> list[Arm]:
    """Those whose comparison with `arm` its later counts can still change."""
    return [
        other
        for other in others
        if other.counted
        and (other.last_day > arm.last_day or (other.alive and not other.cohort.halted))
    ]


def _comparison_obstacle(arm: Arm, others: Sequence[Arm]) -> Obstacle | None:
    rivals = _rivals(arm, others)
    if not rivals:
        return None
    changed = np.array([Comparison(arm, rival).changed_by_halt(arm.last_day) for rival in rivals])
    risk = changed.any(axis=0).mean()
    if risk <= MOST_CHANCE_OF_CHANGE:
        return None
    risks = changed.mean(axis=1)
    names = [
        rival.cohort.name
        for rival, own in zip(rivals, risks, strict=True)
        if own >= min(risks.max(), MOST_CHANCE_OF_CHANGE)
    ]
    return Obstacle(
        "Keep counting: the deaths still to come could change whether the difference against "
        f"{list_some(names)} is significant.",
        slight=risk <= STANDING_SLACK * MOST_CHANCE_OF_CHANGE,
        about_others=True,
    )


def _provisional_doubt(arm: Arm, others: Sequence[Arm], tolerance: float) -> str | None:
    """The outcome, if any, under which the halt or the mean that it reports would not hold."""
    cases = {
        "the deaths in the newest photos prove to be live worms": arm.if_deaths_prove_alive(),
        "the worms missing from the newest photos prove dead": arm.if_missing_prove_dead(),
    }
    shown_mean = arm.outlook.mean_days
    allowed = STANDING_SLACK * (1 - arm.model.calibration.halt_chance)
    for case, variant in cases.items():
        if not variant:
            continue
        if not variant.alive:
            if abs(restricted_mean(variant.tally.table)[0] / shown_mean - 1) > tolerance:
                return case
        elif (
            variant.why_no_forecast
            or variant.outlook.risk_of_missing(tolerance, shown_mean) > allowed
            or _unless_standing(_obstacle(variant, others, tolerance), variant, others, tolerance)
        ):
            return case
    return None


def _likely_day(arm: Arm, others: Sequence[Arm], tolerance: float) -> int | None:
    if arm.tally.survival[-1] > MOST_ALIVE_FOR_A_DATE:
        return None
    outlook = arm.outlook
    day = outlook.likely_halt_day(tolerance, arm.model.calibration.halt_chance, FEWEST_DEATHS)
    if day is None:
        return None
    coming = outlook.timeline.coming
    visits = coming[(coming >= day) & (coming < outlook.last_death_day)]
    for rival in _rivals(arm, others):
        comparison = Comparison(arm, rival)
        # By then the arm's own counts will have settled much of what is in doubt today.
        while len(visits) and comparison.changed_by_halt(visits[0]).mean() > (
            2 * MOST_CHANCE_OF_CHANGE
        ):
            visits = visits[1 + len(visits) // 12 :]
    return max(math.ceil(visits[0]), math.floor(arm.as_of) + 1) if len(visits) else None


def _percent(share: float) -> str:
    return f"{100 * share:g}%"

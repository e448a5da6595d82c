"""A live count that falls far more than its neighbours': a dropped digit, or a lost plate."""

from collections.abc import Sequence

from app.survival.estimates import chance_of_at_least
from app.survival.ledger import Doubt, PlateLedger

FEWEST_WORMS = 8
MOST_CHANCE = 0.001
SHARE_WHEN_ALONE = 0.8


def steep_falls(plates: Sequence[PlateLedger]) -> dict[str, Doubt]:
    """By plate label. Such a count stays in the curve, but no halt may rest on it unconfirmed.

    Only a plate's newest count is asked about, since the next one would expose a typo as a rise.
    """
    found = {}
    for plate in plates:
        last = plate.visits[-1] if plate.visits else None
        if last is None or last.confirmed or last.assumed_dead < FEWEST_WORMS:
            continue
        at_risk = last.alive + last.dead + last.censored
        same_day = [visit for one in plates for visit in one.visits if visit.day == last.day]
        all_dead = sum(visit.dead for visit in same_day)
        all_at_risk = sum(visit.alive + visit.dead + visit.censored for visit in same_day)
        if all_at_risk > at_risk:
            is_steep = chance_of_at_least(last.dead, at_risk, all_dead, all_at_risk) < MOST_CHANCE
        else:
            is_steep = last.dead > SHARE_WHEN_ALONE * at_risk
        if is_steep and any(one.alive for one in plates):
            reason = f"the live count fell from {at_risk} to {last.alive} in one visit"
            found[plate.label] = Doubt(last.day, reason, confirmable=True)
    return found

"""Data unlike anything the model was trained on, where its odds mean nothing."""

import numpy as np

from workers.forecasting.outlook import Outlook
from workers.forecasting.tally import Tally

KNOWN_MEAN_DAYS = 3, 100
MOST_WORMS = 20_000
MOST_CENSORED_SHARE = 0.8


def unfamiliar(outlook: Outlook) -> str | None:
    """What is strange about the cohort, as a clause, or None."""
    tally = outlook.tally
    worms = tally.start.sum()
    shortest, longest = KNOWN_MEAN_DAYS
    if not shortest <= outlook.mean_days <= longest:
        return f"the mean lifespan lies outside {shortest} to {longest} days"
    if worms > MOST_WORMS:
        return f"there are more than {MOST_WORMS:,} worms"
    if tally.censored.sum() > MOST_CENSORED_SHARE * worms:
        return f"more than {MOST_CENSORED_SHARE:.0%} of the worms were censored"
    return _sudden_deaths(tally) or _stall(tally) or _split_plates(tally)


def _sudden_deaths(tally: Tally) -> str | None:
    """Most of a cohort gone within a sliver of its life is an accident, and not old age."""
    falls = -np.diff(tally.survival, prepend=1)
    gaps = np.diff(tally.days, prepend=0)
    worst = int(falls.argmax())
    before = 1 - tally.survival[worst] - falls[worst]
    out_of_the_blue = before < 0.05 and falls[worst] > 0.5
    if out_of_the_blue or (falls[worst] > 0.6 and gaps[worst] < 0.1 * tally.days[worst]):
        return (
            f"{falls[worst]:.0%} of the worms were found dead at once on day {tally.days[worst]:g}"
        )
    return None


def _stall(tally: Tally) -> str | None:
    """Survivors that stop dying are a second population, of which the counts say nothing."""
    if tally.left_alive < 5 or tally.survival[-1] > 0.6:
        return None
    since = np.searchsorted(tally.days, 0.75 * tally.age_days, "right") - 1
    if since < 0 or tally.survival[-1] < 0.85 * tally.survival[since]:
        return None
    return f"deaths have all but stopped since day {tally.days[since]:g}"


def _split_plates(tally: Tally) -> str | None:
    """Beyond chance, and with death rates that typically differ about threefold."""
    disagreement, _ = tally.plate_effects()
    deaths_per_plate = tally.deaths / len(tally.start)
    if disagreement > max(8, deaths_per_plate):
        return "the plates die at very different rates"
    return None

"""Turn what each photo shows into a count that never rises, allowing for slips either way."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate


@dataclass(frozen=True)
class Seen:
    """What one visit's photo shows."""

    alive: int
    surely_alive: int
    corpses: int = 0  # new ones, in the model's view
    dead: int = 0  # new, on a person's word
    censored: int = 0
    vouched: bool = False  # a person has added to, or accepted, the live count


@dataclass(frozen=True)
class Settled:
    alive: int
    dead: int
    censored: int
    missing: int


def settle(visits: Sequence[Seen]) -> list[Settled]:
    """A count must be seen twice running, or vouched for, before it raises earlier days."""
    if not visits:
        return []
    in_view = _less_censored_wanderers(visits)
    # Worms that a person wrote off are carried as if in view, so that no rule can revoke them.
    written_off = list(accumulate(visit.dead + visit.censored for visit in visits))
    seen = [count + off for count, off in zip(in_view, written_off, strict=True)]
    sure = [
        min(v.surely_alive + off, n) for v, off, n in zip(visits, written_off, seen, strict=True)
    ]
    corpses = list(accumulate(visit.corpses for visit in visits))

    def witnesses(counts: Sequence[int], at: int) -> list[int]:
        """How many each later visit shows to have been alive at `at`."""
        return [counts[later] + corpses[later] - corpses[at] for later in range(at, len(visits))]

    def at_least(at: int) -> int:
        """The live count that no false corpse can take away."""
        vouched = [seen[later] for later in range(at, len(visits)) if visits[later].vouched]
        borne_out = min(witnesses(seen, at)[:2])
        return max(borne_out, _twice_running(seen[at:]), written_off[-1], *vouched)

    def vouched_for(at: int) -> list[int]:
        pairs = zip(witnesses(seen, at), visits[at:], strict=True)
        return [count for count, visit in pairs if visit.vouched]

    level = max(sure[0], at_least(0), at_least(1) if len(visits) > 2 else 0, *vouched_for(0))
    settled = []
    for at, visit in enumerate(visits):
        corpses_counted = min(visit.corpses, max(level - at_least(at), 0))
        level -= corpses_counted
        if 0 < at < len(visits) - 1:
            # The longer a worm has been gone, the more it takes to believe in its return.
            later = witnesses(seen, at)
            accounted_for = max(*later[:2], *witnesses(sure, at)[:3], _twice_running(later))
            level = min(level, max(accounted_for, at_least(at), *vouched_for(at)))
        missing = max(level - seen[at], 0) if at == len(visits) - 1 else 0
        dead = corpses_counted + visit.dead
        settled.append(Settled(level - written_off[at], dead, visit.censored, missing))
    return settled


def _twice_running(counts: Sequence[int]) -> int:
    return max(map(min, counts, counts[1:]), default=0)


def _less_censored_wanderers(visits: Sequence[Seen]) -> list[int]:
    """A censored worm that was left on the plate and crawls on must not be counted again."""
    counts, wandering = [], 0
    for at, visit in enumerate(visits):
        if at:
            extra = visit.alive + visit.corpses + visit.dead + visit.censored - visits[at - 1].alive
            wandering += min(max(extra, 0), visits[at - 1].censored)
        counts.append(max(visit.alive - wandering, 0))
    return counts

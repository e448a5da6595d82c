"""English shared by the notes and the methods paragraph."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from app.wording import list_some


def listed(parts: Iterable[str]) -> str:
    parts = list(parts)
    return list_some(parts, len(parts))


def holders_of(facts: Mapping[str, str]) -> dict[str, list[str]]:
    holders = defaultdict(list)
    for holder, fact in facts.items():
        holders[fact].append(holder)
    return holders


def each(facts: Mapping[str, str]) -> str:
    """One fact if it holds for all, or else each with those that it holds for."""
    holders = holders_of(facts)
    if len(holders) == 1:
        return next(iter(holders))
    return "; ".join(f"{fact} for {listed(those)}" for fact, those in holders.items())

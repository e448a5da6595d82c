"""Worms so much older than the rest that their day was probably mistyped."""

from app.imports.plausibility import stragglers
from app.statistics.analysis import Analysis
from app.survival.estimates import Floats, LifeTable
from app.survival.ledger import ConditionCounts, Count, PlateCounts


def far_older(analysis: Analysis) -> list[str]:
    return [
        f"{analysis.title(trial, arm)} ({how})"
        for trial in analysis.trials
        for arm in trial.arms
        if (how := _far_older(arm.observed.table))
    ]


def _far_older(table: LifeTable) -> str | None:
    """A mistyped day takes its plate's survivors along, so the deaths are also judged alone."""
    return _judge(table.days, table.dead + table.censored) or _judge(table.days, table.dead)


def _judge(days: Floats, worms: Floats) -> str | None:
    counts = [
        Count(day, dead=round(gone))
        for day, gone in zip(days.tolist(), worms.tolist(), strict=True)
        if gone
    ]
    plate = PlateCounts("", round(float(worms.sum())), counts)
    return stragglers(ConditionCounts("", "", [plate])) if counts else None

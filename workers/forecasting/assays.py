"""Sort a table's conditions into assays, each of which is forecast on its own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from app import names
from app.errors import InputError
from app.survival.ledger import ConditionCounts


def by_assay(
    conditions: Sequence[ConditionCounts], control: str | None
) -> list[list[ConditionCounts]]:
    assays = defaultdict(list)
    for condition in conditions:
        if control is not None:
            is_control = names.key(condition.name) == names.key(control)
            condition = replace(condition, is_control=is_control)
        assays[condition.assay].append(condition)
    if control is not None and not any(arm.is_control for arms in assays.values() for arm in arms):
        raise InputError(f"no condition is named {control}, so it cannot be the control")
    return list(assays.values())

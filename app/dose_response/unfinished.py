"""Where the embryos scored so far are no fair sample of their group, so that no value is given."""

from collections import defaultdict
from collections.abc import Sequence

from app.dose_response.records import Hours, WellRecord

STRAY_SHARE = 0.1  # of a group may lack a score, or else one embryo, as when it is lost


def unfinished_wells(wells: Sequence[WellRecord], hours: Hours) -> list[WellRecord]:
    """Those that must be scored first. Earlier deaths are known without a look; survival is not."""
    groups = defaultdict(list)
    for well in wells:
        groups[well.group].append(well)
    has_carried = any(_is_carried(well, hours) for well in wells)
    lacking = [
        well
        for group in groups.values()
        if _is_slanted(group, hours, has_carried)
        for well in group
        if not well.at(hours)
    ]
    return [well for well in wells if _photos_miss_the_dead(well, hours)] + lacking


def _is_carried(well: WellRecord, hours: Hours) -> bool:
    return hours not in well.tallies and bool(well.at(hours))


def _is_slanted(group: Sequence[WellRecord], hours: Hours, has_carried: bool) -> bool:
    missing = sum(well.embryos for well in group if not well.at(hours))
    looks = [well.tallies[hours] for well in group if hours in well.tallies]
    if not (missing and looks):
        return bool(missing) and has_carried
    is_stray = missing <= max(1, STRAY_SHARE * sum(well.embryos for well in group))
    are_single = all(well.embryos == 1 for well in group)
    if any(well.before(hours) for well in group):
        if not (are_single or any(_is_carried(well, hours) for well in group)):
            return False
        return not is_stray or all(look.dead == look.n for look in looks)
    # At a first look, some people mark only what is wrong.
    only_harm = all((look.dead or look.malformed) and not look.from_photos for look in looks)
    return are_single and only_harm and not is_stray


def _photos_miss_the_dead(well: WellRecord, hours: Hours) -> bool:
    """Too few to tell whether the earlier dead are among them, or fewer dead than a person saw."""
    now, earlier = well.tallies.get(hours), well.before(hours)
    if not (now and now.from_photos and earlier and earlier.dead):
        return False
    return now.n < well.embryos or (now.dead < earlier.dead and not earlier.from_photos)

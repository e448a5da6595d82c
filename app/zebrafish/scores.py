"""Typed and imported scores. A correction is a new row, so every earlier one is kept."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.audit import service as audit
from app.dose_response.records import Hours, Tally, check_in_order
from app.errors import ConflictError, InputError, NotFoundError
from app.wording import list_some, plural
from app.zebrafish.models import FishAssay, Score, Well
from app.zebrafish.schemas import ScoreIn, ScoresIn

Standing = dict[tuple[int, float], Score]  # by well and time
Entry = tuple[Well, float, Tally | None]


def standing(db: Session, assay: FishAssay) -> Standing:
    newest = (
        select(func.max(Score.id))
        .join(Well, Well.id == Score.well_id)
        .where(Well.assay_id == assay.id)
        .group_by(Score.well_id, Score.hours)
    )
    found = db.scalars(select(Score).where(Score.id.in_(newest)).order_by(Score.id))
    return {(score.well_id, score.hours): score for score in found}


def history(db: Session, well: Well) -> list[tuple[Score, str]]:
    """The newest first, each with who entered it."""
    query = select(Score, User.name).join(User, User.id == Score.user_id)
    rows = db.execute(query.where(Score.well_id == well.id).order_by(Score.id.desc()))
    return [(score, name) for score, name in rows]


def check_time(assay: FishAssay, hours: float) -> float:
    if hours not in assay.hours:
        times = list_some([f"{one:g}" for one in assay.hours], 8)
        raise InputError(f"{assay.name} is scored at {times} h, not {hours:g}. See its settings")
    return hours


def record(db: Session, assay: FishAssay, wanted: ScoresIn, user: User) -> None:
    """All or none."""
    hours, stands = check_time(assay, wanted.hours), standing(db, assay)
    wells, entries = {well.id: well for well in assay.wells}, []
    for given in wanted.scores:
        if (well := wells.pop(given.well_id, None)) is None:
            raise NotFoundError(f"Well number {given.well_id} is not this assay's, or comes twice")
        try:
            tally = _tally(assay, well, given)
        except InputError as error:
            raise InputError(f"In {assay.title_of(well)}: {error}") from None
        old = stands.get((well.id, hours))
        if old and old.id != given.replaces and old.tally != tally:
            raise ConflictError(
                f"{db.get_one(User, old.user_id).name} scored {assay.title_of(well)} meanwhile: "
                f"{in_words(old.tally)}. Nothing was saved. Reload to see their scores"
            )
        entries.append((well, hours, tally))
    if changed := changes(assay, stands, entries):
        store(db, changed, user)
        corrected = [
            f"{assay.title_of(well)} from {in_words(old.tally)} to {in_words(tally)}"
            for well, _, tally in changed
            if (old := stands.get((well.id, hours))) and old.tally
        ]
        text = f"scored {plural(len(changed), 'well')} at {hours:g} h"
        audit.record(
            db, text + f", correcting {list_some(corrected)}" * bool(corrected), assay.place
        )


def changes(assay: FishAssay, stands: Standing, entries: Sequence[Entry]) -> list[Entry]:
    """The entries that differ from what stands, if they agree with their wells' other looks."""
    looks: dict[int, dict[Hours, Tally | None]] = defaultdict(dict)
    for (well_id, hours), score in stands.items():
        looks[well_id][hours] = score.tally
    changed = [entry for entry in entries if looks[entry[0].id].get(entry[1]) != entry[2]]
    for well, hours, tally in changed:
        looks[well.id][hours] = tally
    for well, _, tally in changed:
        try:
            if tally and tally.n > well.embryos:
                raise InputError(f"{tally.n} embryos is more than the {well.embryos} placed there")
            check_in_order({hours: one for hours, one in looks[well.id].items() if one})
        except InputError as error:
            raise InputError(f"In {assay.title_of(well)}: {error}") from None
    return changed


def store(db: Session, entries: Iterable[Entry], user: User, import_id: int | None = None) -> None:
    origin = {"user_id": user.id, "import_id": import_id}
    rows = [
        {"well_id": well.id, "hours": hours, "counts": vars(tally) if tally else None, **origin}
        for well, hours, tally in entries
    ]
    if rows:
        db.execute(insert(Score), rows)


def in_words(tally: Tally | None) -> str:
    if tally is None:
        return "no score"
    defects = {name: count for name, count in tally.defects.items() if count}
    if tally.n == 1:
        state = (
            "dead" if tally.dead else {None: "alive", 0: "normal", 1: "malformed"}[tally.malformed]
        )
        hatching = {None: [], 0: ["not hatched"], 1: ["hatched"]}[tally.hatched]
        return ", ".join([*(defects or [state]), *hatching])
    counts = {"malformed": tally.malformed, **defects, "hatched": tally.hatched}
    others = (f"{count} {name}" for name, count in counts.items() if count is not None)
    return ", ".join([f"{tally.dead} of {tally.n} dead", *others])


def _tally(assay: FishAssay, well: Well, given: ScoreIn) -> Tally | None:
    if unknown := sorted(given.defects.keys() - assay.defects):
        raise InputError(f"{list_some(unknown)} is not among the assay's defects")
    if given.dead is None:
        if given.defects or given.malformed is not None or given.hatched is not None:
            raise InputError("give the number dead, even if it is 0")
        return None
    n, malformed = given.n or well.embryos, given.malformed
    if n == 1 and malformed is None and any(given.defects.values()):
        malformed = 1
    return Tally(n, given.dead, malformed, given.hatched, given.defects)

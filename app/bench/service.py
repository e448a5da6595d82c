"""A count from the bench, which a page may send again when it cannot tell if it arrived."""

from pydantic import Field
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays.models import Assay, Plate
from app.bench.views import in_bench_order
from app.notes import service as notes
from app.observations import service as observations
from app.observations import standing
from app.observations.schemas import Tally


class EntryIn(Tally):
    replaces: int = Field(description="The id of the count that you saw for that day, or 0.")
    transferred: bool | None = Field(None, description="Moved to a fresh plate after this count.")


def enter(db: Session, plate: Plate, day: float, entry: EntryIn, user: User) -> None:
    stands = standing.typed(db, [plate], day).get((plate.id, day))
    count = entry.count(day)
    is_repeat = (
        stands is not None
        and stands.user_id == user.id
        and (stands.alive, stands.dead, stands.censored)
        == (count.alive, count.dead, count.censored)
        and (stands.censored_by_reason or {}) == dict(count.reasons)
        and stands.confirmed >= count.confirmed
    )
    if not is_repeat:
        observations.record(db, day, {plate: entry}, user)
    if entry.transferred is not None:
        notes.set_transfer(db, plate, int(day), entry.transferred)


def withdraw(db: Session, plate: Plate, day: float, seen: int, user: User) -> None:
    if standing.typed(db, [plate], day):
        observations.retract(db, plate, day, user, seen)


def move_day(db: Session, assay: Assay, day: float, to_day: float, user: User) -> None:
    """A transfer noted with a count goes with it."""
    plates = observations.move_visit(db, in_bench_order(assay), day, to_day, user)
    transfers = notes.transfer_days(db, [plate.id for plate in plates])
    for plate in plates:
        if int(day) in transfers[plate.id] and int(day) != int(to_day):
            notes.set_transfer(db, plate, int(day), False)
            notes.set_transfer(db, plate, int(to_day), True)

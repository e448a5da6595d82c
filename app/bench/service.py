"""A count from the bench, which a page may send again when it cannot tell if it arrived."""

from pydantic import Field
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.assays.models import Plate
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

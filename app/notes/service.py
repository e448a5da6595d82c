"""Notes and transfers. Writers hold the assay's lock."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app import limits, names
from app.accounts.models import User
from app.assays.models import Assay, Plate
from app.assays.permissions import is_blinded
from app.audit import service as audit
from app.captures import service as captures
from app.errors import ForbiddenError, NotFoundError
from app.notes.models import Note, Transfer
from app.schemas import Day, Input


def _tidy_lines(text: str) -> str:
    if not (text := "\n".join(map(names.tidy, text.splitlines())).strip()):
        raise ValueError("must not be empty")
    return text


class NoteIn(Input):
    text: Annotated[str, Field(max_length=limits.MAX_NOTE_LENGTH), AfterValidator(_tidy_lines)]
    day: Day | None = None


def add(db: Session, assay: Assay, plate: Plate | None, wanted: NoteIn, user: User) -> None:
    db.add(
        Note(
            assay_id=assay.id,
            plate_id=plate.id if plate else None,
            user_id=user.id,
            for_scorers=is_blinded(assay, user),
            **wanted.model_dump(),
        )
    )
    audit.record(db, f'noted{f" on {plate.title}" if plate else ""}: "{wanted.text}"', assay)


def remove(db: Session, assay: Assay, note_id: int, user: User) -> None:
    note = db.scalar(select(Note).filter_by(id=note_id, assay_id=assay.id, removed=False))
    if note is None:
        raise NotFoundError(f"This assay has no note number {note_id}")
    if is_blinded(assay, user) and note.user_id != user.id:
        raise ForbiddenError("While an assay is blind, you can remove only your own notes")
    note.removed = True
    audit.record(db, f'removed the note "{note.text}"', assay)


def readable(db: Session, assay: Assay, user: User) -> dict[int | None, list[tuple[Note, str]]]:
    """By plate id, each with its author. Whoever knew the conditions may have named them."""
    query = select(Note, User.name).join(User).where(Note.assay_id == assay.id, ~Note.removed)
    if is_blinded(assay, user):
        query = query.where(Note.for_scorers)
    found = defaultdict(list)
    for note, author in db.execute(query.order_by(Note.id)):
        found[note.plate_id].append((note, author))
    return found


def set_transfer(db: Session, plate: Plate, day: int, transferred: bool) -> None:
    transfer, assay = db.get(Transfer, (plate.id, day)), plate.condition.assay
    if transferred == (transfer is not None):
        return
    if transfer:
        db.delete(transfer)
    else:
        db.add(Transfer(plate_id=plate.id, day=day))
    verb = "recorded" if transferred else "took back"
    audit.record(db, f"{verb} a transfer of {plate.title} on day {day}", assay)
    if any((photo.day or 0) > day for photo in captures.filed_photos(db, plate.id)):
        captures.recount(db, assay, [plate.id])


def transfer_days(db: Session, plate_ids: Sequence[int]) -> dict[int, list[int]]:
    """By plate id."""
    theirs = select(Transfer.plate_id, Transfer.day).where(Transfer.plate_id.in_(plate_ids))
    days = defaultdict(list)
    for plate_id, day in db.execute(theirs.order_by(Transfer.day)):
        days[plate_id].append(day)
    return days

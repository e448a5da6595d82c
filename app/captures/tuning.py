"""Detector weights tuned on the lab's own photos: which are in use, and rolling them back."""

from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session, undefer

from app.assays.models import Assay, Condition, Plate
from app.captures.models import Capture, Photo, TunedDetector
from app.errors import InputError
from app.store import FileStore


def _in_use(db: Session) -> TunedDetector | None:
    adopted = select(TunedDetector).where(~TunedDetector.rolled_back)
    return db.scalar(adopted.order_by(TunedDetector.id.desc()).limit(1))


def weights_in_use(db: Session, store: FileStore) -> Path | None:
    """None stands for the shipped weights."""
    detector = _in_use(db)
    return store.original(detector.sha256) if detector else None


def reviewed_captures(db: Session) -> list[tuple[Capture, Photo]]:
    """Only what a person has checked may teach the model, and nothing simulated."""
    rows = db.execute(
        select(Capture, Photo)
        .join(Photo, Photo.id == Capture.photo_id)
        .join(Plate, Plate.id == Capture.plate_id)
        .join(Condition, Condition.id == Plate.condition_id)
        .join(Assay, Assay.id == Condition.assay_id)
        .where(Capture.reviewed_by.is_not(None), Capture.positions.is_not(None))
        .where(~Capture.overruled, ~Assay.simulated, Assay.deleted_at.is_(None))
        .order_by(Capture.plate_id, Capture.day)
        .options(undefer(Capture.call))
    )
    return [(capture, photo) for capture, photo in rows]


def adopt(db: Session, store: FileStore, weights: Path, f1_before: float, f1_after: float) -> None:
    with weights.open("rb") as file, store.receive(file) as incoming:
        store.keep(incoming)
    db.add(TunedDetector(sha256=incoming.sha256, f1_before=f1_before, f1_after=f1_after))


def roll_back(db: Session) -> TunedDetector | None:
    """Return the detector now in use."""
    detector = _in_use(db)
    if detector is None:
        raise InputError("The shipped detector is in use, so there is nothing to roll back")
    detector.rolled_back = True
    return _in_use(db)

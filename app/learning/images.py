"""Images in sets of either kind. A writer holds the set's lock."""

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app import limits
from app.captures.uploads import Received
from app.errors import ConflictError, NotFoundError, TooLargeError
from app.jobs import service as jobs
from app.jobs.models import JobKind
from app.learning.models import Image, ImageSet


def load_set(db: Session, set_id: int, *, for_writing: bool = False) -> ImageSet:
    image_set = lock(db, set_id) if for_writing else db.get(ImageSet, set_id)
    if image_set is None or image_set.deleted_at:
        raise NotFoundError(f"There is no set of images number {set_id}")
    if for_writing and image_set.locked:
        raise ConflictError(f"{image_set.name} is finished, so its images and calls are locked")
    return image_set


def lock(db: Session, set_id: int) -> ImageSet | None:
    """By an update, as SQLite has no other lock."""
    held = update(ImageSet).where(ImageSet.id == set_id).values(name=ImageSet.name)
    return db.scalar(held.returning(ImageSet), execution_options={"populate_existing": True})


def of_set(db: Session, set_id: int) -> list[Image]:
    kept = select(Image).where(Image.set_id == set_id, ~Image.set_aside)
    return list(db.scalars(kept.order_by(Image.id)))


def add(db: Session, image_set: ImageSet, received: Received | Image) -> tuple[Image, bool]:
    """Return the image, and whether the set had it already. A batch's model is asked about it."""
    lock(db, image_set.id)
    image = db.scalar(select(Image).filter_by(set_id=image_set.id, sha256=received.sha256))
    if image and not image.set_aside:
        return image, True
    if image is None:
        last_place = select(Image.id).filter_by(set_id=image_set.id)
        if db.scalar(last_place.offset(limits.MAX_IMAGES_PER_SET - 1).limit(1)):
            raise TooLargeError(f"A set holds at most {limits.MAX_IMAGES_PER_SET:,} images")
        image = Image(set_id=image_set.id, sha256=received.sha256, taken_on=received.taken_on)
        db.add(image)
    image.name = received.name
    set_aside(db, image_set, image, False)
    db.flush()
    return image, False


def set_aside(db: Session, image_set: ImageSet, image: Image, aside: bool = True) -> None:
    """Its file, labels and calls are kept, and come back with it."""
    image.set_aside = aside
    if image_set.model_id and not aside:
        jobs.enqueue(db, JobKind.CLASSIFY, image_set.id, None)

"""Training image models, and calling batches of images with them."""

from sqlalchemy.orm import Session

from app.errors import InputError
from app.lab.service import Lab


def classify(lab: Lab, db: Session, batch_id: int) -> None:
    raise InputError("This release has no image classifier")

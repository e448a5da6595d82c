"""Each queue has a process of its own, so that no kind of work waits behind another."""

from enum import StrEnum


class Queue(StrEnum):
    FORECASTS = "forecasts"
    MAIL = "mail"
    COUNTS = "counts"  # apart from photos, so that a correction does not wait for an upload
    PHOTOS = "photos"
    HISTORY = "history"  # forecasts of earlier days
    TRAINING = "training"  # whatever can take minutes

    @property
    def is_urgent(self) -> bool:
        return self in (Queue.FORECASTS, Queue.MAIL)

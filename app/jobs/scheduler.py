"""Does chores again and again, whatever goes wrong with them."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from app import outages

TICK_SECONDS = 0.5

log = logging.getLogger(__name__)


@dataclass
class Chore:
    what: str
    every_seconds: float
    do: Callable[[], object]
    due: float = 0
    fault: str | None = None

    def do_if_due(self) -> None:
        """A fault is logged once, and keeps no other chore from being done."""
        if time.monotonic() < self.due:
            return
        self.due = time.monotonic() + self.every_seconds
        try:
            self.do()
        except Exception as error:
            if self.fault is None:
                log.warning("Could not %s: %s", self.what, outages.describe(error))
            self.fault = outages.describe(error)
        else:
            self.fault = None


class Scheduler:
    def __init__(self, *chores: Chore) -> None:
        self.chores = chores
        self._wake, self._stop = threading.Event(), threading.Event()

    def run(self) -> None:
        while not self._stop.is_set():
            self._wake.clear()
            for chore in self.chores:
                chore.do_if_due()
            self._wake.wait(TICK_SECONDS)

    def wake(self) -> None:
        self._wake.set()

    @contextmanager
    def running(self) -> Iterator[None]:
        """On a thread."""
        self._stop.clear()
        thread = threading.Thread(target=self.run, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stop.set()
            self.wake()
            thread.join(timeout=2)

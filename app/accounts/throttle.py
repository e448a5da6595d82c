"""Slows the guessing of passwords."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from app import limits
from app.errors import InputError


class SignInThrottle:
    """Checks take turns, which also bounds the memory that Argon2 uses."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._failures: deque[tuple[float, str]] = deque()

    @contextmanager
    def attempt(self, email: str) -> Iterator[None]:
        """An InputError inside counts as a wrong password."""
        with self._turn:
            forgiven = time.monotonic() - 60 * limits.WRONG_PASSWORD_MINUTES
            while self._failures and self._failures[0][0] < forgiven:
                self._failures.popleft()
            if sum(tried == email for _, tried in self._failures) >= limits.MAX_WRONG_PASSWORDS:
                raise InputError(
                    f"Too many wrong passwords. Wait {limits.WRONG_PASSWORD_MINUTES} minutes"
                )
            try:
                yield
            except InputError:
                self._failures.append((time.monotonic(), email))
                raise

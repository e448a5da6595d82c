"""Errors meant for people. Pages, the API and commands show the message as it stands."""


class InputError(Exception):
    """Input that cannot be used. The message is one line that names the cause."""


class ConflictError(InputError):
    """Sound input that clashes with what is already stored."""


class TooLargeError(InputError):
    """Input past a documented limit."""


class NotFoundError(InputError):
    """A record that does not exist."""


class ForbiddenError(InputError):
    """Something that this person may not see or do."""

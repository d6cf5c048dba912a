"""How a command ends."""

import enum


class Status(enum.IntEnum):
    OK = 0
    MISMATCH = 1
    FALLBACK = 2
    COULD_NOT_RUN = 3


class CouldNotRunError(Exception):
    """Its message is all that the user is shown."""

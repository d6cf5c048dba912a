"""How a command ends."""

import enum

from pvjit.evidence.errors import CouldNotRunError

__all__ = ["CouldNotRunError", "Status"]


class Status(enum.IntEnum):
    OK = 0
    MISMATCH = 1
    FALLBACK = 2
    COULD_NOT_RUN = 3

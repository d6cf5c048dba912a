"""The error with which a command gives up."""


class CouldNotRunError(Exception):
    """The user sees only the message, with no traceback, and the exit status is 3."""

"""The errors of a turn, beyond those that its process raises."""

from soulmem.core.errors import SoulmemError


class TurnTimeoutError(SoulmemError, TimeoutError):
    """A turn took longer than it was allowed."""


def describe(error: BaseException) -> str:
    """An error in one line, as it is kept with a revision."""
    if not isinstance(error, Exception):
        return "The turn was cancelled."
    return f"{type(error).__name__}: {error}"[:2000]

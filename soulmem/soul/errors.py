"""The errors that the runtime raises for a turn, and how an error is stored."""

from soulmem.core.errors import ConflictError, SoulmemError, UsageError
from soulmem.core.frozen import clean_text


class TurnTimeoutError(SoulmemError, TimeoutError):
    """A turn took longer than it was allowed."""


class RefusedError(SoulmemError):
    """A request was turned down before any process ran. Its message holds nothing private."""


class NoSuchTurnError(RefusedError, UsageError):
    """The turn or the message that a request names is not in the conversation."""


class OutdatedError(RefusedError, ConflictError):
    """A request does not fit what has happened in the conversation meanwhile."""


def no_reply(perception_id: str, timeout: float | None) -> TurnTimeoutError:
    """Return the error for a reply that took longer than its sender's timeout."""
    return TurnTimeoutError(
        f"No reply came within {timeout:g} s. Send it again with id={perception_id!r} "
        "and a longer timeout."
    )


def describe(error: BaseException) -> str:
    """Return an error as the text that is stored with a revision."""
    if not isinstance(error, Exception):
        return "The turn was cancelled."
    return clean_text(f"{type(error).__name__}: {error}"[:2000])

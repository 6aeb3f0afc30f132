"""Checks the ids that callers give to souls, messages and conversations."""

from soulmem.core.errors import UsageError
from soulmem.core.frozen import clean_text

MAX_ID = 500


def check_id(id: object, what: str = "A soul's id") -> str:
    """Return an id if it can be stored unchanged, and otherwise raise `UsageError`."""
    if not isinstance(id, str) or not 0 < len(id) <= MAX_ID or clean_text(id) != id:
        raise UsageError(
            f"{what} must be text of 1 to {MAX_ID} characters with no NUL, not {id!r:.80}."
        )
    return id


def no_such_soul(id: str) -> UsageError:
    """Return the error for a soul that is not in the store."""
    return UsageError(
        f"There is no soul {id!r} in this store; it may have been deleted. "
        "Check the id, or open it with a blueprint to create it."
    )

"""The errors that soulmem raises. A caller's mistakes and a model's failures are separate."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from soulmem.core.model import Reply
    from soulmem.core.working_memory import WorkingMemory


class SoulmemError(Exception):
    """The base class of all soulmem errors."""


class UsageError(SoulmemError, ValueError):
    """The calling code passed something that cannot work."""


class BlockError(SoulmemError):
    """An edit to a block was refused, and nothing changed."""


class ConflictError(SoulmemError):
    """A change was refused because the data that it was based on has changed."""


class StoreError(SoulmemError):
    """The store could not be opened, read or written."""


class StepLimitError(SoulmemError):
    """A loop reached its limit of steps. `memory` holds the work done until then."""

    def __init__(self, message: str, memory: WorkingMemory) -> None:
        super().__init__(message)
        self.memory = memory

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.memory)


class ModelError(SoulmemError):
    """The model or its provider gave no usable reply."""


class AuthError(ModelError):
    """The provider did not accept the key, or the account has no quota left."""


class RateLimitError(ModelError):
    """The provider asked for fewer requests, and waiting did not help."""


class ContextOverflowError(ModelError):
    """The request does not fit the model's context."""


class RefusalError(ModelError):
    """The model or a content filter declined to answer."""


class TruncatedError(ModelError):
    """The reply was cut off before it was complete."""


class InvalidOutputError(ModelError):
    """The reply does not fit the schema, or `post_process` rejected it. It is in `reply`."""

    def __init__(self, message: str, reply: Reply | None = None) -> None:
        super().__init__(message)
        self.reply = reply


class ProviderError(ModelError):
    """The provider failed, or could not be reached."""


class ModelTimeoutError(ProviderError, TimeoutError):
    """The reply took longer than the `timeout` option allows."""


class Retry(Exception):
    """Raise this from `post_process` to ask the model again, telling it why."""


def missing_extra(feature: str, extra: str) -> UsageError:
    """Return the error for a feature whose optional dependencies are not installed."""
    return UsageError(
        f'{feature} needs the "{extra}" extra. Install it with: pip install "soulmem[{extra}]" '
        f'(in a clone: pip install ".[{extra}]")'
    )

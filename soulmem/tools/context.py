"""`ToolContext`: what the program hands to a tool, without the model seeing it."""

from contextvars import ContextVar
from typing import Any, Generic

from typing_extensions import TypeVar

D = TypeVar("D", default=Any)

running_call_id: ContextVar[str] = ContextVar("soulmem_call_id", default="")


class ToolContext(Generic[D]):
    """A tool gets this by declaring a parameter of this type. A soul's `Turn` is one too."""

    deps: D
    """The value given to `use_tools(deps=)`, or the soul's."""

    def __init__(self, deps: D) -> None:
        self.deps = deps

    @property
    def call_id(self) -> str:
        """The id of the call that is running, or "" outside a tool.

        In a soul it stays the same if the call is made again after a crash, so it can be passed
        to a payment service, for example, as an idempotency key.
        """
        return running_call_id.get()

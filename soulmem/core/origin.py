"""Tells the program's choices from soulmem's own wording, which recordings ignore."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from soulmem.core.memory import Memory
    from soulmem.core.model import ToolSpec
    from soulmem.core.working_memory import WorkingMemory

# The `step` of records that are wholly our wording. They are sent, and never stored.
GUIDANCE = "guidance"
CURRENT_TIME = "current_time"
CORRECTION = "correction"
BLOCK_CHANGES = "block_changes"

PASSING_STEPS = {CURRENT_TIME, BLOCK_CHANGES, "recall_relevant", "lore"}
"""The steps whose system records change from turn to turn, and so stand near a prompt's end."""


class Wording(str):
    """Marks our own text where soulmem passes it to a standard step as an argument."""


class Origin:
    """What a step built a request from.

    `arguments` are those of a standard step, by name, and None for a step of the user's.
    `messages` and `tools` are the request's own, before any model that wraps another changed them.
    """

    def __init__(
        self,
        arguments: Mapping[str, Any] | None,
        memory: WorkingMemory,
        command: Memory | None,
        messages: tuple[Memory, ...],
        tools: tuple[ToolSpec, ...],
    ) -> None:
        self.arguments, self.memory, self.command = arguments, memory, command
        self.messages, self.tools = messages, tools

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # A copy has no origin, as an argument may be impossible to pickle.


def is_standard(function: object) -> bool:
    """Return True if the function behind a step or tool is one of soulmem's own."""
    module = getattr(function, "__module__", None) or ""
    # Core defines no standard step, only the wrapper around a user's fixed command.
    return module.startswith("soulmem.") and not module.startswith("soulmem.core.step")

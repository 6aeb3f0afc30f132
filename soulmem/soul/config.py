"""`SoulConfig`: everything that a soul runs with, apart from its stored data."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from soulmem.core.core_memory import CoreMemory
from soulmem.core.memory import Memory
from soulmem.core.model import Model
from soulmem.core.working_memory import WorkingMemory
from soulmem.lore import Lorebook
from soulmem.recall import HonchoInsights
from soulmem.soul.deps import GetDeps
from soulmem.soul.registry import Registry
from soulmem.store.clock import Clock
from soulmem.store.definitions import StoredDefinition
from soulmem.tools.tool import Tools

Instructions = str | Callable[[Any], str | Awaitable[str]]
"""Text, or a function that makes it from the `Turn`."""

OnNewInput = Literal["queue", "merge", "interrupt"]
"""What happens to a message that arrives while a turn is running."""


@dataclass(frozen=True, slots=True)
class SoulConfig:
    """A blueprint's settings, with the model, clock and git folder that it was opened with."""

    name: str
    stored_as: str
    blocks: CoreMemory
    memories: tuple[Memory, ...]
    tools: Tools
    context_tokens: int | None
    honcho: HonchoInsights | None
    timeout: float | None
    max_hops: int
    instructions: Instructions
    zone: str | None
    learn: bool
    on_new_input: OnNewInput
    show_data: bool
    deps: GetDeps
    lore: tuple[Lorebook, ...]
    greeting: str
    past: tuple[WorkingMemory, ...]
    definition: StoredDefinition | None
    registry: Registry
    """The blueprint's own, so that an open soul sees a function that is registered later."""
    model: Model | str | None
    clock: Clock
    git: str | os.PathLike[str] | None

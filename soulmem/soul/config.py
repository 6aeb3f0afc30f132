"""`SoulConfig`: everything that a soul runs with, apart from its stored data."""

import os
from dataclasses import dataclass

from soulmem.core.core_memory import CoreMemory
from soulmem.core.memory import Memory
from soulmem.core.model import Model
from soulmem.recall import HonchoInsights
from soulmem.soul.registry import Registry
from soulmem.store.clock import Clock
from soulmem.tools.tool import Tools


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
    registry: Registry
    """The blueprint's own, so that an open soul sees a function that is registered later."""
    model: Model | str | None
    clock: Clock
    git: str | os.PathLike[str] | None

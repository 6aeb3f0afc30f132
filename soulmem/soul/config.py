"""`SoulConfig`: the settings that a soul runs with."""

from dataclasses import dataclass

from soulmem.recall import HonchoInsights
from soulmem.tools.tool import Tools


@dataclass(frozen=True, slots=True)
class SoulConfig:
    """A blueprint's settings, as they were when the soul was opened."""

    tools: Tools
    context_tokens: int | None
    honcho: HonchoInsights | None
    timeout: float | None

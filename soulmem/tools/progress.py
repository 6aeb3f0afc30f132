"""What `stream.items(tools=True)` yields about each tool call."""

from dataclasses import dataclass

from soulmem.core.step.ask import ToolProgress
from soulmem.tools.result import Status


@dataclass(frozen=True, slots=True)
class ToolStarted(ToolProgress):
    """A call is about to run. A `ToolEnded` with the same `id` follows."""


@dataclass(frozen=True, slots=True)
class ToolEnded(ToolProgress):
    """A call is over. `result` is the text that the model is given."""

    status: Status
    result: str
    seconds: float

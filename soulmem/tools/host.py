"""`ToolHost`: the surroundings that `use_tools` runs in. A soul's turn provides its own."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from soulmem.core.content import ToolCall
from soulmem.core.errors import UsageError
from soulmem.core.step.ask import ToolProgress
from soulmem.core.working_memory import WorkingMemory
from soulmem.tools.bound import BoundTool
from soulmem.tools.context import ToolContext
from soulmem.tools.result import Result
from soulmem.tools.tool import Tool


class ToolHost:
    """The behaviour outside a soul, where a call cannot wait and nobody is told of progress."""

    context: ToolContext = ToolContext(None)

    def check_can_wait(self, tools: Sequence[Tool]) -> None:
        """Raise `UsageError` unless calls of these tools can be kept until they are approved."""
        for tool in tools:
            raise UsageError(
                f'The tool "{tool.name}" needs approval, and only a soul can keep a call waiting. '
                "Outside one, pass use_tools(approve=function), which is asked about each call."
            )

    async def put_on_hold(
        self, memory: WorkingMemory, call: ToolCall
    ) -> tuple[WorkingMemory, Result]:
        """Keep a call until a person decides on it. Return the memory and the model's answer."""
        raise NotImplementedError

    def call_id(self, call: ToolCall) -> str:
        """Return the id that a tool reads as `ToolContext.call_id`, for a call that starts now."""
        return call.id

    def stand_in(self, tool: BoundTool, call: ToolCall) -> Result | None:
        """Return the result to give in place of running a call, or None to let it run."""
        return None

    def letting_finish(self) -> AbstractContextManager[None]:
        """Return a block for a call that takes effect even if nobody waits for it any more."""
        return nullcontext()

    def report(self, progress: ToolProgress) -> None:
        """Take note that a call has started or ended."""

    def keep(self, memory: WorkingMemory) -> None:
        """Take note of the memory after a call, which holds the call, its result and its edits."""


_NO_SOUL = ToolHost()
_host: ContextVar[ToolHost] = ContextVar("soulmem_tool_host", default=_NO_SOUL)


def current_host() -> ToolHost:
    """Return the host of the innermost `hosting` block."""
    return _host.get()


@contextmanager
def hosting(host: ToolHost) -> Iterator[None]:
    """Make every `use_tools` that starts inside the block use this host."""
    token = _host.set(host)
    try:
        yield
    finally:
        _host.reset(token)

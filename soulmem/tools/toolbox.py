"""`Toolbox`: runs one call of a model's, and gives it an answer whatever goes wrong."""

import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import nullcontext

import anyio

from soulmem.core.content import ToolCall
from soulmem.core.errors import BlockError, UsageError
from soulmem.core.model import ToolSpec
from soulmem.core.working_memory import WorkingMemory
from soulmem.tools.bound import BoundTool
from soulmem.tools.context import ToolContext, running_call_id
from soulmem.tools.guard import check_edit
from soulmem.tools.host import current_host
from soulmem.tools.result import Result, failure, result_of
from soulmem.tools.signature import Arguments, BadArguments
from soulmem.tracing import ToolTrace, current_tracer

TIMEOUT = 60
MAX_RESULT_CHARS = 8000

Gate = Callable[[WorkingMemory, ToolCall], Awaitable[tuple[WorkingMemory, Result] | None]]
"""Is asked about a call that needs approval. It returns the answer, or None to let the call run."""

StandIn = Callable[[BoundTool, ToolCall], Result | None]
"""Is asked just before a call runs. If it returns a result, the tool is not run."""

_GO_ON = "Try another way, or tell the user that it did not work."


class Toolbox:
    """The tools of one request. Each gets the first of `contexts` that has the type it asks for."""

    def __init__(
        self,
        tools: Iterable[BoundTool],
        contexts: Sequence[ToolContext],
        gate: Gate,
        timeout: float | None = TIMEOUT,
        stand_in: StandIn | None = None,
    ) -> None:
        self._tools: dict[str, BoundTool] = {}
        for tool in tools:
            if self._tools.setdefault(tool.spec.name, tool) is not tool:
                raise UsageError(
                    f'Two tools are named "{tool.spec.name}". Rename one, as in '
                    'Tool(function, name="another_name") or mcp_tools(server, prefix="shop_").'
                )
        self._contexts = {
            name: tool.signature.pick_contexts(contexts, name) for name, tool in self._tools.items()
        }
        self.specs = tuple(tool.spec for tool in self._tools.values() if tool.offered)
        self._gate, self._timeout, self._stand_in = gate, timeout, stand_in

    def spec(self, name: str) -> ToolSpec:
        """Return the offered tool with this name, or raise `UsageError`."""
        for spec in self.specs:
            if spec.name == name:
                return spec
        names = ", ".join(spec.name for spec in self.specs) or "(there are none)"
        raise UsageError(f"There is no tool {name!r:.80} to call first. Name one of: {names}.")

    async def run(
        self, memory: WorkingMemory, call: ToolCall, call_id: str
    ) -> tuple[WorkingMemory, Result]:
        """Return the memory after a call, and its result. A failure changes only the usage."""
        tool = self._tools.get(call.name)
        if tool is None:
            names = ", ".join(spec.name for spec in self.specs)
            advice = f"Use one of: {names}." if names else "Reply without tools."
            return memory, failure(f'There is no tool "{call.name}".', advice)
        takes = ", ".join(tool.spec.parameters["properties"]) or "no arguments"
        again = (
            f"Call {call.name} again with a JSON object that fits its schema. It takes: {takes}."
        )
        if call.malformed is not None:
            return memory, failure(f"The arguments are not a JSON object: {call.malformed}", again)
        try:
            arguments = tool.signature.bind(call.arguments, self._contexts[call.name])
        except BadArguments as error:
            return memory, failure(f"Bad arguments. {error}", again)
        except Exception as error:  # A validator of the user's has a bug.
            return memory, _logged(call, error)
        needs_approval = tool.confirm and await tool.confirm.applies(arguments.values)
        if needs_approval and (answer := await self._gate(memory, call)):
            return answer
        if self._stand_in and (result := self._stand_in(tool, call)):
            return memory, result
        token = running_call_id.set(call_id)
        try:
            with current_tracer().tool(trace := ToolTrace(tool.spec, call)):
                memory, result = await self._invoke(memory, tool, call, arguments)
                trace.result = result.text
                trace.error = None if result.status == "done" else result.status
            return memory, result
        finally:
            running_call_id.reset(token)

    async def _invoke(
        self, memory: WorkingMemory, tool: BoundTool, call: ToolCall, arguments: Arguments
    ) -> tuple[WorkingMemory, Result]:
        timeout = tool.timeout or self._timeout
        finishing = current_host().letting_finish() if tool.in_thread else nullcontext()
        try:
            with anyio.move_on_after(timeout), finishing:
                changed, returned = await tool.run(memory, *arguments.args, **arguments.kwargs)
                memory = memory.with_usage(max(changed.usage, memory.usage, key=lambda u: u.calls))
                check_edit(memory.blocks, changed.blocks)
                result = returned if isinstance(returned, Result) else result_of(returned)
                return changed.with_usage(memory.usage), result
        except BlockError as error:
            return memory, failure(str(error), "Nothing was changed. Do as the error says.")
        except Exception as error:
            return memory, _logged(call, error)
        return memory, Result(f"{call.name} timed out after {timeout:g} s.", "unknown", _GO_ON)


def tool_error(text: str) -> Result:
    """Return the result for an error that a tool reports without raising."""
    return failure(text, _GO_ON)


def _logged(call: ToolCall, error: Exception) -> Result:
    logging.getLogger("soulmem").warning("The tool %r failed.", call.name, exc_info=error)
    # A request that was sent and never answered may still have taken effect.
    unanswered = isinstance(error, TimeoutError | ConnectionError)
    unknown = unanswered and not isinstance(error, ConnectionRefusedError)
    return Result(f"{type(error).__name__}: {error}", "unknown" if unknown else "failed", _GO_ON)

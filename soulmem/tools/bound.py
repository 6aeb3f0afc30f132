"""`BoundTool`: a function, step or memory method in the one shape that the loop runs."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import anyio.to_thread

from soulmem.core.errors import UsageError
from soulmem.core.model import ToolSpec
from soulmem.core.step.cognitive_step import CognitiveStep
from soulmem.core.working_memory import WorkingMemory
from soulmem.tools.confirm import ConfirmRule
from soulmem.tools.signature import Signature
from soulmem.tools.tool import Function, Tool, Tools, as_tools, signature_for

DONE = "Done."


@dataclass(frozen=True, slots=True)
class BoundTool:
    """`run` takes a memory and the arguments, and returns a memory and the result.

    A tool that is not `offered` is left out of requests, but still answers if it is called.
    One that is `mind_only` reaches only the memory, its past and the model, so a replay runs it.
    One that runs `in_thread` cannot be stopped.
    """

    spec: ToolSpec
    signature: Signature
    run: Callable[..., Awaitable[tuple[WorkingMemory, object]]]
    offered: bool = True
    confirm: ConfirmRule | None = None
    timeout: float | None = None
    mind_only: bool = False
    in_thread: bool = False


class OwnTools:
    """The base of soulmem's classes whose methods are tools. See `BoundTool.mind_only`."""

    mind_only = True


def bind_tools(tools: Tools) -> list[BoundTool]:
    """Prepare a user's tools to be run. Raises `UsageError` for one that a model cannot call."""
    return [bind_tool(tool) for tool in as_tools(tools)]


def bind_tool(tool: Tool) -> BoundTool:
    """Prepare one tool to be run."""
    function, signature = tool.function, signature_for(tool)

    async def run(memory: WorkingMemory, /, *args: Any, **kwargs: Any) -> tuple[Any, object]:
        if not signature.takes_memory:
            return memory, await call(function, *args, **kwargs)
        return split(await call(function, memory, *args, **kwargs), memory, WorkingMemory)

    rule = None if tool.confirm is False else ConfirmRule(tool.name, tool.confirm, signature)
    owner = getattr(function, "__self__", None)
    mind_only = isinstance(function, CognitiveStep) or (
        isinstance(owner, OwnTools) and owner.mind_only
    )
    return BoundTool(
        tool.spec, signature, run, True, rule, tool.timeout, mind_only, not _is_async(function)
    )


async def call(function: Function, /, *args: Any, **kwargs: Any) -> object:
    """Await an async function, or run a sync one in a thread, which cancelling does not stop."""
    bound = partial(function, *args, **kwargs)
    if _is_async(function):
        result = bound()
    else:
        result = await anyio.to_thread.run_sync(_without_exit, bound, abandon_on_cancel=True)
    return await result if inspect.isawaitable(result) else result


def _is_async(function: Function) -> bool:
    return inspect.iscoroutinefunction(function) or isinstance(function, CognitiveStep)


def split(returned: object, given: Any, kind: type) -> tuple[Any, object]:
    """Return the new state and the result, from a tool that returned either of them or both."""
    if isinstance(returned, kind):
        return returned, DONE
    if isinstance(returned, tuple) and len(returned) == 2 and isinstance(returned[0], kind):
        return returned[0], returned[1]
    if returned is None:  # Most likely it made an edit and dropped the new value.
        raise UsageError(
            f"The tool returned None. A {kind.__name__} never changes in place, so return the "
            "new one, alone or in a pair with the result."
        )
    return given, returned


def _without_exit(function: Callable[[], object]) -> object:
    try:
        return function()
    except SystemExit as error:  # argparse and click raise it for arguments that they refuse.
        raise RuntimeError(f"The tool tried to exit with {error.code!r}") from error

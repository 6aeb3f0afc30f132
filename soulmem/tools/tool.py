"""`Tool`: a function, step or memory method, in the one shape that the loop runs."""

import inspect
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import anyio.to_thread

from soulmem.core.errors import UsageError
from soulmem.core.model import ToolSpec
from soulmem.core.step.cognitive_step import CognitiveStep
from soulmem.core.working_memory import WorkingMemory
from soulmem.tools.signature import Signature, signature_of

Function = Callable[..., object]
Tools = Iterable[Function] | Mapping[str, Function]

DONE = "Done."


@dataclass(frozen=True, slots=True)
class Tool:
    """`run` has a step's shape. A tool that is not `offered` still answers if it is called."""

    spec: ToolSpec
    signature: Signature
    run: Callable[..., Awaitable[tuple[WorkingMemory, object]]]
    offered: bool = True


def function_tools(tools: Tools) -> list[Tool]:
    """Tools from functions and steps, or from a mapping that names them."""
    if isinstance(tools, Mapping):
        return [function_tool(name, function) for name, function in tools.items()]
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise UsageError("tools must be a list of functions, or a mapping. Write tools=[my_tool].")
    return [function_tool(_name_of(function), function) for function in tools]


def function_tool(name: str, function: Function) -> Tool:
    """A tool from a plain function, a function of a step's shape, or a step."""
    if not callable(function):
        raise UsageError(f"A tool is a function or a step, not {function!r:.80}.")
    signature = signature_of(function, name)

    async def run(memory: WorkingMemory, /, *args: Any, **kwargs: Any) -> tuple[Any, object]:
        if not signature.takes_memory:
            return memory, await call(function, *args, **kwargs)
        return split(await call(function, memory, *args, **kwargs), memory, WorkingMemory)

    return Tool(spec_of(name, signature), signature, run)


def spec_of(name: str, signature: Signature) -> ToolSpec:
    """A tool as a model sees it."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise UsageError(
            f"{name!r} cannot be a tool's name. Use up to 64 ASCII letters, digits, _ and -, "
            'as in tools={"my_tool": function}.'
        )
    return ToolSpec(name, signature.description, signature.parameters)


async def call(function: Function, /, *args: Any, **kwargs: Any) -> object:
    """Await an async function, or run a sync one in a thread, which a timeout leaves behind."""
    bound = partial(function, *args, **kwargs)
    if inspect.iscoroutinefunction(function) or isinstance(function, CognitiveStep):
        result = bound()
    else:
        result = await anyio.to_thread.run_sync(_unstopped, bound, abandon_on_cancel=True)
    return await result if inspect.isawaitable(result) else result


def split(returned: object, given: Any, kind: type) -> tuple[Any, object]:
    """The new state and the result, from a tool that returned one of them or both."""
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


def _unstopped(function: Callable[[], object]) -> object:
    try:
        return function()
    except SystemExit as error:  # As argparse and click raise on arguments that they refuse.
        raise RuntimeError(f"The tool tried to exit with {error.code!r}") from error


def _name_of(function: object) -> str:
    if isinstance(function, partial):
        return _name_of(function.func)
    return getattr(function, "__name__", type(function).__name__)

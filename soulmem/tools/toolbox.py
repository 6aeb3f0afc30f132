"""`Toolbox`: runs a model's calls, and answers each one whatever goes wrong."""

import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass

import anyio
from pydantic import ValidationError
from pydantic_core import to_json

from soulmem.core.content import ToolCall
from soulmem.core.errors import BlockError, UsageError
from soulmem.core.memory import Memory, Role
from soulmem.core.model import ToolSpec
from soulmem.core.support.schema import explain
from soulmem.core.working_memory import WorkingMemory
from soulmem.tools.guard import check_edit
from soulmem.tools.tool import Tool

_GO_ON = "Try another way, or tell the user that it did not work."


@dataclass(frozen=True, slots=True)
class Failure:
    """What a model is told of a call that did not work."""

    error: str
    suggestion: str


class Toolbox:
    """The tools of one model call, with the limits on their time and their results."""

    def __init__(self, tools: Iterable[Tool], timeout: float | None, max_chars: int) -> None:
        self._tools: dict[str, Tool] = {}
        for tool in tools:
            if self._tools.setdefault(tool.spec.name, tool) is not tool:
                raise UsageError(
                    f'Two tools are named "{tool.spec.name}". '
                    'Rename one, as in tools={"another_name": function}.'
                )
        self.specs = tuple(tool.spec for tool in self._tools.values() if tool.offered)
        self._timeout, self._max_chars = timeout, max_chars

    def spec(self, name: str) -> ToolSpec:
        """The offered tool with this name."""
        for spec in self.specs:
            if spec.name == name:
                return spec
        names = ", ".join(spec.name for spec in self.specs) or "(there are none)"
        raise UsageError(f"There is no tool {name!r:.80} to call first. Name one of: {names}.")

    async def run(
        self, memory: WorkingMemory, call: ToolCall
    ) -> tuple[WorkingMemory, str | Failure]:
        """The memory after a call, and its result as text. A failure changes nothing but usage."""
        tool = self._tools.get(call.name)
        if tool is None:
            names = ", ".join(spec.name for spec in self.specs)
            advice = f"Use one of: {names}." if names else "Reply without tools."
            return memory, Failure(f'There is no tool "{call.name}".', advice)
        takes = ", ".join(tool.spec.parameters["properties"]) or "no arguments"
        again = (
            f"Call {call.name} again with a JSON object that fits its schema. It takes: {takes}."
        )
        if call.malformed is not None:
            return memory, Failure(f"The arguments are not a JSON object: {call.malformed}", again)
        try:
            try:
                args, kwargs = tool.signature.bind(call.arguments)
            except ValidationError as error:
                return memory, Failure(f"Bad arguments. {explain(error)}", again)
            with anyio.move_on_after(self._timeout):
                changed, result = await tool.run(memory, *args, **kwargs)
                memory = memory.with_usage(max(changed.usage, memory.usage, key=lambda u: u.calls))
                check_edit(memory.blocks, changed.blocks)
                return changed.with_usage(memory.usage), _as_text(result)
        except BlockError as error:
            return memory, Failure(str(error), "Nothing was changed. Do as the error says.")
        except Exception as error:
            logging.getLogger("soulmem").warning("The tool %r failed.", call.name, exc_info=True)
            return memory, Failure(f"{type(error).__name__}: {error}", _GO_ON)
        return memory, Failure(f"{call.name} timed out after {self._timeout:g} s.", _GO_ON)

    def record(self, call: ToolCall, result: str | Failure, step: str) -> Memory:
        """A result as the record that answers its call."""
        if isinstance(result, Failure):
            answer = {"error": self._capped(result.error), "suggestion": result.suggestion}
            text, metadata = json.dumps(answer, ensure_ascii=False), {"error": True}
        else:
            text, metadata = self._capped(result), None
        return Memory(
            Role.TOOL,
            text,
            name=call.name,
            tool_call_id=call.id,
            step=step,
            metadata=metadata,
            incomplete=isinstance(result, str) and text != result,
        )

    def _capped(self, text: str) -> str:
        if len(text) <= self._max_chars:
            return text
        note = f"\n[Truncated from {len(text):,} characters. Ask for less.]"
        return text[: self._max_chars - len(note)] + note


def _as_text(result: object) -> str:
    if isinstance(result, str):
        return result
    try:
        return to_json(result, fallback=str, inf_nan_mode="strings").decode()
    except ValueError:  # The tool has run, so a result that is not JSON must not look like failure.
        return repr(result)

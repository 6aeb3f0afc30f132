"""`CallRunner`: runs the calls in a model's replies, and adds their records to the memory."""

import inspect
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from anyio.lowlevel import checkpoint_if_cancelled

from soulmem.core.content import TextPart, ToolCall
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Model
from soulmem.core.step.ask import Outcome, Progress
from soulmem.core.working_memory import WorkingMemory
from soulmem.tools.host import ToolHost
from soulmem.tools.progress import ToolEnded, ToolStarted
from soulmem.tools.result import Result, failure
from soulmem.tools.tool import legal_name
from soulmem.tools.toolbox import Gate, Toolbox

Approve = Callable[[ToolCall], bool | Awaitable[bool]]

IMAGES = "tool_images"
"""The `step` of the record that shows a tool's images, which no provider takes in a result."""

REJECTED = failure(
    "A person rejected this call, so it was not run.", "Do not repeat it. Tell the user."
)
_REPEATED = failure("You already made this call.", "Use its result, and reply to the user.")


@dataclass
class CallRunner:
    """Serves one run of `use_tools`. `repeated` becomes True when it refuses a repeated call."""

    host: ToolHost
    model: Model
    step: str
    allow_repeats: bool
    max_result_chars: int
    has_run: bool = False
    repeated: bool = False
    _made: set[str] = field(default_factory=set)

    async def run(self, memory: WorkingMemory, record: Memory, toolbox: Toolbox) -> Progress[None]:
        """Run a record's calls in order, each on the memory that the one before left."""
        own_model, self.has_run = memory.model, True
        ids = {call.id for old in memory for call in old.tool_calls}
        calls: list[ToolCall] = []
        results: list[Memory] = []
        images: list[Memory] = []
        for call in record.tool_calls:
            calls.append(stored := _sendable(call, ids))
            ids.add(stored.id)
            self.host.report(started := ToolStarted(stored.id, stored.name, stored.arguments))
            yield started
            start = time.perf_counter()
            # A step that is a tool needs a model.
            given = memory.with_model(own_model or self.model)
            memory, result = await self._run_one(given, replace(call, id=stored.id), toolbox)
            results.append(result.to_record(stored, self.max_result_chars, self.step))
            if result.images:
                caption = TextPart(f"The tool {stored.name} returned:")
                images.append(Memory(Role.USER, [caption, *result.images], step=IMAGES))
            whole = memory.with_model(own_model).concat(
                [record.replace(tool_calls=calls), *results]
            )
            self.host.keep(without_images(whole))
            self.host.report(ended := ended_call(stored, result, results[-1], start))
            yield ended
            await checkpoint_if_cancelled()  # An interruption may have waited for this call.
        yield Outcome(whole.concat(images), None)

    async def _run_one(
        self, memory: WorkingMemory, call: ToolCall, toolbox: Toolbox
    ) -> tuple[WorkingMemory, Result]:
        key = json.dumps([call.name, call.arguments, call.malformed], sort_keys=True)
        if key in self._made and not self.allow_repeats:
            self.repeated = True
            return memory, _REPEATED
        after, result = await toolbox.run(memory, call, self.host.call_id(call))
        # A call such as task_queue_pop() looks the same each time, but makes progress.
        if call.arguments or after.blocks == memory.blocks:
            self._made.add(key)
        return after, result


def ended_call(call: ToolCall, result: Result, record: Memory, start: float) -> ToolEnded:
    """Describe the end of a call that began at the `time.perf_counter()` value `start`."""
    seconds = round(time.perf_counter() - start, 4)
    return ToolEnded(call.id, call.name, call.arguments, result.status, record.text, seconds)


def without_images(memory: WorkingMemory) -> WorkingMemory:
    """Remove the tools' images. The same object is returned if there are none."""
    kept = [record for record in memory if record.step != IMAGES]
    return memory if len(kept) == len(memory) else memory.replace(kept)


def asking_gate(approve: Approve) -> Gate:
    """Return a gate that asks `approve` at once, and lets a call run only if it returns True."""

    async def gate(memory: WorkingMemory, call: ToolCall) -> tuple[WorkingMemory, Result] | None:
        answer = approve(call)
        approved = await answer if inspect.isawaitable(answer) else answer
        return None if approved is True else (memory, REJECTED)

    return gate


def _sendable(call: ToolCall, used_ids: set[str]) -> ToolCall:
    """Give a call what a strict server requires: a legal name, JSON arguments and a unique id."""
    id = "" if call.id in used_ids else call.id
    return replace(call, name=legal_name(call.name), malformed=None, id=id)

"""`use_tools`: ask the model, run the tools that it calls, and ask again until it replies."""

import json
import re
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from soulmem.core.content import ToolCall
from soulmem.core.errors import ContextOverflowError, Retry, StepLimitError, UsageError
from soulmem.core.filters import Chain, TextFilter
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Model, Reply, ToolSpec, choose_model, has_native_tools, prepared
from soulmem.core.spec import MakeFilter
from soulmem.core.step.ask import Outcome, Progress, Run, ask
from soulmem.core.step.cognitive_step import compound_step
from soulmem.core.step.perform import record_of
from soulmem.core.support.checks import check_count, check_seconds
from soulmem.core.working_memory import WorkingMemory
from soulmem.models.tool_text.json_calls import JsonCallsModel
from soulmem.tools.block_tools import block_tools as tools_of
from soulmem.tools.monologue import take_thought, thought_records, with_thought
from soulmem.tools.tool import Tools, function_tools
from soulmem.tools.toolbox import Failure, Toolbox

MakeRoom = Callable[[WorkingMemory], Awaitable[WorkingMemory | None]]

_BREAK = "\n\n"
_REPEATED = Failure("You already made this call.", "Use its result, and reply to the user.")


async def _use_tools(
    run: Run,
    memory: WorkingMemory,
    /,
    instructions: str = "",
    *,
    tools: Tools = (),
    block_tools: bool = True,
    max_steps: int = 20,
    monologue: bool = False,
    first_tool: str | None = None,
    must_reply: bool = False,
    allow_repeats: bool = True,
    json_calls: bool = False,
    tool_timeout: float | None = 60,
    max_result_chars: int = 8000,
    on_overflow: MakeRoom | None = None,
    text_filter: MakeFilter | None = None,
) -> Progress[str]:
    """Let the model call tools, its blocks' own among them, until it replies.

    The value is all that the model said, including any text beside its calls.

    Args:
        instructions: A command that is sent last in every request, and never stored.
        tools: Functions and steps, or a mapping from a tool's name to one.
        block_tools: If false, the blocks are shown but their own tools are left out.
        max_steps: After this many model calls and their tools, raise `StepLimitError`.
        monologue: Have each call carry a private thought, which is remembered but not streamed.
        first_tool: The name of a tool that the model must call first.
        must_reply: Offer no tools in the last allowed call, and take no empty reply.
        allow_repeats: If false, a repeated call is not run, and the model must reply next.
        json_calls: Ask for calls as JSON, even of a model that has tool calls of its own.
        tool_timeout: The seconds that one tool may take.
        max_result_chars: A longer result is cut.
        on_overflow: Given a memory that does not fit the model's context, it returns a smaller one
            to go on with, or None to give up. No tool is run again.
        text_filter: Makes a filter for the text of each reply, as in a `StepSpec`.
    """
    if not isinstance(instructions, str):
        raise UsageError("instructions must be text. Pass tools by keyword: tools=[my_tool].")
    check_count("max_steps", max_steps)
    check_count("max_result_chars", max_result_chars, least=100)
    check_seconds("tool_timeout", tool_timeout, optional=True)
    given = function_tools(tools)
    model = await prepared(choose_model(run.options.model, memory.model))
    json_calls = json_calls or not has_native_tools(model)
    loop = _Loop(
        run,
        memory,
        model,
        instructions,
        monologue,
        must_reply,
        allow_repeats,
        json_calls,
        text_filter,
    )
    for step in range(1, max_steps + 1):
        own = tools_of(loop.memory.blocks, replace(run.options, model=model)) if block_tools else ()
        toolbox = Toolbox([*own, *given], tool_timeout, max_result_chars)
        closing = loop.repeated or (must_reply and step == max_steps)
        forced = toolbox.spec(first_tool) if first_tool and step == 1 and not closing else None
        asking = loop.ask_until_it_fits(toolbox.specs, forced, closing, on_overflow)
        async with aclosing(asking) as progress:
            async for item in progress:
                if isinstance(item, str):
                    yield item
                else:
                    loop.memory, record = item.memory, item.value
        loop.said += [record.text] if record.text else []
        if not record.tool_calls:
            final = loop.memory.with_memory(record) if record.text else loop.memory
            yield Outcome(final, _BREAK.join(loop.said))
            return
        await loop.run_calls(record, toolbox)
    raise StepLimitError(
        f"The model was still calling tools after {max_steps} steps. Raise max_steps, pass "
        "must_reply=True, or go on from this error's .memory.",
        loop.memory,
    )


def _as_tool(instructions: str = "") -> None:
    """Work with your tools until you have a reply."""


use_tools = compound_step("use_tools", _use_tools, as_tool=_as_tool)


@dataclass
class _Loop:
    """One run of `use_tools`. `memory` only ever gains a call together with its result."""

    run: Run
    memory: WorkingMemory
    model: Model
    instructions: str
    monologue: bool
    must_reply: bool
    allow_repeats: bool
    json_calls: bool
    text_filter: MakeFilter | None
    said: list[str] = field(default_factory=list)
    made: set[str] = field(default_factory=set)
    acted: bool = False
    repeated: bool = False

    async def ask_until_it_fits(
        self,
        specs: tuple[ToolSpec, ...],
        forced: ToolSpec | None,
        closing: bool,
        make_room: MakeRoom | None,
    ) -> Progress[Memory]:
        """`ask`, and again with a smaller memory after each overflow."""
        mark = len(self.run.pieces)
        while True:
            try:
                async with aclosing(self.ask(specs, forced, closing)) as progress:
                    async for item in progress:
                        yield item
                return
            except ContextOverflowError:
                if make_room is None or self.run.shown > mark:
                    raise
                if (smaller := await make_room(self.memory)) is None:
                    raise
                del self.run.pieces[mark:]
                self.memory = smaller

    def ask(
        self, specs: tuple[ToolSpec, ...], forced: ToolSpec | None, closing: bool
    ) -> Progress[Memory]:
        """One model call. Its value is the reply's record, and its memory holds the thoughts."""
        wrapper = JsonCallsModel(self.model, monologue=self.monologue, must_call=forced is not None)
        order = f"Call the tool {forced.name} now." if forced else ""

        async def accept(memory: WorkingMemory, reply: Reply) -> Outcome[Memory]:
            calls = list(reply.tool_calls)
            if closing and calls:
                raise Retry("No tools are left. Answer the user in words.")
            if forced and forced.name not in [call.name for call in calls]:
                raise Retry(order)
            if not (reply.text or calls or self.said) and (self.must_reply or not self.acted):
                raise Retry("It is empty. Answer the user.")
            if self.monologue:
                taken = [take_thought(call) for call in calls]
                calls = [call for call, _ in taken]
                thoughts = [wrapper.thought, *(thought for _, thought in taken)]
                memory += thought_records(memory.soul_name, thoughts)
            record = record_of(replace(reply, text=reply.text.lstrip()), self.run.name)
            return Outcome(memory, record.replace(tool_calls=calls) if calls else record)

        offered = () if closing else (forced,) if forced else specs
        command = _BREAK.join(filter(None, [self.instructions, order]))
        return ask(
            self.run,
            wrapper if self.json_calls and (specs or self.monologue) else self.model,
            self.memory,
            accept,
            command=Memory(Role.SYSTEM, command) if command else None,
            tools=tuple(map(with_thought, offered)) if self.monologue else offered,
            text_filter=self._reply_filter,
        )

    def _reply_filter(self, memory: WorkingMemory) -> TextFilter:
        paragraph = _Paragraph(_BREAK if self.said else "")
        return Chain(self.text_filter(memory), paragraph) if self.text_filter else paragraph

    async def run_calls(self, record: Memory, toolbox: Toolbox) -> None:
        """Run a reply's calls in order, each on the memory that the one before left."""
        own_model, self.acted = self.memory.model, True
        memory = self.memory.with_model(own_model or self.model)  # For a step that is a tool.
        ids = {call.id for old in memory for call in old.tool_calls}
        calls, results = [], []
        for call in record.tool_calls:
            key = json.dumps([call.name, call.arguments, call.malformed], sort_keys=True)
            blocks = memory.blocks
            result: str | Failure
            if key in self.made and not self.allow_repeats:
                self.repeated, result = True, _REPEATED
            else:
                memory, result = await toolbox.run(memory, call)
                memory = memory.with_model(own_model or self.model)
            # A call such as task_queue_pop() looks the same each time, yet gets somewhere.
            if call.arguments or memory.blocks == blocks:
                self.made.add(key)
            calls.append(_sendable(call, ids))
            results.append(toolbox.record(calls[-1], result, self.run.name))
            ids.add(calls[-1].id)
        self.memory = memory.with_model(own_model).concat(
            [record.replace(tool_calls=calls), *results]
        )


class _Paragraph:
    """Sets one reply's text apart from the text before it. Blank text stays out altogether."""

    def __init__(self, opening: str) -> None:
        self._opening: str | None = opening

    def feed(self, text: str) -> str:
        if self._opening is not None and (text := text.lstrip()):
            text, self._opening = self._opening + text, None
        return text

    def flush(self) -> str:
        return ""


def _sendable(call: ToolCall, used_ids: set[str]) -> ToolCall:
    """A call that a strict server takes back as history: legal name, JSON arguments, own id."""
    name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "unnamed"
    return replace(call, name=name, malformed=None, id="" if call.id in used_ids else call.id)

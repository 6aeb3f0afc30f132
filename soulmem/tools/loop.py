"""`use_tools`: ask the model, run the tools that it calls, and ask again until it replies."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass, field, replace

from soulmem.core.errors import (
    ContextOverflowError,
    ProviderError,
    Retry,
    StepLimitError,
    UsageError,
)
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
from soulmem.tools.bound import bind_tool
from soulmem.tools.calls import Approve, CallRunner, asking_gate, without_images
from soulmem.tools.context import ToolContext
from soulmem.tools.host import current_host
from soulmem.tools.monologue import take_thought, thought_records, with_thought
from soulmem.tools.tool import Tools, as_tools
from soulmem.tools.toolbox import MAX_RESULT_CHARS, TIMEOUT, Toolbox

Shrink = Callable[[WorkingMemory], Awaitable[WorkingMemory | None]]

_BREAK = "\n\n"


async def _use_tools(
    run: Run,
    memory: WorkingMemory,
    /,
    instructions: str = "",
    *,
    tools: Tools = (),
    deps: object = None,
    approve: Approve | None = None,
    block_tools: bool = True,
    max_steps: int = 20,
    monologue: bool = False,
    first_tool: str | None = None,
    must_reply: bool = False,
    allow_repeats: bool = True,
    json_calls: bool = False,
    tool_timeout: float | None = TIMEOUT,
    max_result_chars: int = MAX_RESULT_CHARS,
    on_overflow: Shrink | None = None,
    text_filter: MakeFilter | None = None,
) -> Progress[str]:
    """Let the model call tools, its blocks' own among them, until it replies.

    The value is all that the model said, including any text beside its calls.

    Args:
        instructions: A command that is sent last in every request, and never stored.
        tools: Functions, steps and `Tool`s, or a mapping from a name to one.
        deps: A value for the tools that take a `ToolContext`. In a soul, the default is its own.
        approve: Is asked about each call that needs approval, which runs if it returns True.
            Without it, such a call waits in the soul's `pending_calls()`.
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
    host, declared = current_host(), as_tools(tools)
    given = [bind_tool(tool) for tool in declared]
    if approve is None:
        host.check_can_wait([tool for tool in declared if tool.confirm is not False])
    elif not callable(approve):
        raise UsageError("approve must be a function that takes a call and returns True or False.")
    gate = host.put_on_hold if approve is None else asking_gate(approve)
    contexts = [host.context] if deps is None else [ToolContext(deps), host.context]
    model = await prepared(choose_model(run.options.model, memory.model))
    json_calls = json_calls or not has_native_tools(model)
    calls = CallRunner(host, model, run.name, allow_repeats, max_result_chars)
    loop = _Loop(
        run, memory, model, calls, instructions, monologue, must_reply, json_calls, text_filter
    )
    for step in range(1, max_steps + 1):
        own = tools_of(loop.memory.blocks, replace(run.options, model=model)) if block_tools else ()
        toolbox = Toolbox([*own, *given], contexts, gate, tool_timeout, host.stand_in)
        closing = calls.repeated or (must_reply and step == max_steps)
        forced = toolbox.spec(first_tool) if first_tool and step == 1 and not closing else None
        asking = loop.ask_until_accepted(toolbox.specs, forced, closing, on_overflow)
        async with aclosing(asking) as progress:
            async for item in progress:
                if isinstance(item, Outcome):
                    loop.memory, record = item.memory, item.value
                else:
                    yield item
        loop.said += [record.text] if record.text else []
        if not record.tool_calls:
            final = loop.memory.with_memory(record) if record.text else loop.memory
            yield Outcome(without_images(final) if calls.has_run else final, _BREAK.join(loop.said))
            return
        async with aclosing(calls.run(loop.memory, record, toolbox)) as running:
            async for event in running:
                if isinstance(event, Outcome):
                    loop.memory = event.memory
                else:
                    yield event
    raise StepLimitError(
        f"The model was still calling tools after {max_steps} steps. Raise max_steps, pass "
        "must_reply=True, or go on from this error's .memory.",
        without_images(loop.memory),
    )


def _as_tool(instructions: str = "") -> None:
    """Work with your tools until you have a reply."""


use_tools = compound_step("use_tools", _use_tools, as_tool=_as_tool)


@dataclass
class _Loop:
    """The requests of one run of `use_tools`. `memory` never holds a call without its result."""

    run: Run
    memory: WorkingMemory
    model: Model
    calls: CallRunner
    instructions: str
    monologue: bool
    must_reply: bool
    json_calls: bool
    text_filter: MakeFilter | None
    said: list[str] = field(default_factory=list)

    async def ask_until_accepted(
        self,
        specs: tuple[ToolSpec, ...],
        forced: ToolSpec | None,
        closing: bool,
        shrink: Shrink | None,
    ) -> Progress[Memory]:
        """Call `ask`. Try again with a smaller memory if it overflows, or without tools' images."""
        mark = len(self.run.pieces)
        while True:
            try:
                async with aclosing(self.ask(specs, forced, closing)) as progress:
                    async for item in progress:
                        yield item
                return
            except ContextOverflowError:
                if shrink is None or self.run.shown > mark:
                    raise
                if (smaller := await shrink(self.memory)) is None:
                    raise
            except (ProviderError, UsageError):  # Nothing else tells that a model cannot see.
                if (smaller := without_images(self.memory)) is self.memory or self.run.shown > mark:
                    raise
            del self.run.pieces[mark:]
            self.memory = smaller

    def ask(
        self, specs: tuple[ToolSpec, ...], forced: ToolSpec | None, closing: bool
    ) -> Progress[Memory]:
        """Make one request. The value is the reply's record, and the memory gains its thoughts."""
        wrapper = JsonCallsModel(self.model, monologue=self.monologue, must_call=forced is not None)
        order = f"Call the tool {forced.name} now." if forced else ""

        async def accept(memory: WorkingMemory, reply: Reply) -> Outcome[Memory]:
            calls = list(reply.tool_calls)
            if closing and calls:
                raise Retry("No tools are left. Answer the user in words.")
            if forced and forced.name not in [call.name for call in calls]:
                raise Retry(order)
            may_be_silent = self.calls.has_run and not self.must_reply
            if not (reply.text or calls or self.said or may_be_silent):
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


class _Paragraph:
    """Puts `opening` before a reply's text, and drops leading space. A blank reply gives none."""

    def __init__(self, opening: str) -> None:
        self._opening: str | None = opening

    def feed(self, text: str) -> str:
        if self._opening is not None and (text := text.lstrip()):
            text, self._opening = self._opening + text, None
        return text

    def flush(self) -> str:
        return ""

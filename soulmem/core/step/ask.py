"""Sends a working memory to a model and reads the reply, for streamed and awaited steps alike."""

import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import anyio

from soulmem.core.errors import InvalidOutputError, ModelTimeoutError, Retry, TruncatedError
from soulmem.core.filters import Chain, Clean, SplitReasoning, TextFilter, Unfence
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Model, Options, Reply, Request, ToolSpec, Usage, has_native_tools
from soulmem.core.observe import (
    Observer,
    StepTrace,
    call_wrappers,
    current_observers,
    report,
    turn_call_wrappers,
)
from soulmem.core.origin import CORRECTION, Origin
from soulmem.core.step.prompt import build_messages
from soulmem.core.support.pins import repin
from soulmem.core.working_memory import WorkingMemory, pins_of, with_pins

V = TypeVar("V")

MAX_REPLY = 1_000_000  # Characters, which is more than any model writes on purpose.
MAX_CALLS = 256


@dataclass(slots=True)
class Run:
    """The state of one call of a step.

    `arguments` are what a recording matches a standard step on, and None for a user's step. A
    stream keeps the text that has arrived in `pieces`, and how many its reader got in `shown`.
    """

    name: str
    options: Options
    streaming: bool
    observers: tuple[Observer, ...] = field(default_factory=current_observers)
    arguments: Mapping[str, Any] | None = None
    pieces: list[str] = field(default_factory=list)
    shown: int = 0


@dataclass(frozen=True, slots=True)
class Outcome(Generic[V]):
    """A step's result, which is the last item that a running step yields."""

    memory: WorkingMemory
    value: V


@dataclass(frozen=True, slots=True)
class ToolProgress:
    """The base of `ToolStarted` and `ToolEnded`, which a step that runs tools yields."""

    id: str
    name: str
    arguments: Mapping[str, Any]


Progress = AsyncGenerator[str | ToolProgress | Outcome[V], None]


async def outcome_of(progress: Progress[V]) -> Outcome[V]:
    """Run a step to its end and return its outcome, discarding the streamed text."""
    async with aclosing(progress):
        (outcome,) = [item async for item in progress if isinstance(item, Outcome)]
    return outcome


async def ask(
    run: Run,
    model: Model,
    memory: WorkingMemory,
    accept: Callable[[WorkingMemory, Reply], Awaitable[Outcome[V]]],
    *,
    command: Memory | None = None,
    schema: Any = None,
    tools: tuple[ToolSpec, ...] = (),
    text_filter: Callable[[WorkingMemory], TextFilter] | None = None,
) -> Progress[V]:
    """Yield the reply's text, then the outcome from `accept`. If that raises `Retry`, ask again."""
    if memory.blocks:
        memory = with_pins(memory, repin(pins_of(memory), memory.memories, memory.blocks))
    messages = build_messages(memory, native_tools=has_native_tools(model))
    messages += (command,) if command else ()

    def request_with(messages: tuple[Memory, ...]) -> Request:
        origin = Origin(run.arguments, memory, command, messages, tools)
        return Request(messages, schema, tools, run.options, run.name, origin)

    request = request_with(messages)
    started, first_piece, spent = time.perf_counter(), len(run.pieces), Usage()
    reply: Reply | None = None

    def report_trace(value: object = None, error: BaseException | None = None) -> None:
        if run.observers:
            seconds = time.perf_counter() - started
            trace = StepTrace(run.name, command, request, reply, value, spent, seconds, error)
            report(run.observers, trace)

    try:
        for attempt in range(run.options.retries + 1):
            reply, reader = (
                None,
                _ReplyReader(request, [text_filter(memory)] if text_filter else []),
            )
            try:
                async with aclosing(receive(model, request, run.streaming)) as received:
                    async for item in received:
                        if isinstance(item, Reply):
                            check_size(_size(item), len(item.tool_calls))
                            reply = item
                        elif text := reader.feed(item):
                            yield text
            except InvalidOutputError as invalid:  # The adapter could not read the model's JSON.
                reply, reason = invalid.reply or Reply(), str(invalid)
                spent += _at_least_one_call(reply.usage)
            else:
                if reply is None:
                    raise TruncatedError("The stream ended before the reply was whole. Try again.")
                spent += _at_least_one_call(reply.usage)
                rest, reply = reader.finish(reply)
                if rest:
                    yield rest
                try:
                    outcome = await accept(memory.with_usage(memory.usage + spent), reply)
                    break
                except Retry as retry:
                    reason = str(retry)
            if (shown := run.shown > first_piece) or attempt == run.options.retries:
                why = "part of it was already streamed" if shown else "no retry is left"
                message = f'Step "{run.name}" got a reply that it cannot use, and {why}: {reason}'
                raise InvalidOutputError(message, reply)
            del run.pieces[first_piece:]
            request = request_with(request.messages + _correction(reply, reason))
    except BaseException as error:
        report_trace(error=error)
        raise
    report_trace(outcome.value)
    yield outcome


class _ReplyReader:
    """Separates a reply's answer from its reasoning and code fence, and detects a cut reply."""

    def __init__(self, request: Request, filters: list[TextFilter]) -> None:
        self._typed = request.schema is not None
        self._thinking = SplitReasoning()
        self._chain = Chain(Clean(), self._thinking, *([Unfence()] if self._typed else filters))
        self._received = 0
        self._answer: list[str] = []

    def feed(self, text: str) -> str:
        self._received += len(text)
        check_size(max(self._received, len(self._answer)))
        text = self._chain.feed(text)
        self._answer.append(text)
        return text

    def finish(self, reply: Reply) -> tuple[str, Reply]:
        """Return the text that has not been yielded yet, and the cleaned reply."""
        rest = self._chain.feed(reply.text[self._received :]) + self._chain.flush()
        text = "".join(self._answer) + rest
        unusable = self._typed or reply.tool_calls or not text.strip()
        if (reply.incomplete and unusable) or (self._thinking.unclosed and not reply.tool_calls):
            what = "tool call" if reply.tool_calls else "object" if self._typed else "answer"
            raise TruncatedError(
                f"The reply was cut before its {what} was whole. Raise max_tokens, or ask for less."
            )
        reasoning = "\n".join(filter(None, [reply.reasoning, self._thinking.reasoning])) or None
        if text != reply.text or reasoning != reply.reasoning:
            reply = replace(reply, text=text, reasoning=reasoning)
        return rest, reply


def check_size(characters: int, calls: int = 0) -> None:
    """Raise `TruncatedError` if a reply has grown so large that its model must be stuck."""
    if characters > MAX_REPLY or calls > MAX_CALLS:
        limit = f"{MAX_CALLS} tool calls" if calls > MAX_CALLS else f"{MAX_REPLY:,} characters"
        raise TruncatedError(f"The reply was cut off at {limit}. Set max_tokens, or try again.")


def _size(reply: Reply) -> int:
    calls = sum(len(str(call.to_dict())) for call in reply.tool_calls)
    return len(reply.text) + len(reply.reasoning or "") + calls


def receive(model: Model, request: Request, streaming: bool) -> AsyncGenerator[str | Reply, None]:
    """Make one model call, within its timeout and the wrappers that measure it."""
    streams = streaming and hasattr(model, "stream")
    items = model.stream(request) if streams else Model.stream(model, request)
    if (timeout := request.options.timeout) is not None:
        items = _with_timeout(timeout, items)
    for wrap in (*call_wrappers, *turn_call_wrappers.get()):
        items = wrap(model, request, items)
    return items


async def _with_timeout(seconds: float, items: AsyncGenerator[V, None]) -> AsyncGenerator[V, None]:
    deadline = anyio.current_time() + seconds
    async with aclosing(items):
        while True:
            # A scope for each read, because a cancel scope must not stay open across a yield.
            with anyio.CancelScope(deadline=deadline) as scope:
                try:
                    item = await anext(items)
                except StopAsyncIteration:
                    return
            if scope.cancelled_caught:
                raise ModelTimeoutError(
                    f"The model did not finish within {seconds:g} s. Raise the timeout option."
                )
            yield item


def _at_least_one_call(usage: Usage) -> Usage:
    return usage if usage.calls else replace(usage, calls=1)


def _correction(reply: Reply, reason: str) -> tuple[Memory, Memory]:
    again = f"That reply cannot be used: {reason}\nReply again, with that corrected."
    refused = Memory(Role.ASSISTANT, reply.text or "(nothing)", step=CORRECTION)
    return refused, Memory(Role.USER, again, step=CORRECTION)

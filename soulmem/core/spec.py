"""`StepSpec`: what a step asks of the model, and what it makes of the reply."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, overload

from pydantic import ValidationError

from soulmem.core.ask import Outcome, Progress, Run, ask
from soulmem.core.errors import Retry, UsageError
from soulmem.core.filters import TextFilter
from soulmem.core.frozen import set_fields
from soulmem.core.memory import Memory, MemoryLike, Role, to_memory
from soulmem.core.model import Reply, choose_model
from soulmem.core.schema import explain, schema_of
from soulmem.core.working_memory import WorkingMemory

S = TypeVar("S")
V = TypeVar("V")

Command = str | MemoryLike | Callable[[WorkingMemory], str | MemoryLike]
Remembered = MemoryLike | WorkingMemory | None
PostProcess = Callable[[WorkingMemory, S], tuple[Remembered, V] | Awaitable[tuple[Remembered, V]]]
MakeFilter = Callable[[WorkingMemory], TextFilter]


@dataclass(frozen=True, init=False)
class StepSpec(Generic[V]):
    """One request of a step.

    `command` is sent last and never stored. `schema` is any type that pydantic validates; with
    none, the reply is text, which `text_filter` may transform as it arrives. `post_process`
    returns what to remember and the step's value. Without it, the reply is both.
    """

    command: Command
    schema: Any
    post_process: PostProcess[Any, V] | None
    text_filter: MakeFilter | None

    @overload
    def __init__(
        self: StepSpec[str], command: Command, *, text_filter: MakeFilter | None = None
    ) -> None: ...
    @overload
    def __init__(
        self,
        command: Command,
        *,
        post_process: PostProcess[str, V],
        text_filter: MakeFilter | None = None,
    ) -> None: ...
    @overload
    def __init__(self, command: Command, *, schema: type[V]) -> None: ...
    @overload
    def __init__(
        self, command: Command, *, schema: type[S], post_process: PostProcess[S, V]
    ) -> None: ...
    @overload  # A Literal or a union is not a `type`, so nothing is inferred from it.
    def __init__(
        self, command: Command, *, schema: Any, post_process: PostProcess[Any, V] | None = None
    ) -> None: ...
    def __init__(
        self,
        command: Command,
        *,
        schema: Any = None,
        post_process: PostProcess[Any, Any] | None = None,
        text_filter: MakeFilter | None = None,
    ) -> None:
        if not isinstance(command, str) and not callable(command):
            command = to_memory(command)
        if text_filter is not None and not callable(text_filter):
            raise UsageError(
                "A filter reads one reply, so text_filter is a function that makes a new one. "
                f"Write text_filter=lambda memory: {type(text_filter).__name__}(...)."
            )
        if post_process is not None and not callable(post_process):
            raise UsageError("post_process is a function of the working memory and the reply.")
        if inspect.iscoroutinefunction(command):
            raise UsageError("A command is a plain function. Await what it needs before the step.")
        if schema is not None:
            schema_of(schema)
            if text_filter is not None:
                raise UsageError(
                    "A text_filter cannot change JSON. Use post_process with a schema."
                )
        set_fields(
            self, command=command, schema=schema, post_process=post_process, text_filter=text_filter
        )


def perform(spec: StepSpec[V], run: Run, memory: WorkingMemory) -> Progress[V]:
    """Carry out a spec on a working memory."""

    async def accept(memory: WorkingMemory, reply: Reply) -> Outcome[V]:
        if (reply.reasoning or reply.tool_calls) and not reply.text.strip():
            raise Retry("It holds no answer, only reasoning or a tool call. Write the answer.")
        value = _parse(spec.schema, reply.text)
        if spec.post_process is None:
            return Outcome(memory.with_memory(record_of(reply, run.name)), value)
        returned: object = spec.post_process(memory, value)
        if inspect.isawaitable(returned):
            returned = await returned
        return _outcome(memory, returned, reply, run.name)

    command = spec.command(memory) if callable(spec.command) else spec.command
    return ask(
        run,
        choose_model(run.options.model, memory.model),
        memory,
        accept,
        command=Memory(Role.SYSTEM, command) if isinstance(command, str) else to_memory(command),
        schema=spec.schema,
        text_filter=spec.text_filter,
    )


def record_of(reply: Reply, step: str) -> Memory:
    """A reply's text as the record that remembers it."""
    return Memory(
        Role.ASSISTANT,
        reply.text,
        reasoning=reply.reasoning,
        step=step,
        incomplete=reply.incomplete,
        provider_data=reply.provider_data,
    )


def _parse(schema: Any, text: str) -> Any:
    try:
        return text if schema is None else schema_of(schema).adapter.validate_json(text)
    except ValidationError as error:
        raise Retry(explain(error)) from error


def _outcome(memory: WorkingMemory, returned: object, reply: Reply, step: str) -> Outcome[Any]:
    def stamped(record: Memory) -> Memory:
        if record.step is not None:
            return record
        return record.replace(
            step=step,
            reasoning=record.reasoning or reply.reasoning,
            incomplete=record.incomplete or reply.incomplete,
        )

    match returned:
        case tuple((None, value)):
            return Outcome(memory, value)
        case tuple((Memory() | {"role": _} as record, value)):
            return Outcome(memory.with_memory(stamped(to_memory(record))), value)
        case tuple((WorkingMemory() as new, value)):
            known = {record.id for record in memory}
            new = new.map(lambda record: record if record.id in known else stamped(record))
            # A memory that the hook built from nothing has yet to learn the model and the usage.
            new = new.with_usage(max(new.usage, memory.usage, key=lambda usage: usage.calls))
            return Outcome(new.with_model(memory.model) if new.model is None else new, value)
    raise UsageError(
        f'The post_process of step "{step}" returned {returned!r:.80}. Return a tuple: what to '
        "remember (a Memory, a WorkingMemory or None), then the value."
    )

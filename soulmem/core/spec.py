"""`StepSpec`: what a step asks the model, and how it handles the reply."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, overload

from soulmem.core.errors import UsageError
from soulmem.core.filters import TextFilter
from soulmem.core.frozen import set_fields
from soulmem.core.memory import MemoryLike, to_memory
from soulmem.core.support.schema import schema_of
from soulmem.core.working_memory import WorkingMemory

S = TypeVar("S")
V = TypeVar("V")

Command = str | MemoryLike | Callable[[WorkingMemory], str | MemoryLike]
Remembered = MemoryLike | WorkingMemory | None
PostProcess = Callable[[WorkingMemory, S], tuple[Remembered, V] | Awaitable[tuple[Remembered, V]]]
MakeFilter = Callable[[WorkingMemory], TextFilter]


@dataclass(frozen=True, init=False)
class StepSpec(Generic[V]):
    """The definition of one request that a step makes.

    `command` is sent last and never stored. `schema` is any type that pydantic validates; with
    none, the reply is text, which `text_filter` may transform as it arrives. `post_process`
    returns what to remember and the step's value. By default both are the reply.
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

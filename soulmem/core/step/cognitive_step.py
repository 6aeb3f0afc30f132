"""`CognitiveStep`: a function from a working memory to a new one and a typed result."""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypedDict, TypeVar, Unpack, overload

from soulmem.core.errors import UsageError
from soulmem.core.memory import MemoryLike
from soulmem.core.model import Model, Options
from soulmem.core.observe import step_wrappers
from soulmem.core.origin import is_standard
from soulmem.core.spec import MakeFilter, PostProcess, StepSpec
from soulmem.core.step.ask import Progress, Run, outcome_of
from soulmem.core.step.parameters import step_signature
from soulmem.core.step.perform import perform
from soulmem.core.step.stream import Stream
from soulmem.core.working_memory import WorkingMemory

P = ParamSpec("P")
S = TypeVar("S")
V = TypeVar("V")

Prompt = str | MemoryLike | Callable[Concatenate[WorkingMemory, ...], str | MemoryLike]


class StepOptions(TypedDict, total=False):
    """The keywords of `with_options`."""

    model: Model | str | None
    temperature: float | None
    max_tokens: int | None
    timeout: float | None
    retries: int
    headers: Mapping[str, str]
    extra: Mapping[str, Any]


class CognitiveStep(Generic[P, V]):
    """Await it for `(memory, value)`, or `stream` it. Make one with `create_cognitive_step`."""

    def __init__(
        self,
        name: str,
        start: Callable[Concatenate[Run, WorkingMemory, P], Progress[V]],
        declared_by: Callable[..., object],
        *,
        skip: int,
    ) -> None:
        self.name = self.__name__ = name
        self.options = Options()
        self.__doc__ = declared_by.__doc__
        self.__signature__ = step_signature(name, declared_by, skip=skip)
        self.__wrapped__ = declared_by  # Describes the step to a model, when it is a tool.
        self._start = start

    async def __call__(
        self, /, memory: WorkingMemory, *args: P.args, **kwargs: P.kwargs
    ) -> tuple[WorkingMemory, V]:
        """Run the step. The memory that was passed in stays as it is."""
        _, progress = self._begin(memory, args, kwargs, streaming=False)
        outcome = await outcome_of(progress)
        return outcome.memory, outcome.value

    def stream(self, /, memory: WorkingMemory, *args: P.args, **kwargs: P.kwargs) -> Stream[V]:
        """Run the step, and read its reply as it arrives."""
        return Stream(*self._begin(memory, args, kwargs, streaming=True))

    def with_options(self, **options: Unpack[StepOptions]) -> Self:
        """Return a copy of the step with these options changed."""
        if unknown := sorted(options.keys() - StepOptions.__optional_keys__):
            known = ", ".join(StepOptions.__annotations__)
            raise UsageError(
                f"Unknown option {unknown[0]!r}. Use one of: {known}. "
                f"A provider's own field goes in extra={{{unknown[0]!r}: ...}}."
            )
        step = copy.copy(self)
        step.options = replace(self.options, **options)
        return step

    def _begin(
        self, memory: object, args: Any, kwargs: Any, *, streaming: bool
    ) -> tuple[Run, Progress[V]]:
        if not isinstance(memory, WorkingMemory):
            raise UsageError(
                f'Step "{self.name}" takes a WorkingMemory first, not {type(memory).__name__}. '
                "A step returns a pair, so write `memory, value = await step(memory, ...)`."
            )
        run = Run(self.name, self.options, streaming)
        if is_standard(self.__wrapped__):
            args = [_reusable(value) for value in args]
            kwargs = {name: _reusable(value) for name, value in kwargs.items()}
            names = self.__signature__.parameters
            run.arguments = dict(zip(names, (memory, *args), strict=False)) | kwargs
        progress = self._start(run, memory, *args, **kwargs)
        for wrap in step_wrappers:
            progress = wrap(self.name, progress)
        return run, progress

    def __repr__(self) -> str:
        return f"<CognitiveStep {self.name}>"


def _reusable(value: object) -> object:
    # Both the step and a recording read an argument, and an iterator can be read only once.
    return list(value) if isinstance(value, Iterator) else value


def compound_step(
    name: str,
    start: Callable[Concatenate[Run, WorkingMemory, P], Progress[V]],
    *,
    as_tool: Callable[..., object] | None = None,
) -> CognitiveStep[P, V]:
    """Make a step that sends its own requests. As a tool, it is described by `as_tool`."""
    step = CognitiveStep(name, start, start, skip=2)
    step.__wrapped__ = as_tool or start
    return step


@overload
def create_cognitive_step(
    define: Callable[P, StepSpec[V]], /, *, name: str | None = None
) -> CognitiveStep[P, V]: ...
@overload
def create_cognitive_step(
    *, command: Prompt, text_filter: MakeFilter | None = None, name: str | None = None
) -> CognitiveStep[..., str]: ...
@overload
def create_cognitive_step(
    *,
    command: Prompt,
    post_process: PostProcess[str, V],
    text_filter: MakeFilter | None = None,
    name: str | None = None,
) -> CognitiveStep[..., V]: ...
@overload
def create_cognitive_step(
    *, command: Prompt, schema: type[V], name: str | None = None
) -> CognitiveStep[..., V]: ...
@overload
def create_cognitive_step(
    *, command: Prompt, schema: type[S], post_process: PostProcess[S, V], name: str | None = None
) -> CognitiveStep[..., V]: ...
@overload
def create_cognitive_step(
    *,
    command: Prompt,
    schema: Any,
    post_process: PostProcess[Any, Any] | None = None,
    name: str | None = None,
) -> CognitiveStep[..., Any]: ...
def create_cognitive_step(
    define: Callable[..., StepSpec[Any]] | None = None,
    /,
    *,
    command: Prompt | None = None,
    schema: Any = None,
    post_process: PostProcess[Any, Any] | None = None,
    text_filter: MakeFilter | None = None,
    name: str | None = None,
) -> CognitiveStep[..., Any]:
    """Make a step, from a function that returns a `StepSpec`, or from the spec's own keywords.

    In the short form, a `command` that is a function gets the memory and the step's arguments.
    """
    parts = {"schema": schema, "post_process": post_process, "text_filter": text_filter}
    if define is None and command is not None:
        define = _short_form(command, parts)
    elif not callable(define) or command is not None or any(parts.values()):
        raise UsageError(
            "Use create_cognitive_step as a decorator on a function that returns a StepSpec, "
            'or with keywords alone: create_cognitive_step(command="...", schema=...).'
        )

    def start(run: Run, memory: WorkingMemory, /, *args: Any, **kwargs: Any) -> Progress[Any]:
        try:
            spec = define(*args, **kwargs)
        except TypeError as error:
            for option in sorted(kwargs.keys() & StepOptions.__optional_keys__):
                error.add_note(f"To set the option, write step.with_options({option}=...)(...).")
            raise
        if not isinstance(spec, StepSpec):
            raise UsageError(
                f'Step "{run.name}" returned {type(spec).__name__}. '
                "Define it with a plain `def` that returns StepSpec(command, ...)."
            )
        return perform(spec, run, memory)

    declared_by = command if callable(command) else define
    named = getattr(declared_by, "__name__", "step")
    name = name or (named if named.isidentifier() else "step")
    return CognitiveStep(name, start, declared_by, skip=1 if callable(command) else 0)


def _short_form(command: Any, parts: dict[str, Any]) -> Callable[..., StepSpec[Any]]:
    spec: StepSpec[Any] = StepSpec(command, **parts)  # Built now, so a bad schema fails early.
    if not callable(command):
        return lambda: spec
    return lambda *args, **kwargs: StepSpec(lambda m: command(m, *args, **kwargs), **parts)

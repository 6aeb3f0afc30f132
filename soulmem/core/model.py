"""The `Model` protocol: a frozen request in, a reply or a stream of text out."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol, TypeVar

from soulmem.core.content import ToolCall
from soulmem.core.errors import UsageError
from soulmem.core.frozen import EMPTY, freeze_mapping, set_fields
from soulmem.core.memory import Memory
from soulmem.core.support.schema import schema_of


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens and model calls spent."""

    input_tokens: int = 0
    output_tokens: int = 0
    calls: int = 0

    def __add__(self, other: Usage) -> Usage:
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.calls + other.calls,
        )

    def __sub__(self, other: Usage) -> Usage:
        return self + Usage(-other.input_tokens, -other.output_tokens, -other.calls)


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """How a step calls its model. `timeout` is in seconds a call; `extra` adds request fields."""

    model: Model | str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    timeout: float | None = None
    retries: int = 2
    headers: Mapping[str, str] = field(default=EMPTY, repr=False)
    extra: Mapping[str, Any] = field(default=EMPTY, repr=False)

    def __post_init__(self) -> None:
        check_model(self.model)
        for name, kind, least in _NUMBERS:
            value = getattr(self, name)
            unset = value is None and name != "retries"
            if not unset and not (isinstance(value, kind) and value >= least):
                whole = "a whole number" if kind is int else "a number"
                raise UsageError(f"{name} must be {whole}, {least} or more, not {value!r}.")
        headers = freeze_mapping(self.headers, "headers")
        set_fields(self, headers=headers, extra=freeze_mapping(self.extra, "extra"))


_NUMBERS: tuple[tuple[str, Any, int], ...] = (
    ("temperature", int | float, 0),
    ("timeout", int | float, 0),
    ("max_tokens", int, 1),
    ("retries", int, 0),
)


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A tool as a model sees it. `parameters` is the JSON Schema of its arguments."""

    name: str
    description: str
    parameters: Mapping[str, Any]

    def __post_init__(self) -> None:
        set_fields(self, parameters=freeze_mapping(self.parameters, "parameters"))


@dataclass(frozen=True, slots=True)
class Request:
    """All that a model is asked. `messages` includes the compiled blocks and the command."""

    messages: tuple[Memory, ...]
    schema: Any = None
    tools: tuple[ToolSpec, ...] = ()
    options: Options = field(default_factory=Options)
    step: str = ""

    @property
    def json_schema(self) -> Mapping[str, Any] | None:
        """The JSON Schema that the reply's text must follow, or None for free text."""
        return None if self.schema is None else schema_of(self.schema).json_schema


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's whole answer. Under a schema, `text` is JSON of exactly that schema.

    `incomplete` says that the token limit cut it. `usage` counts as one call unless it says more.
    `provider_data` holds fields that the provider wants back in the next request.
    """

    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    reasoning: str | None = None
    usage: Usage = field(default_factory=Usage)
    incomplete: bool = False
    provider_data: Mapping[str, Any] = EMPTY

    def __post_init__(self) -> None:
        data = freeze_mapping(self.provider_data, "provider_data")
        set_fields(self, tool_calls=tuple(self.tool_calls), provider_data=data)


class Model(Protocol):
    """What a step needs of a model. Subclass it and write `complete`; `stream` is optional.

    A model that cannot call tools itself sets `native_tools = False`, and is asked for JSON.
    """

    async def complete(self, request: Request) -> Reply:
        """Answer a request, or raise a `ModelError`."""

    async def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        """Yield the text in pieces, then the whole `Reply`. Ending without one is a cut stream."""
        reply = await self.complete(request)
        if not isinstance(reply, Reply):
            raise UsageError(
                f"{type(self).__name__}.complete returned {reply!r:.80}. Return Reply(text)."
            )
        yield reply


M = TypeVar("M", bound=Model | str)

_override: ContextVar[Model | str | None] = ContextVar("soulmem_model", default=None)


@contextmanager
def override_model(model: M) -> Iterator[M]:
    """Make every step inside the block use this model, whatever it was given."""
    check_model(model)
    token = _override.set(model)
    try:
        yield model
    finally:
        _override.reset(token)


def check_model(model: object) -> None:
    """Refuse what is neither a model, a model's name nor None."""
    if isinstance(model, type):
        raise UsageError(f"{model.__name__} is a class. Pass an instance: {model.__name__}(...).")
    if model is not None and not isinstance(model, str) and not hasattr(model, "complete"):
        raise UsageError(
            f'A {type(model).__name__} is not a model. Pass a name such as "openai/gpt-4o-mini", '
            "an OpenAIModel(name, client=...), or an object with `async complete(request)`."
        )


def choose_model(*candidates: Model | str | None) -> Model:
    """The override, or else the first candidate that is set."""
    for model in (_override.get(), *candidates):
        if model is not None:
            return _named(model) if isinstance(model, str) else model
    raise UsageError(
        'No model is set. Pass WorkingMemory(..., model="local") or another name such as '
        '"openai/gpt-4o-mini", use step.with_options(model=...), '
        "or in a test use override_model(FakeModel([...]))."
    )


def has_native_tools(model: Model) -> bool:
    """Whether a model takes `Request.tools` and tool records as they are."""
    return bool(getattr(model, "native_tools", True))


@cache
def _named(name: str) -> Model:
    from soulmem.models import model_from_name

    return model_from_name(name)

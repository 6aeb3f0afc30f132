"""The `Model` protocol, with the requests that it takes and the replies that it gives."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from operator import add, attrgetter, sub
from typing import Any, Protocol, TypeVar

from soulmem.core.content import ToolCall
from soulmem.core.errors import UsageError
from soulmem.core.frozen import EMPTY, freeze_mapping, set_fields, unpickle_with_defaults
from soulmem.core.memory import Memory
from soulmem.core.origin import Origin
from soulmem.core.support.checks import check_count, check_number
from soulmem.core.support.schema import schema_of


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens and model calls spent.

    `cached_tokens` were read from the provider's cache, and `cache_write_tokens` were written to
    it. Both are parts of `input_tokens`. `==` ignores them, because the same call may or may not
    find the cache warm.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    calls: int = 0
    cached_tokens: int = field(default=0, compare=False)
    cache_write_tokens: int = field(default=0, compare=False)

    __setstate__ = unpickle_with_defaults

    def __add__(self, other: Usage) -> Usage:
        return Usage(*map(add, _counts(self), _counts(other)))

    def __sub__(self, other: Usage) -> Usage:
        return Usage(*map(sub, _counts(self), _counts(other)))


_counts = attrgetter(*(count.name for count in fields(Usage)))


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    """A step's settings. `timeout` is in seconds for each call; `extra` adds request fields."""

    model: Model | str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
    timeout: float | None = None
    retries: int = 2
    headers: Mapping[str, str] = field(default=EMPTY, repr=False)
    extra: Mapping[str, Any] = field(default=EMPTY, repr=False)

    def __post_init__(self) -> None:
        check_model(self.model)
        check_number("temperature", self.temperature, optional=True)
        check_number("timeout", self.timeout, optional=True)
        check_count("max_tokens", self.max_tokens, optional=True)
        check_count("retries", self.retries, least=0)
        headers = freeze_mapping(self.headers, "headers")
        set_fields(self, headers=headers, extra=freeze_mapping(self.extra, "extra"))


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
    """Everything that a model is asked. `messages` includes the compiled blocks and the command.

    `origin` is for `RecordedModel`, and a model of your own can ignore it.
    """

    messages: tuple[Memory, ...]
    schema: Any = None
    tools: tuple[ToolSpec, ...] = ()
    options: Options = field(default_factory=Options)
    step: str = ""
    origin: Origin | None = field(default=None, compare=False, repr=False)

    __setstate__ = unpickle_with_defaults

    @property
    def json_schema(self) -> Mapping[str, Any] | None:
        """The JSON Schema that the reply's text must follow, or None for free text."""
        return None if self.schema is None else schema_of(self.schema).json_schema


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's complete answer. If the request had a schema, `text` is JSON that fits it.

    `incomplete` is true if the token limit cut it off. `usage` counts as at least one call.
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
    """The interface that steps call. Subclass it and write `complete`; `stream` is optional.

    A model that cannot call tools itself sets `native_tools = False`, and is asked for JSON. A
    model that knows how many tokens its context holds sets `context_window`. One that must ask its
    server for either does so in `async def prepare(self)`, which may be called many times.
    """

    async def complete(self, request: Request) -> Reply:
        """Answer a request, or raise a `ModelError`."""

    async def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        """Yield the text in pieces, then the `Reply`. Without that, the reply counts as cut."""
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
    """Raise `UsageError` unless the value is a model, a model's name or None."""
    if isinstance(model, type):
        raise UsageError(f"{model.__name__} is a class. Pass an instance: {model.__name__}(...).")
    if model is not None and not isinstance(model, str) and not hasattr(model, "complete"):
        raise UsageError(
            f'A {type(model).__name__} is not a model. Pass a name such as "openai/gpt-6-luna", '
            "an OpenAIModel(name, client=...), or an object with `async complete(request)`."
        )


def choose_model(*candidates: Model | str | None) -> Model:
    """Return the model of `override_model`, or else the first candidate that is not None."""
    for model in (_override.get(), *candidates):
        if isinstance(model, str):
            from soulmem.models.names import shared_model  # It imports this module.

            return shared_model(model)
        if model is not None:
            return model
    raise UsageError(
        'No model is set. Pass WorkingMemory(..., model="local") or another name such as '
        '"openai/gpt-6-luna", use step.with_options(model=...), '
        "or in a test use override_model(FakeModel([...]))."
    )


def has_native_tools(model: Model) -> bool:
    """Return True if the model accepts `Request.tools` and tool records as they are."""
    return bool(getattr(model, "native_tools", True))


async def prepared(model: Model) -> Model:
    """Let a model ask its server what it supports, and return the model."""
    if prepare := getattr(model, "prepare", None):
        await prepare()
    return model

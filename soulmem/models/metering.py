"""Measures what a request spends, and finds the model that answered it behind any wrappers."""

import time
from collections.abc import AsyncGenerator, Callable
from contextvars import ContextVar
from dataclasses import replace
from typing import Protocol

from soulmem.core.errors import InvalidOutputError
from soulmem.core.frozen import clean_text
from soulmem.core.model import Model, Reply, Request, Usage

Items = AsyncGenerator[str | Reply, None]

_MAX_NAME = 200


class Response(Protocol):
    """A provider's response, as far as it has been read."""

    usage: Usage
    answered: bool


class Call:
    """One model's work on one request. It can be read at any time, also after a failure.

    A call that is `counted_apart` is no part of what an enclosing call has `paid`. That is so for
    a step that a model runs in order to answer.
    """

    def __init__(self, model: Model, *, counted_apart: bool = False) -> None:
        self.model, self.counted_apart = model, counted_apart
        self.inner: list[Call] = []
        """The calls that this model made to other models."""
        self.responses: list[Response] = []
        """One for each time that the request was sent to a provider."""
        self.reported: Usage | None = None
        """The usage in the model's reply. It is None until the model begins to answer."""
        self.rewritten: Request | None = None
        self.started = time.perf_counter()
        self.ended: float | None = None

    @property
    def seconds(self) -> float:
        """How long the call took, or has taken so far."""
        return (self.ended or time.perf_counter()) - self.started

    @property
    def usage(self) -> Usage:
        """What was spent. An answer that ended before its token counts came is a call of 0."""
        spent = [r.usage for r in self.responses if r.answered or r.usage != Usage()]
        if not spent and self.reported is not None:
            spent = [self.reported]
        return sum((replace(usage, calls=usage.calls or 1) for usage in spent), Usage())

    def paid(self) -> list["Call"]:
        """Return the innermost calls that spent something, so that a wrapper is not counted too."""
        if not any(map(Call.has_spent, self.inner)):
            return [self] if self.usage.calls > 0 else []
        return [paid for call in self.inner if not call.counted_apart for paid in call.paid()]

    def has_spent(self) -> bool:
        """Return True if this call or one inside it was answered."""
        return self.usage.calls > 0 or any(map(Call.has_spent, self.inner))

    def as_sent(self, request: Request) -> Request:
        """Return the call's request as it left the step, after any `note_rewrite`."""
        same = [call for call in self.inner if call.model is self.model]  # Measured twice.
        return same[0].as_sent(request) if same else self.rewritten or request

    def last_asked(self) -> Model:
        """Return the innermost model that was asked last. If any answered, it is that one."""
        return self.inner[-1].last_asked() if self.inner else self.model


_current: ContextVar[Call | None] = ContextVar("soulmem_call", default=None)


async def measure(call: Call, items: Items, on_end: Callable[[], object] | None = None) -> Items:
    """Pass a model's items on, and keep `call` up to date. `on_end` runs however they end."""
    if (outer := _current.get()) is not None:
        outer.inner.append(call)
    try:
        while True:
            # Set for each read, because a generator shares its context with whoever reads it.
            token = _current.set(call)
            try:
                item = await anext(items)
            except StopAsyncIteration:
                return
            finally:
                _current.reset(token)
            if isinstance(item, Reply):
                call.reported = item.usage
            elif call.reported is None:
                call.reported = Usage()
            yield item
    except InvalidOutputError as invalid:
        call.reported = invalid.reply.usage if invalid.reply else Usage()
        raise
    finally:
        call.ended = time.perf_counter()
        if on_end is not None:
            on_end()
        await items.aclose()


def metered(model: Model, items: Items) -> Items:
    """Mark items as this model's, if the request is being measured under another model's name."""
    outer = _current.get()
    return items if outer is None or outer.model is model else measure(Call(model), items)


def note_response(response: Response) -> None:
    """Count a provider's response, even if it turns out to be cut, refused or unreadable."""
    if (call := _current.get()) is not None:
        call.responses.append(response)


def note_rewrite(wrapper: Model, request: Request) -> None:
    """Record what a wrapper passes on, if the step itself put it around the user's model."""
    if (call := _current.get()) is not None and call.model is wrapper:
        call.rewritten = request


def identify(model: Model) -> tuple[str, str]:
    """Return a model's `provider`, or "" if it has none, and its `name`, or else its class's."""
    provider, name = (getattr(model, field, None) for field in ("provider", "name"))
    provider = provider if isinstance(provider, str) else ""
    name = name if isinstance(name, str) and name else type(model).__name__
    return clean_text(provider[:_MAX_NAME]), clean_text(name[:_MAX_NAME])

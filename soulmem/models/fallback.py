"""`FallbackModel`: tries the next model when one is down, rate limited or has a bad key."""

import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import replace

import anyio

from soulmem.core.errors import (
    AuthError,
    ModelError,
    ModelTimeoutError,
    ProviderError,
    RateLimitError,
    TruncatedError,
    UsageError,
)
from soulmem.core.filters import SplitReasoning
from soulmem.core.model import Model, Reply, Request, check_model, has_native_tools, prepared
from soulmem.core.step.prompt import call_as_text
from soulmem.models.metering import metered
from soulmem.models.names import shared_model, split_name
from soulmem.models.server_model import ServerModel
from soulmem.models.tool_text.json_calls import JsonCallsModel
from soulmem.models.transport.retries import Items, whole

_OUTAGES = (ProviderError, RateLimitError, AuthError, TruncatedError)


class FallbackModel(Model):
    """Asks each model in turn until one answers. Every call starts again with the first.

    It never moves on after a refusal or an overflow, or once part of a reply has been yielded.
    """

    def __init__(self, *models: Model | str) -> None:
        if not models or None in models:
            raise UsageError(
                "FallbackModel takes models or their names, "
                'as in FallbackModel("openai/gpt-6-luna", "ollama/qwen3").'
            )
        for model in models:
            check_model(model)
            if isinstance(model, str):
                split_name(model)
        self._models = models

    def __repr__(self) -> str:
        return f"FallbackModel({', '.join(map(repr, self._models))})"

    @property
    def context_window(self) -> int | None:
        """The smallest context that any of the models is known to have."""
        windows = (getattr(_resolved(model), "context_window", None) for model in self._models)
        return min(filter(None, windows), default=None)

    @property
    def calls_as_text(self) -> bool:
        """Whether the first model's tool calls travel as text."""
        return getattr(_resolved(self._models[0]), "calls_as_text", False)

    async def prepare(self) -> None:
        """Let the first model ask its server what it supports. The others ask when used."""
        with suppress(ModelError):
            await prepared(_resolved(self._models[0]))

    async def complete(self, request: Request) -> Reply:
        """Answer a request, or raise the last model's `ModelError`."""
        return await whole(self._first_answer(request, stream=False))

    def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        """Yield the text in pieces, then the whole `Reply`."""
        return self._first_answer(request, stream=True)

    async def _first_answer(self, request: Request, stream: bool) -> Items:
        earlier: list[ModelError] = []
        for left, model in zip(range(len(self._models), 0, -1), self._models, strict=True):
            timeout = request.options.timeout if left > 1 else None
            async with aclosing(_ask(model, request, stream, retry=left == 1)) as items:
                try:
                    # A model that hangs must leave the others their share of the time.
                    start = await _until_speech(items, timeout and timeout / len(self._models))
                except _OUTAGES as error:
                    if left == 1:
                        for each in earlier:
                            error.add_note(f"Before that: {each}")
                        raise
                    logging.getLogger("soulmem").warning("%s The next model is tried.", error)
                    earlier.append(error)
                    continue
                for item in start:
                    yield item
                async for item in items:
                    yield item
                return


def _resolved(model: Model | str) -> Model:
    return shared_model(model) if isinstance(model, str) else model


async def _ask(given: Model | str, request: Request, stream: bool, *, retry: bool) -> Items:
    """Ask one model, in the form that it takes. One given by name waits only if `retry` is set."""
    model = _resolved(given)
    if isinstance(given, str) and isinstance(model, ServerModel) and model.native_tools:
        items = await model._answer(request, stream, retry=retry)
    else:
        if not has_native_tools(model):
            request = replace(request, messages=tuple(map(call_as_text, request.messages)))
            model = JsonCallsModel(model) if request.tools else model
        streams = stream and hasattr(model, "stream")
        items = metered(model, model.stream(request) if streams else Model.stream(model, request))
    async with aclosing(items):
        async for item in items:
            yield item


async def _until_speech(items: Items, seconds: float | None) -> list[str | Reply]:
    """Read up to the first item that a user would see. White space and thought are not seen."""
    start: list[str | Reply] = []
    thinking = SplitReasoning()
    with anyio.move_on_after(seconds):
        async for item in items:
            start.append(item)
            if isinstance(item, Reply) or thinking.feed(item).strip():
                return start
        raise TruncatedError("The stream ended before the reply was whole. Try again.")
    raise ModelTimeoutError(f"The model did not begin to answer within {seconds:g} s.")

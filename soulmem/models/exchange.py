"""`HttpExchange`: one call of a `ServerModel`, from writing its body to reading its reply."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

from soulmem.core.errors import ContextOverflowError, ModelError
from soulmem.core.model import Request
from soulmem.models.tool_text.written_calls import WrittenCalls, with_calls_written
from soulmem.models.transport.failures import Failure
from soulmem.models.transport.layout import with_stable_start
from soulmem.models.transport.profile import Profile
from soulmem.models.transport.replies import ReplyBuilder
from soulmem.models.transport.response import ReplyFilter, read_response
from soulmem.models.transport.retries import Items
from soulmem.models.transport.thinking import OpenedThinking
from soulmem.models.transport.typed_text import CheckTyped, Unwrap
from soulmem.models.transport.wire_request import WireRequest

_BYTES_PER_TOKEN = 3  # Fewer than is usual, so that an estimate errs towards an overflow.


class HttpExchange:
    """Writes a request for what is known of the server, and again whenever more is learned."""

    def __init__(
        self,
        model: str,
        profile: Profile,
        request: Request,
        stream: bool,
        choose_format: Callable[[Request], type[WireRequest]],
        post: Callable[[str, bytes], Awaitable[Any]],
        explain: Callable[[Failure], ModelError],
    ) -> None:
        self._model, self._profile, self._stream = model, profile, stream
        self._request = with_stable_start(request)
        self._choose_format, self._post, self._explain = choose_format, post, explain
        self._own_quirks: set[str] = set()
        self._write()

    def attempt(self) -> Items:
        wire = self._wire
        if self._profile.is_ollama and not wire.stops_ollama_dropping:
            self._check_size()
        builder, send = wire.reply_builder(), partial(self._post, wire.path, self._body)
        return read_response(send, builder, stream=self._stream, filters=self._filters(builder))

    def adapt(self, failure: Failure) -> bool:
        rejected = self._body
        self._own_quirks |= self._wire.learn(failure)
        self._write()
        return self._body != rejected

    def explain(self, failure: Failure) -> ModelError:
        return self._explain(failure)

    def _write(self) -> None:
        request, kind = self._request, self._choose_format(self._request)
        as_text = self._profile.calls_as_text or (kind.calls_need_tools and not request.tools)
        self._shows_markup = as_text and any(record.tool_calls for record in request.messages)
        if self._shows_markup:
            request = replace(request, messages=with_calls_written(request.messages))
        self._wire = kind(self._model, self._profile, request, self._stream, self._own_quirks)
        self._body = self._wire.body()

    def _filters(self, builder: ReplyBuilder) -> list[ReplyFilter]:
        profile, schema = self._profile, self._wire.schema
        filters: list[ReplyFilter] = []
        if profile.starts_thinking:
            filters.append(OpenedThinking(lambda: builder.reasoning))
        if schema:
            filters.append(
                CheckTyped(schema, builder, lambda: profile.quirks.add("ignores_schemas"))
            )
            filters += [Unwrap(schema)] if schema.wrapped else []
        elif self._request.tools or self._shows_markup:
            filters.append(WrittenCalls(self._request, profile.note_written_call))
        return filters

    def _check_size(self) -> None:
        """Ollama's compatible routes drop what does not fit and say nothing, so refuse it here."""
        size = sum(len(record.text.encode()) for record in self._request.messages)
        size += len(repr(self._request.tools))
        if (window := self._profile.context_window) and size // _BYTES_PER_TOKEN > window:
            message = f"Ollama would drop part of this request, as its context is {window} tokens."
            raise Failure(message, ContextOverflowError)

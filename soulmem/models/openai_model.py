"""`OpenAIModel`: OpenAI, and every server that speaks its chat completions."""

from __future__ import annotations

import inspect
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Any, get_args

import anyio

from soulmem.core.errors import TruncatedError, UsageError
from soulmem.core.model import Model, Reply, Request
from soulmem.models.clients import client_for
from soulmem.models.dialect import Dialect, Roles, Structured
from soulmem.models.endpoint import Endpoint
from soulmem.models.events import EventReader
from soulmem.models.failures import Failure, reported, secret_headers, unreachable
from soulmem.models.guard import check_allowed
from soulmem.models.replies import ReplyBuilder
from soulmem.models.schemas import WireSchema, wire_schema
from soulmem.models.typed_text import Unwrap, check_whole

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_LINGER_SECONDS = 0.25


class OpenAIModel(Model):
    """A model on OpenAI, Azure, Ollama, vLLM, llama.cpp, OpenRouter or any server like them.

    `roles` and `structured` say which order of messages and which kind of JSON output the server
    takes; "auto" finds out. `native_tools=False` asks for tool calls as JSON instead.
    `max_retries` bounds the retries of failures that can heal: 2, or the `client`'s own setting.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        client: AsyncOpenAI | None = None,
        roles: Roles = "auto",
        structured: Structured = "auto",
        native_tools: bool = True,
        max_retries: int | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise UsageError('OpenAIModel takes the name of a model first, such as "gpt-4o-mini".')
        for option, value, kind in (
            ("roles", roles, Roles),
            ("structured", structured, Structured),
        ):
            if value not in get_args(kind):
                raise UsageError(f"{option} must be one of {get_args(kind)}, not {value!r}.")
        if max_retries is not None and not (isinstance(max_retries, int) and max_retries >= 0):
            raise UsageError(f"max_retries must be a whole number, 0 or more, not {max_retries!r}.")
        if client is not None and not inspect.iscoroutinefunction(getattr(client, "post", None)):
            raise UsageError("client must be an openai.AsyncOpenAI or AsyncAzureOpenAI.")
        if client is not None and (base_url or api_key):
            raise UsageError("Pass either client= or base_url= and api_key=. A client has its own.")
        self.name = name
        self.native_tools = native_tools
        self._client = client
        self._max_retries = max_retries
        self._endpoint = Endpoint.at(client.base_url if client else base_url, api_key)
        self._is_azure = hasattr(client, "_azure_deployment")
        self._dialect = Dialect(self._endpoint.is_openai or self._is_azure, roles, structured)

    def __repr__(self) -> str:
        return f"OpenAIModel({self.name!r}, base_url={self._endpoint.public_url!r})"

    async def complete(self, request: Request) -> Reply:
        """Answer a request, or raise a `ModelError`."""
        *_, reply = [item async for item in self._answer(request, stream=False)]
        assert isinstance(reply, Reply)
        return reply

    def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        """Yield the text in pieces, then the whole `Reply`."""
        return self._answer(request, stream=True)

    async def _answer(self, request: Request, stream: bool) -> AsyncGenerator[str | Reply, None]:
        """Send the request until it succeeds, fails for good, or has shown some of its text."""
        check_allowed(self)
        client = self._client or await client_for(self, self._endpoint.connect)
        schema = None if request.schema is None else wire_schema(request.schema)
        limit = client.max_retries if self._max_retries is None else self._max_retries
        body, retries, shown = self._dialect.body(self.name, request, schema, stream), 0, False
        while True:
            try:
                response = await self._send(client, request, body)
                async with aclosing(self._read(response, schema)) as items:
                    async for item in items:
                        shown = stream
                        yield item
                return
            except Failure as caught:
                failure = caught
            if shown:
                break
            self._dialect.adapt(failure, schema, body)
            rejected, body = body, self._dialect.body(self.name, request, schema, stream)
            if body == rejected:
                if retries == limit or (wait := failure.wait(retries)) is None:
                    break
                retries += 1
                await anyio.sleep(wait)
        # Raised out here, so that no SDK error, with a key in its text, rides along as context.
        raise failure.error(self, self._secrets(client, request))

    async def _send(self, client: AsyncOpenAI, request: Request, body: bytes) -> Any:
        import httpx2
        import openai

        path = "/chat/completions"
        if self._is_azure and "/deployments" not in client.base_url.path:
            from urllib.parse import quote

            path = f"/deployments/{quote(self.name, safe='')}{path}"
        options: Any = {"max_retries": 0, "security": {"bearer_auth": True}}
        if request.options.headers:
            options["headers"] = dict(request.options.headers)
        if request.options.timeout is not None:
            options["timeout"] = None  # The step keeps the time, and may allow more than the SDK.
        try:
            # `create` would walk and encode every message again. `post` keeps auth and the pool.
            return await client.post(
                path, cast_to=httpx2.Response, content=body, options=options, stream=True
            )
        except openai.APIStatusError as error:
            raise reported(
                error.response.content, error.status_code, error.response.headers
            ) from None
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            raise unreachable(error) from None

    async def _read(
        self, response: Any, schema: WireSchema | None
    ) -> AsyncGenerator[str | Reply, None]:
        events, builder = EventReader(), ReplyBuilder()
        unwrap = Unwrap() if schema and schema.wrapped else None
        chunks = response.aiter_bytes()
        try:
            ended = False
            while not ended and not events.done:
                try:
                    chunk = await anext(chunks, None)
                except Exception as error:  # The user's client may bring its own kinds of error.
                    if not (events.streamed and builder.finish_reason):
                        raise unreachable(error, answering=True) from None
                    chunk = None
                ended = chunk is None
                for event in events.flush() if ended else events.feed(chunk):
                    text = builder.add(event)
                    if text and (text := unwrap.feed(text) if unwrap else text):
                        yield text
            if not ended:  # A connection is used again only if its body was read to the end.
                with anyio.move_on_after(_LINGER_SECONDS), suppress(Exception):
                    await anext(chunks, None)
        except Failure as failure:
            failure.headers = response.headers
            raise
        finally:
            with anyio.CancelScope(shield=True):
                await chunks.aclose()
                await response.aclose()
        reply = _whole_reply(events, builder, response.headers.get("content-type", ""))
        if schema and not reply.tool_calls and not reply.incomplete:
            if not builder.finish_reason:
                check_whole(reply.text)
            self._dialect.notice(reply.text, schema)
        yield unwrap.finish(reply) if unwrap else reply

    def _secrets(self, client: AsyncOpenAI, request: Request) -> list[str]:
        headers = {**client.default_headers, **client.auth_headers, **request.options.headers}
        return [client.api_key, *self._endpoint.secrets, *secret_headers(headers)]


def _whole_reply(events: EventReader, builder: ReplyBuilder, content_type: str) -> Reply:
    if events.stray and not builder.answered:
        raise reported(events.stray)
    streamed = events.streamed or (not builder.answered and "event-stream" in content_type)
    if streamed and not events.done and not builder.finish_reason:
        raise Failure("The stream ended before the reply was whole. Try again.", TruncatedError)
    reply = builder.finish()
    if not builder.answered and not reply.incomplete and not (streamed and builder.finish_reason):
        raise Failure("The server's reply holds no answer.")
    return reply

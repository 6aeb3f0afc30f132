"""`OpenAIModel`: OpenAI, and every server that speaks its chat completions."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import TYPE_CHECKING, Any, get_args
from urllib.parse import quote

from soulmem.core.errors import ModelError, UsageError
from soulmem.core.model import Model, Reply, Request
from soulmem.models.chat.dialect import Dialect, Roles, Structured
from soulmem.models.endpoint import Endpoint
from soulmem.models.transport.clients import client_for
from soulmem.models.transport.failures import Failure, from_sdk
from soulmem.models.transport.guard import check_allowed
from soulmem.models.transport.response import read_response
from soulmem.models.transport.retries import Items, whole, with_retries
from soulmem.models.transport.schemas import wire_schema
from soulmem.models.transport.secrets import checked_headers, credentials

if TYPE_CHECKING:
    from openai import AsyncOpenAI

# The SDK adds these to each request. The first would be false, since the retries are ours.
_PER_REQUEST = ("x-stainless-retry-count", "x-stainless-read-timeout")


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
            raise UsageError('OpenAIModel takes the name of a model first, such as "gpt-6-luna".')
        for option, value, kind in (
            ("roles", roles, Roles),
            ("structured", structured, Structured),
        ):
            if value not in get_args(kind):
                raise UsageError(f"{option} must be one of {get_args(kind)}, not {value!r}.")
        if max_retries is not None and not (isinstance(max_retries, int) and max_retries >= 0):
            raise UsageError(f"max_retries must be a whole number, 0 or more, not {max_retries!r}.")
        self.name = name
        self.native_tools = native_tools
        self._client = client
        self._max_retries = max_retries
        self._endpoint = Endpoint.at(base_url, api_key, client)
        self._is_azure = hasattr(client, "_azure_deployment")
        self._dialect = Dialect(self._endpoint.is_openai or self._is_azure, roles, structured)
        # The SDK takes a tenth of a short request's time to join a path to its base.
        self._path = "/chat/completions" if client else self._endpoint.chat_url

    def __repr__(self) -> str:
        return f"OpenAIModel({self.name!r}, base_url={self._endpoint.public_url!r})"

    async def complete(self, request: Request) -> Reply:
        """Answer a request, or raise a `ModelError`."""
        return await whole(await self._answer(request, stream=False))

    async def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        """Yield the text in pieces, then the whole `Reply`."""
        async with aclosing(await self._answer(request, stream=True)) as items:
            async for item in items:
                yield item

    async def _answer(self, request: Request, stream: bool) -> Items:
        check_allowed(self)
        client = self._client or await client_for(self, self._endpoint.connect)
        limit = client.max_retries if self._max_retries is None else self._max_retries
        return with_retries(_Exchange(self, client, request, stream), limit)


class _Exchange:
    def __init__(
        self, model: OpenAIModel, client: AsyncOpenAI, request: Request, stream: bool
    ) -> None:
        self._model, self._client, self._request, self._stream = model, client, request, stream
        self._schema = None if request.schema is None else wire_schema(request.schema)
        self._body = self._write()

    def attempt(self) -> Items:
        notice = self._model._dialect.notice
        return read_response(self._send, stream=self._stream, schema=self._schema, notice=notice)

    def adapt(self, failure: Failure) -> bool:
        self._model._dialect.adapt(failure, self._schema, self._body)
        rejected, self._body = self._body, self._write()
        return self._body != rejected

    def explain(self, failure: Failure) -> ModelError:
        secrets = credentials(self._client, self._request.options.headers)
        return failure.error(self._model, [*secrets, *self._model._endpoint.secrets])

    def _write(self) -> bytes:
        model = self._model
        return model._dialect.body(model.name, self._request, self._schema, self._stream)

    async def _send(self) -> Any:
        import httpx2
        import openai

        client, asked, path = self._client, self._request.options, self._model._path
        if self._model._is_azure and "/deployments" not in client.base_url.path:
            path = f"/deployments/{quote(self._model.name, safe='')}{path}"
        options: Any = {"max_retries": 0, "security": {"bearer_auth": True}}
        options["headers"] = dict.fromkeys(_PER_REQUEST, openai.omit) | checked_headers(
            asked.headers
        )
        if asked.timeout is not None:
            options["timeout"] = None  # The step keeps the time, and may allow more than the SDK.
        try:
            # `create` would walk and encode every message again. `post` keeps auth and the pool.
            return await client.post(
                path, cast_to=httpx2.Response, content=self._body, options=options, stream=True
            )
        except (openai.OpenAIError, httpx2.HTTPError) as error:
            raise from_sdk(error) from None

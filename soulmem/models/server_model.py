"""`ServerModel`: what `OpenAIModel` and `AnthropicModel` share, which is all but their formats."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from functools import partial
from typing import Any, ClassVar

from soulmem.core.errors import ModelError, ProviderError
from soulmem.core.model import Model, Reply, Request
from soulmem.core.support.checks import check_count
from soulmem.models.exchange import HttpExchange
from soulmem.models.metering import metered
from soulmem.models.tool_text.json_calls import JsonCalls
from soulmem.models.transport.address import Address
from soulmem.models.transport.clients import LoopClients, client_for
from soulmem.models.transport.discovery import Discovery
from soulmem.models.transport.failures import Failure, from_sdk
from soulmem.models.transport.guard import check_allowed
from soulmem.models.transport.profile import Profile
from soulmem.models.transport.retries import Items, whole, with_retries
from soulmem.models.transport.secrets import checked_headers, credentials
from soulmem.models.transport.wire_request import WireRequest

_REDISCOVER_SECONDS = 600  # A local server may be started again with another model.
_ALWAYS_FITS = 1000  # Characters. No server's context is too small for a request of this size.
# The SDKs add these to each request. The first would be false, since the retries are ours.
_PER_REQUEST = ("x-stainless-retry-count", "x-stainless-read-timeout")


class ServerModel(Model, ABC):
    """A model behind an HTTP API. A subclass makes the SDK's client and chooses the format."""

    _request_options: ClassVar[dict[str, Any]] = {"max_retries": 0}

    def __init__(
        self, name: str, address: Address, profile: Profile, client: Any, max_retries: int | None
    ) -> None:
        check_count("context_window", profile.given_window, optional=True)
        self.name = name
        self._address, self._profile, self._client = address, profile, client
        self._max_retries = check_count("max_retries", max_retries, least=0, optional=True)
        # A client of the user's with no port is a hosted service, or a mock with scripted replies.
        never_asked = profile.is_openai or (client is not None and not address.has_port)
        self._discover_at = math.inf if never_asked else -math.inf

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, base_url={self._profile.url!r})"

    @property
    def context_window(self) -> int | None:
        """The tokens that fit in the model's context, or None while that is not known."""
        return self._profile.context_window

    @property
    def native_tools(self) -> bool:
        """Whether the server takes a list of tools. If not, calls are asked for as JSON."""
        return "no_tools" not in self._profile.quirks

    @native_tools.setter
    def native_tools(self, value: bool) -> None:
        (self._profile.quirks.discard if value else self._profile.quirks.add)("no_tools")

    @property
    def calls_as_text(self) -> bool:
        """Whether the server takes tools but cannot parse calls, so that they travel as text."""
        return self._profile.calls_as_text

    async def prepare(self) -> None:
        """Ask the server for `context_window` and `native_tools`. Steps do this when they must."""
        if time.monotonic() < self._discover_at:
            return
        client = await self._sdk_client()
        discovery = Discovery(client, self._request_options, self._profile, self.name)
        await self._discover(discovery)
        if not discovery.down:
            wait = math.inf if self._profile.hosted else _REDISCOVER_SECONDS
            self._discover_at = time.monotonic() + wait

    async def complete(self, request: Request) -> Reply:
        """Answer a request, or raise a `ModelError`."""
        return await whole(await self._answer(request, stream=False))

    async def stream(self, request: Request) -> AsyncGenerator[str | Reply, None]:
        """Yield the text in pieces, then the whole `Reply`."""
        async with aclosing(await self._answer(request, stream=True)) as items:
            async for item in items:
                yield item

    @abstractmethod
    def _connect(self, loop: LoopClients) -> Any:
        """Make the SDK's client for an event loop."""

    @abstractmethod
    async def _discover(self, discovery: Discovery) -> None:
        """Ask the questions that this kind of server may be able to answer."""

    @abstractmethod
    def _format(self, request: Request) -> type[WireRequest]:
        """Return the format in which to send a request."""

    @abstractmethod
    def _sdk(self) -> tuple[object, type[Exception]]:
        """Return the SDK's value for a header that is left out, and the root of its errors."""

    def _url(self, path: str) -> str:
        """Return the URL of a route. The SDKs are slow to join a path to their base."""
        return path if self._client else self._profile.url + path

    async def _sdk_client(self) -> Any:
        check_allowed(self)
        return self._client or await client_for(self, self._connect)

    async def _answer(self, request: Request, stream: bool, *, retry: bool = True) -> Items:
        """Return the reply's items, unstarted. Without `retry`, an outage is raised at once."""
        client = await self._sdk_client()
        if time.monotonic() >= self._discover_at and self._needs_discovery(request):
            await self.prepare()
        limit = client.max_retries if self._max_retries is None else self._max_retries

        def send(request: Request) -> Items:
            post = partial(self._post, client, request)
            explain = partial(self._explain, client, request)
            exchange = HttpExchange(
                self.name, self._profile, request, stream, self._format, post, explain
            )
            return metered(self, with_retries(exchange, limit if retry else 0))

        return self._with_tools(send, request) if request.tools else send(request)

    def _needs_discovery(self, request: Request) -> bool:
        """Return True if what the server is could change how this request must be sent."""
        size = sum(len(record.text) for record in request.messages)
        typed = request.schema is not None and self._format(request).llama_server_ignores_schemas
        matters = request.tools or typed or size > _ALWAYS_FITS or self._profile.given_window
        return bool(matters) and not self._profile.hosted

    async def _with_tools(self, send: Callable[[Request], Items], request: Request) -> Items:
        """Offer the tools natively. If the server takes none, ask for the calls as JSON."""
        if self.native_tools:
            begun = False
            try:
                async with aclosing(send(request)) as items:
                    async for item in items:
                        begun = True
                        yield item
                return
            except ProviderError:
                if begun or self.native_tools:
                    raise
        async with aclosing(JsonCalls().answer(send, request)) as items:
            async for item in items:
                yield item

    async def _post(self, client: Any, request: Request, path: str, body: bytes) -> Any:
        """Send a body through the SDK, and return the HTTP response unread."""
        import httpx2

        omit, sdk_error = self._sdk()
        headers = dict.fromkeys(_PER_REQUEST, omit)
        options = self._request_options | {
            "headers": headers | checked_headers(request.options.headers)
        }
        if request.options.timeout is not None:
            options["timeout"] = None  # The step keeps the time, and may allow more than the SDK.
        try:
            # `create` would walk and encode every message again. `post` keeps auth and the pool.
            return await client.post(
                self._url(path), cast_to=httpx2.Response, content=body, options=options, stream=True
            )
        except (sdk_error, httpx2.HTTPError) as error:
            raise from_sdk(error) from None

    def _explain(self, client: Any, request: Request, failure: Failure) -> ModelError:
        secrets = credentials(client, request.options.headers)
        return failure.error(self, [*secrets, *self._address.secrets])

"""`AnthropicModel`: Claude, and every server that speaks Anthropic's Messages format."""

from __future__ import annotations

import inspect
import os
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic import SecretStr

from soulmem.core.errors import AuthError, UsageError, missing_extra
from soulmem.core.model import Request
from soulmem.models.anthropic.request import MessagesRequest
from soulmem.models.server_model import ServerModel
from soulmem.models.transport.address import TELEMETRY_HEADERS, Address
from soulmem.models.transport.profile import Profile
from soulmem.models.transport.secrets import checked_key, custom_header_names

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic

    from soulmem.models.transport.clients import LoopClients
    from soulmem.models.transport.discovery import Discovery

_ANTHROPIC = "https://api.anthropic.com"
URL_VARIABLE = "ANTHROPIC_BASE_URL"


class AnthropicModel(ServerModel):
    """A model on Anthropic's Messages API. It needs the `anthropic` extra.

    Args:
        name: The model's name, such as "claude-sonnet-5-6".
        base_url: The server. The default is `ANTHROPIC_BASE_URL`, or Anthropic.
        api_key: The default is whatever the SDK finds, such as `ANTHROPIC_API_KEY`. That goes
            only to the default server.
        client: Your own SDK client, in place of `base_url` and `api_key`.
        context_window: The tokens that fit in the context, if the server does not say.
        max_retries: How often a passing failure is retried: twice, or as the `client` is set.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        client: AsyncAnthropic | None = None,
        context_window: int | None = None,
        max_retries: int | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise UsageError(
                'AnthropicModel takes the name of a model first, such as "claude-sonnet-5-6".'
            )
        if find_spec("anthropic") is None:
            raise missing_extra("AnthropicModel", "anthropic")
        if client is not None:
            is_async = inspect.iscoroutinefunction(getattr(client, "post", None))
            if not (is_async and hasattr(client, "messages")):
                raise UsageError("client must be an anthropic.AsyncAnthropic.")
            if base_url or api_key:
                raise UsageError(
                    "Pass either client= or base_url= and api_key=. A client has its own."
                )
            base_url = str(client.base_url)
        address = Address(_default_url() if base_url is None else base_url)
        self._key = SecretStr(checked_key(api_key) or "")
        self._earlier_key = SecretStr((_is_default(address) and _ambient_key()) or "")
        self._url_is_given = base_url is not None or bool(os.environ.get(URL_VARIABLE))
        # The SDK adds "/v1" itself, but most servers' manuals give it as part of the address.
        url = address.public.removesuffix(MessagesRequest.path).removesuffix("/v1")
        profile = Profile(url, hosted=address.is_on(_ANTHROPIC), given_window=context_window)
        super().__init__(name, address, profile, client, max_retries)

    @property
    def provider(self) -> str | None:
        """The name of the provider that bills for it, or None for a server that is not known."""
        return "anthropic" if _is_default(self._address) else None

    def _sdk(self) -> tuple[object, type[Exception]]:
        import anthropic

        return anthropic.omit, anthropic.AnthropicError

    def _url(self, path: str) -> str:
        # With no address given, the SDK may have taken one from the user's profile.
        return self._profile.url + path if self._url_is_given and not self._client else path

    def _connect(self, loop: LoopClients) -> AsyncAnthropic:
        """Make an SDK client that sends nothing which was meant for another server."""
        import anthropic

        address, key = self._address, self._key.get_secret_value()
        headers: dict[str, Any] = dict.fromkeys(TELEMETRY_HEADERS, anthropic.omit)
        if not _is_default(address):
            key = key or self._earlier_key.get_secret_value() or "none"
            headers |= dict.fromkeys(custom_header_names("ANTHROPIC"), anthropic.omit)
            headers["Authorization"] = f"Bearer {key}"
        client = anthropic.AsyncAnthropic(
            base_url=self._profile.url
            if self._url_is_given or os.environ.get(URL_VARIABLE)
            else None,
            api_key=key or _ambient_key(),
            default_headers=headers | address.login_header,
            default_query=address.query,
            http_client=loop.pool(anthropic.DefaultAsyncHttpxClient),
        )
        if client.api_key or client.auth_token or client.credentials:
            return client
        if self._profile.hosted:
            raise AuthError(
                f"There is no API key for {self._profile.url}. Set ANTHROPIC_API_KEY, "
                "or pass api_key= to the model."
            )
        client.api_key = "none"  # The SDK insists on one, though a local server needs none.
        return client

    async def _discover(self, discovery: Discovery) -> None:
        if self._profile.hosted or not (await discovery.ollama() or await discovery.llama_server()):
            await discovery.listed_models(f"v1/models/{quote(self.name, safe='')}")

    def _format(self, request: Request) -> type[MessagesRequest]:
        return MessagesRequest


def _default_url() -> str:
    return os.environ.get(URL_VARIABLE, "").strip() or _ANTHROPIC


def _is_default(address: Address) -> bool:
    """Whether the credentials that the environment holds now are meant for this server."""
    return address.is_on(_default_url(), _ANTHROPIC)


def _ambient_key() -> str | None:
    return checked_key(os.environ.get("ANTHROPIC_API_KEY") or None)

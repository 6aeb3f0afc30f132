"""`Endpoint`: where an OpenAI-compatible server is, and which credentials are meant for it."""

from __future__ import annotations

import inspect
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from soulmem.core.errors import AuthError, UsageError
from soulmem.core.frozen import unpickle_with_defaults
from soulmem.models.providers import PROVIDERS
from soulmem.models.transport.address import TELEMETRY_HEADERS, Address
from soulmem.models.transport.secrets import checked_key, custom_header_names

if TYPE_CHECKING:
    from openai import AsyncOpenAI

    from soulmem.models.transport.clients import LoopClients


@dataclass(frozen=True, slots=True)
class Endpoint:
    """An address and its key.

    `ambient` says that the environment variables of `provider` were meant for this server when
    the endpoint was made, and `earlier_key` is the key that they held then.
    """

    url: str = field(repr=False)
    key: str | None = field(repr=False)
    ambient: bool
    provider: str = "openai"
    earlier_key: str | None = field(default=None, repr=False)

    __setstate__ = unpickle_with_defaults

    def __getstate__(self) -> list[object]:
        return [self.url, self.key, self.ambient, self.provider]  # No key from the environment.

    @classmethod
    def at(
        cls,
        base_url: object,
        api_key: str | None,
        client: AsyncOpenAI | None,
        provider: str = "openai",
    ) -> Endpoint:
        """Check an address and a key, or a client. The default address is the provider's."""
        if client is not None:
            if not inspect.iscoroutinefunction(getattr(client, "post", None)):
                raise UsageError("client must be an openai.AsyncOpenAI or AsyncAzureOpenAI.")
            if base_url or api_key:
                raise UsageError(
                    "Pass either client= or base_url= and api_key=. A client has its own."
                )
            base_url = client.base_url
        route = PROVIDERS[provider]
        if (url := route.base_url() if base_url is None else str(base_url)) is None:
            raise UsageError(f'"{provider}" has no default address. Set {route.url_names[0]}.')
        ambient = Address(url).is_on(route.base_url(), route.url)
        return cls(url, checked_key(api_key), ambient, provider, route.key() if ambient else None)

    @property
    def address(self) -> Address:
        """The checked URL."""
        return Address(self.url)

    @property
    def public_url(self) -> str:
        """The base URL, safe to show. People also give the whole URL of a route as the base."""
        return self.address.public.removesuffix("/chat/completions").removesuffix("/responses")

    @property
    def secrets(self) -> list[str]:
        """The parts of the URL that must not appear in an error."""
        return self.address.secrets

    @property
    def is_openai(self) -> bool:
        """Whether the address is OpenAI's own."""
        return f".{self.address.host}".endswith(".api.openai.com")

    @property
    def is_azure(self) -> bool:
        """Whether the address is that of OpenAI's models on Azure."""
        return self.provider == "azure" or self.address.host.endswith(".openai.azure.com")

    def connect(self, loop: LoopClients) -> AsyncOpenAI:
        """Make an SDK client that sends nothing which was meant for another server."""
        import openai

        route, address = PROVIDERS[self.provider], self.address
        # The key is read late, so that a program may load its .env file after it makes a model.
        # If the address in the environment has changed since, the key there is another server's.
        ambient = self.ambient and address.is_on(route.base_url(), route.url)
        key = self.key or checked_key(route.key() if ambient else self.earlier_key)
        if not key and (
            self.is_openai or self.is_azure or (route.hosted and address.is_on(route.url))
        ):
            raise AuthError(
                f"There is no API key for {self.public_url}. Set {route.key_names[0]}, "
                "or pass api_key= to the model."
            )
        headers: dict[str, Any] = dict.fromkeys(TELEMETRY_HEADERS, openai.omit)
        if not (ambient and self.provider == "openai"):
            withheld = [*custom_header_names("OPENAI"), "OpenAI-Organization", "OpenAI-Project"]
            headers |= dict.fromkeys(withheld, openai.omit)
            headers["Authorization"] = f"Bearer {key or 'none'}"
        return openai.AsyncOpenAI(
            base_url=self.public_url,
            api_key=key or "none",
            default_headers=headers | address.login_header,
            default_query=address.query,
            http_client=loop.pool(openai.DefaultAsyncHttpxClient),
        )


def ollama_settings() -> dict[str, Any]:
    """Return the `base_url` and `api_key` of the Ollama server that the environment names."""
    return {"base_url": PROVIDERS["ollama"].base_url(), "api_key": PROVIDERS["ollama"].key()}

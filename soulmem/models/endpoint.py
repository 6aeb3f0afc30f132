"""Where an OpenAI-compatible server is, and which credentials are meant for it."""

from __future__ import annotations

import inspect
import os
from base64 import b64encode
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, unquote, urlsplit

from soulmem.core.errors import AuthError, UsageError

if TYPE_CHECKING:
    from openai import AsyncOpenAI

    from soulmem.models.transport.clients import LoopClients

_OPENAI = "https://api.openai.com/v1"
_CHAT = "/chat/completions"
# Headers in which the SDK describes this machine. Each costs time to check and to send.
_TELEMETRY = ("Lang", "Package-Version", "OS", "Arch", "Runtime", "Runtime-Version", "Async")


@dataclass(frozen=True, slots=True)
class Endpoint:
    """`ambient` says that the `OPENAI_*` variables of the environment are meant for this server."""

    url: str = field(repr=False)
    key: str | None = field(repr=False)
    ambient: bool

    @classmethod
    def at(cls, base_url: object, api_key: str | None, client: AsyncOpenAI | None) -> Endpoint:
        """Check an address and a key, or a client. The default is the environment's, or OpenAI."""
        if client is not None:
            if not inspect.iscoroutinefunction(getattr(client, "post", None)):
                raise UsageError("client must be an openai.AsyncOpenAI or AsyncAzureOpenAI.")
            if base_url or api_key:
                raise UsageError(
                    "Pass either client= or base_url= and api_key=. A client has its own."
                )
            base_url = client.base_url
        default = (os.environ.get("OPENAI_BASE_URL") or _OPENAI).strip()
        url = default if base_url is None else str(base_url).strip()
        try:
            parts = urlsplit(url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid:
            raise UsageError('base_url must be a web address, such as "http://localhost:8000/v1".')
        ambient = parts[:2] in (urlsplit(default)[:2], urlsplit(_OPENAI)[:2])
        return cls(url, _checked(api_key), ambient)

    @property
    def public_url(self) -> str:
        """The address without a password or query."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}".rstrip("/")

    @property
    def chat_url(self) -> str:
        """Where requests go. People also give this whole address as the base."""
        return self.public_url.removesuffix(_CHAT) + _CHAT

    @property
    def is_openai(self) -> bool:
        """Whether OpenAI's own API answers here, at OpenAI or on Azure."""
        host = f".{urlsplit(self.url).hostname}"
        return host.endswith((".api.openai.com", ".openai.azure.com"))

    @property
    def secrets(self) -> list[str]:
        """What the address itself may hold that must not be shown."""
        parts = urlsplit(self.url)
        return [unquote(parts.password or ""), *(value for _, value in parse_qsl(parts.query))]

    def connect(self, loop: LoopClients) -> AsyncOpenAI:
        """An SDK client that sends nothing which was meant for another server."""
        import openai

        key = self.key or (_checked(os.environ.get("OPENAI_API_KEY")) if self.ambient else None)
        if not key and self.is_openai:
            raise AuthError(
                f"There is no API key for {self.public_url}. "
                "Pass api_key=, or for OpenAI itself set OPENAI_API_KEY."
            )
        withheld = [f"X-Stainless-{name}" for name in _TELEMETRY]
        if not self.ambient:
            lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
            withheld += [line.partition(":")[0].strip() for line in lines if ":" in line]
            withheld += ["OpenAI-Organization", "OpenAI-Project"]
        headers: dict[str, Any] = {n: openai.omit for n in withheld if n.lower() != "authorization"}
        if not self.ambient:
            headers["Authorization"] = f"Bearer {key or 'none'}"
        parts = urlsplit(self.url)
        if login := unquote(parts.netloc.rpartition("@")[0]):  # In the URL, it would be logged.
            headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        return openai.AsyncOpenAI(
            base_url=self.public_url.removesuffix(_CHAT),
            api_key=key or "none",
            default_headers=headers,
            default_query=dict(parse_qsl(parts.query)),
            http_client=loop.pool(),
        )


def ollama_settings() -> dict[str, Any]:
    """The `base_url` and `api_key` of the Ollama server that the environment names."""
    host = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/") or "localhost"
    if "://" not in host:  # Ollama's own tools need neither the scheme nor the port.
        parts = urlsplit(f"http://{host}")
        port = "" if ":" in parts.netloc.rpartition("]")[2] else ":11434"
        name = f"localhost{parts.netloc}" if parts.netloc.startswith(":") else parts.netloc
        host = f"http://{name}{port}{parts.path}"
    url = f"{host.removesuffix('/v1')}/v1"
    return {"base_url": url, "api_key": os.environ.get("OLLAMA_API_KEY")}


def _checked(key: object) -> str | None:
    if key is None:
        return None
    if not isinstance(key, str) or not (key.isascii() and key.strip().isprintable()):
        raise UsageError("The API key must be one line of ASCII text. Copy it again.")
    return key.strip()

"""`OpenAIEmbedder`: OpenAI, and every server that speaks its embeddings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from soulmem.core.errors import UsageError
from soulmem.models.e5 import with_prefix
from soulmem.models.endpoint import Endpoint, ollama_settings
from soulmem.models.transport.clients import client_for
from soulmem.models.transport.failures import from_sdk, reported
from soulmem.models.transport.guard import check_allowed
from soulmem.models.transport.secrets import credentials

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_TIMEOUT = 60


class OpenAIEmbedder:
    """An embedding model on OpenAI, Azure, Ollama, vLLM, llama.cpp or any server like them.

    `dimensions` asks for shorter vectors, from a model that offers them.
    """

    def __init__(
        self,
        name: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        client: AsyncOpenAI | None = None,
        dimensions: int | None = None,
    ) -> None:
        if not isinstance(name, str) or not name.strip():
            raise UsageError('OpenAIEmbedder takes a name first, such as "text-embedding-3-small".')
        self.name = name
        self._client = client
        self._options: dict[str, Any] = {} if dimensions is None else {"dimensions": dimensions}
        self._endpoint = Endpoint.at(base_url, api_key, client)

    async def embed(self, texts: list[str]) -> list[list[float]]:
        """A vector for each text, or a `ModelError`."""
        check_allowed(self)
        client = self._client or await client_for(self, self._endpoint.connect)
        try:
            response = await client.embeddings.with_raw_response.create(
                model=self.name,
                input=[with_prefix(self.name, "passage: ", text) for text in texts],
                encoding_format="float",  # Not every server has the SDK's default, base64.
                timeout=_TIMEOUT,
                **self._options,
            )
        except Exception as error:
            failure = from_sdk(error)
        else:
            try:
                items = sorted(response.http_response.json()["data"], key=_index)
                return [item["embedding"] for item in items]
            except (ValueError, LookupError, TypeError, AttributeError):
                failure = reported(response.http_response.content)
        # Raised out here, so that no SDK error, with a key in its text, rides along as its context.
        raise failure.error(self, [*credentials(client, {}), *self._endpoint.secrets])

    async def embed_query(self, text: str) -> list[float]:
        """Return the vector of a search query, or raise a `ModelError`."""
        return (await self.embed([with_prefix(self.name, "query: ", text)]))[0]

    def __repr__(self) -> str:
        return f"OpenAIEmbedder({self.name!r}, base_url={self._endpoint.public_url!r})"


def ollama_embedder(name: str) -> OpenAIEmbedder:
    """A model on the Ollama server that the environment names."""
    return OpenAIEmbedder(name, **ollama_settings())


def _index(item: dict[str, Any]) -> int:
    return int(item.get("index") or 0)

"""The `Embedder` protocol, and a wrapper that gives every kind of embedder one interface."""

import inspect
import math
import threading
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Protocol, SupportsFloat

import anyio.to_thread

from soulmem.core.errors import InvalidOutputError, ProviderError, SoulmemError, UsageError
from soulmem.models.e5 import is_e5
from soulmem.models.embeddings import OpenAIEmbedder, ollama_embedder
from soulmem.models.local.embedder import LocalEmbedder
from soulmem.store.search.vectors import Vector

Vectors = Iterable[Iterable[SupportsFloat]]


class Embedder(Protocol):
    """Turns texts into vectors.

    An embedder that treats queries differently also has `embed_query(text)`, returning one vector.
    """

    def embed(self, texts: list[str], /) -> Vectors | Awaitable[Vectors]:
        """Return a vector for each text, all of one length. A sync method is run in a thread."""


class _LangChain(Protocol):
    def embed_documents(self, texts: list[str], /) -> Vectors: ...


EmbedderLike = Embedder | _LangChain | Callable[[list[str]], Vectors | Awaitable[Vectors]] | str

# Ours and fastembed's, LangChain's, and that of sentence-transformers.
_METHODS = ("embed", "embed_documents", "encode")
_NAMES = '"local", "local/HUB_ID_OR_FOLDER", "openai/NAME" or "ollama/NAME"'


class CheckedEmbedder:
    """Wraps any embedder in async methods that return unit vectors or raise a `SoulmemError`."""

    def __init__(self, given: EmbedderLike) -> None:
        embedder = _by_name(given) if isinstance(given, str) else given
        methods = [getattr(embedder, name, None) for name in _METHODS]
        self._embed: Any = next(filter(callable, [*methods, embedder]), None)
        if self._embed is None or isinstance(embedder, type):
            raise UsageError(
                "An embedder is an object with embed(texts), a function from texts to vectors, "
                f"or a name: {_NAMES}. It is not {given!r:.80}."
            )
        self._embed_query = getattr(embedder, "embed_query", None)
        self._e5 = isinstance(embedder, LocalEmbedder | OpenAIEmbedder) and is_e5(embedder.name)
        self._one_at_a_time = threading.Lock()  # Many tokenizers cannot be shared by threads.

    async def texts(self, texts: list[str]) -> list[Vector]:
        """Return the vectors of events' texts."""
        return _checked(await self._call(self._embed, list(texts)), len(texts))

    async def fingerprint(self, probe: str) -> Vector:
        """Return the vector by which the store recognises this embedder, given a fixed text."""
        [vector] = await self.texts([probe])
        # A store may hold e5 vectors that were made without prefixes. A prefix moves the probe's
        # vector too little to tell the two kinds apart for certain, so the sign marks it.
        return [-x for x in vector] if self._e5 else vector

    async def query(self, text: str) -> Vector:
        """Return the vector of a search query."""
        if self._embed_query is None:
            return (await self.texts([text]))[0]
        return _checked([await self._call(self._embed_query, text)], 1)[0]

    async def _call(self, function: Callable[[Any], Any], argument: object) -> Any:
        def blocking() -> Any:
            with self._one_at_a_time:
                result = function(argument)
                return list(result) if inspect.isgenerator(result) else result

        try:
            if inspect.iscoroutinefunction(function):
                return await function(argument)
            result = await anyio.to_thread.run_sync(blocking, abandon_on_cancel=True)
            return await result if inspect.isawaitable(result) else result
        except SoulmemError:
            raise
        except Exception as error:
            raise ProviderError(f"The embedder failed: {type(error).__name__}: {error}") from error


def _by_name(name: str) -> Embedder:
    match name.strip().partition("/"):
        case "local", _, model:
            return LocalEmbedder(model) if model else LocalEmbedder()
        case "openai", _, model if model:
            return OpenAIEmbedder(model)
        case "ollama", _, model if model:
            return ollama_embedder(model)
    raise UsageError(f"{name!r:.80} is not an embedder's name. Write {_NAMES}.")


def _checked(result: Any, count: int) -> list[Vector]:
    try:
        vectors = [[float(x) for x in vector] for vector in result]
    except (TypeError, ValueError, OverflowError):
        vectors = []
    norms = [math.hypot(*vector) for vector in vectors]
    if len(vectors) != count or not all(vectors) or not all(map(math.isfinite, norms)):
        raise InvalidOutputError(
            f"The embedder must give a list of finite numbers for each text. "
            f"For {count}, it gave {result!r:.80}."
        )
    return [[x / (norm or 1) for x in v] for v, norm in zip(vectors, norms, strict=True)]

"""SDK clients, one set for each event loop, closed when that loop ends.

A connection belongs to the loop that opened it, and a model may outlive many loops.
"""

from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import anyio
import anyio.to_thread
from anyio.lowlevel import RunVar

T = TypeVar("T")


class LoopClients:
    """The clients of the running loop. All models share one pool of connections."""

    def __init__(self) -> None:
        self._clients: WeakKeyDictionary[object, Any] = WeakKeyDictionary()
        self._making = anyio.Lock()
        self._pool: Any = None
        self._keeper = self._keep()

    def pool(self) -> Any:
        """The HTTP client to give to an SDK. Call it from a `make` function."""
        if self._pool is None:
            from http.cookiejar import CookieJar, DefaultCookiePolicy

            import openai

            no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
            self._pool = openai.DefaultAsyncHttpxClient(cookies=no_cookies)
        return self._pool

    async def _keep(self) -> AsyncGenerator[None, None]:
        # The one hook that asyncio and trio both run as they end: closing unfinished generators.
        try:
            yield
        finally:
            _current.set(None)
            with anyio.CancelScope(shield=True):
                if self._pool is not None:
                    await self._pool.aclose()
                for client in list(self._clients.values()):
                    with suppress(Exception):  # Not every provider's client can be closed.
                        await client.close()


_current: RunVar[LoopClients | None] = RunVar("soulmem_clients", None)


async def client_for(owner: object, make: Callable[[LoopClients], T]) -> T:
    """The owner's client in this loop. `make` runs in a thread, since SDKs are slow to import."""
    loop = _current.get()
    if loop is None:
        _current.set(loop := LoopClients())
        await anext(loop._keeper)
    client: T | None = loop._clients.get(owner)
    if client is None:
        async with loop._making:
            client = loop._clients.get(owner)
            if client is None:
                client = loop._clients[owner] = await anyio.to_thread.run_sync(make, loop)
    return client

"""SDK clients, one set for each event loop, closed when that loop ends.

A connection belongs to the loop that opened it, and a model may outlive many loops.
"""

import os
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import anyio
import anyio.to_thread
from anyio.lowlevel import RunVar

T = TypeVar("T")


class LoopClients:
    """The clients of the running loop. All models of one SDK share one pool of connections."""

    def __init__(self) -> None:
        self._clients: WeakKeyDictionary[object, Any] = WeakKeyDictionary()
        self._making = anyio.Lock()
        self._pools: dict[object, Any] = {}
        self._closer = self._close_with_loop()

    def pool(self, http_client: Callable[..., T]) -> T:
        """Return this loop's instance of an SDK's HTTP client class. Call it from `make`."""
        if http_client not in self._pools:
            from http.cookiejar import CookieJar, DefaultCookiePolicy

            no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
            tls = _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
            self._pools[http_client] = http_client(cookies=no_cookies, verify=tls)
        pool: T = self._pools[http_client]
        return pool

    async def _close_with_loop(self) -> AsyncGenerator[None, None]:
        # Closing unfinished generators is the one hook that asyncio and trio both run as they end.
        try:
            yield
        finally:
            _current.set(None)
            with anyio.CancelScope(shield=True):
                for pool in self._pools.values():
                    await pool.aclose()
                for client in list(self._clients.values()):
                    with suppress(Exception):  # Not every provider's client can be closed.
                        await client.close()


@cache
def _tls_context(*certificate_locations: str | None) -> object:
    """Reading the certificates takes 50 ms, so it is done once for each place that holds them."""
    import httpx2

    return httpx2.create_ssl_context()


_current: RunVar[LoopClients | None] = RunVar("soulmem_clients", None)


async def client_for(owner: object, make: Callable[[LoopClients], T]) -> T:
    """Return the owner's client in this loop. `make` runs in a thread: SDKs are slow to import."""
    loop = _current.get()
    if loop is None:
        _current.set(loop := LoopClients())
        await anext(loop._closer)
    client: T | None = loop._clients.get(owner)
    if client is None:
        async with loop._making:
            client = loop._clients.get(owner)
            if client is None:
                client = loop._clients[owner] = await anyio.to_thread.run_sync(make, loop)
    return client

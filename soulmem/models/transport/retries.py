"""Retries a request while that can help, but never after some of its text has been yielded."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Protocol

import anyio

from soulmem.core.errors import ModelError
from soulmem.core.model import Reply
from soulmem.models.transport.failures import Failure

Items = AsyncGenerator[str | Reply, None]


class Exchange(Protocol):
    """One request on its way to a provider."""

    def attempt(self) -> Items:
        """Send the request once, and yield its text and its reply. Raise `Failure` if it fails."""

    def adapt(self, failure: Failure) -> bool:
        """Change the request so as to avoid a failure, and return whether it changed."""

    def explain(self, failure: Failure) -> ModelError:
        """Return the error to raise to the caller."""


async def with_retries(exchange: Exchange, limit: int) -> Items:
    """Yield the text and the reply of the first attempt that gives any. Retry `limit` times."""
    retries, shown = 0, False
    while True:
        try:
            async with aclosing(exchange.attempt()) as items:
                async for item in items:
                    shown = True
                    yield item
            return
        except Failure as caught:
            failure = caught
        if shown:
            break
        if not exchange.adapt(failure):
            if retries == limit or (wait := failure.wait(retries)) is None:
                break
            retries += 1
            await anyio.sleep(wait)
    # Raised outside the handler, so that an SDK's error, which may quote a key, is not chained.
    raise exchange.explain(failure)


async def whole(items: Items) -> Reply:
    """Read a stream to its end, and return its reply."""
    (reply,) = [item async for item in items if isinstance(item, Reply)]
    return reply

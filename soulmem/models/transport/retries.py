"""Sends a request again while that can help, and never once some of its text has been shown."""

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
        """Send it once. Raises `Failure`."""

    def adapt(self, failure: Failure) -> bool:
        """Change it so as to avoid a failure, and say whether it changed."""

    def explain(self, failure: Failure) -> ModelError:
        """The error for the caller."""


async def with_retries(exchange: Exchange, limit: int) -> Items:
    """The text and the reply of the first attempt that gets that far."""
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
    # Raised out here, so that no SDK error, with a key in its text, rides along as its context.
    raise exchange.explain(failure)


async def whole(items: Items) -> Reply:
    """The reply that ends a stream."""
    (reply,) = [item async for item in items if isinstance(item, Reply)]
    return reply

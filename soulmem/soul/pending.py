"""Reads the perceptions that are waiting for a soul, in this process or in any other."""

from collections.abc import Callable

import anyio

from soulmem.soul.base import SoulBase
from soulmem.soul.perception import Perception
from soulmem.store.db.engine import POLL_SECONDS
from soulmem.store.soul_tx import SoulTx


async def pending_after(soul: SoulBase, awaited: Callable[[Perception], bool]) -> list[Perception]:
    """Wait for the turns of the `awaited` perceptions, and return those that still wait or run.

    The wait ends after the time that one turn is allowed.
    """

    def read(tx: SoulTx) -> list[Perception]:
        return [Perception.from_dict(entry.id, entry.body) for entry in tx.inbox.pending()]

    with soul._soul.watch() as changed:
        pending = await soul._soul.read(read)
        with anyio.move_on_after(soul._config.timeout):
            while any(map(awaited, pending)):
                await changed.wait(POLL_SECONDS)
                pending = await soul._soul.read(read)
    return pending

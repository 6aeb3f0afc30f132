"""`Ledger`: tracks which runs of a job are unfinished, and which process is working on each.

A job has its own row in the `souls` table, in the space "job", and its runs are that row's inbox.
So a run has an owner for as long as the owning process lives, just as a perception does.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from hashlib import blake2b

import anyio

from soulmem.core.errors import StoreError
from soulmem.core.frozen import new_id
from soulmem.store.db.values import encode
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx
from soulmem.store.store import Store

_WAIT_SECONDS = 0.25


class Ledger:
    """The runs of one blueprint's job. A scheduled run's id is its time."""

    def __init__(self, store: Store, blueprint: str, job: str) -> None:
        self._row = SoulStore(store, _digest([blueprint, job]), space="job")

    @asynccontextmanager
    async def hold(self, at: datetime | None, only: Sequence[str] | None) -> AsyncIterator[str]:
        """Claim the run that is scheduled `at` a time, or else an unfinished or a new one.

        This waits while another process has the run, and yields its id. The run counts as
        finished only if the block ends without an error.
        """
        body = {"only": None if only is None else _digest(sorted(only)), "scheduled": bool(at)}
        run, ticket = at.isoformat() if at else "", self._row.tickets.issue()

        def take(tx: SoulTx) -> tuple[str, bool]:
            unfinished = (e.id for e in tx.inbox.pending() if e.body["only"] == body["only"])
            id = run or next(unfinished, None) or new_id(6)
            if (entry := tx.inbox.get(id)) is None:
                tx.inbox.put(id, body, ticket)
            elif tx.is_valid(entry.owner):
                return id, False
            else:
                tx.inbox.claim(id, ticket)
            if at and only is None:
                tx.last_active = max(tx.last_active or at, at)
            return id, True

        try:
            run, taken = await self._row.create(take)
            while not taken:
                await anyio.sleep(_WAIT_SECONDS)
                run, taken = await self._row.create(take)
            yield run
            await self._row.create(lambda tx: tx.inbox.settle(run, "done"))
        except BaseException:
            with anyio.CancelScope(shield=True), suppress(StoreError):
                await self._row.create(lambda tx: tx.inbox.release(ticket))
            raise
        finally:
            self._row.tickets.revoke(ticket)

    async def schedule(self, now: datetime) -> tuple[datetime | None, datetime]:
        """Return the time of the oldest unfinished scheduled run, and of the last one started."""

        def read(tx: SoulTx) -> tuple[datetime | None, datetime]:
            if tx.last_active is None:  # Times from before the schedule first ran were not missed.
                tx.last_active = now
            whole = {"only": None, "scheduled": True}
            times = (datetime.fromisoformat(e.id) for e in tx.inbox.pending() if e.body == whole)
            return next(times, None), tx.last_active or now

        return await self._row.create(read)


def _digest(names: Sequence[str]) -> str:
    return blake2b(encode(names).encode(), digest_size=16).hexdigest()

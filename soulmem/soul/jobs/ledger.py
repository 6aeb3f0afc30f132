"""Which runs of a job are unfinished, and which process is at work on each.

A job has a row of its own among the souls, in the space "job", and its runs are that row's inbox.
So a run has an owner for as long as that process lives, just as a perception does.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from hashlib import blake2b

import anyio

from soulmem.core.errors import StoreError
from soulmem.core.frozen import new_id
from soulmem.store import inbox, souls
from soulmem.store.db.database import Tx, encode, from_micros, to_micros
from soulmem.store.db.engine import Engine
from soulmem.store.souls import SoulRow

_WAIT_SECONDS = 0.25


class Ledger:
    """The runs of one blueprint's job. A scheduled run's id is its time."""

    def __init__(self, engine: Engine, blueprint: str, job: str) -> None:
        self._engine = engine
        self._id = _digest([blueprint, job])

    @asynccontextmanager
    async def hold(self, at: datetime | None, only: Sequence[str] | None) -> AsyncIterator[str]:
        """Take the run that is scheduled `at` a time, or else an unfinished or a new one.

        This waits while another process has that run. Only leaving with no error finishes it.
        """
        body = {"only": None if only is None else _digest(sorted(only)), "scheduled": bool(at)}
        run = at.isoformat() if at else None
        ticket = self._engine.issue_ticket()

        def take(tx: Tx) -> tuple[str, bool]:
            row = self._row(tx)
            unfinished = (e.id for e in inbox.pending(tx, row) if e.body["only"] == body["only"])
            id = run or next(unfinished, None) or new_id(6)
            entry = inbox.get(tx, row, id)
            if entry is None:
                inbox.put(tx, row, id, body, ticket)
            elif self._engine.is_valid(tx, entry.owner):
                return id, False
            else:
                inbox.claim(tx, row, id, ticket)
            if at and only is None:
                row.update(tx, active=max(row.active, to_micros(at)))
            return id, True

        def release(tx: Tx) -> None:
            sql = "UPDATE inbox SET owner = NULL WHERE soul = ? AND owner = ?"
            tx.run(sql, self._row(tx).key, ticket)

        try:
            while True:
                run, taken = await self._engine.write(take)
                if taken:
                    break
                await anyio.sleep(_WAIT_SECONDS)
            yield run
            await self._engine.write(lambda tx: inbox.settle(tx, self._row(tx), run, "done"))
        except BaseException:
            with anyio.CancelScope(shield=True), suppress(StoreError):
                await self._engine.write(release)
            raise
        finally:
            self._engine.return_ticket(ticket)

    async def schedule(self, now: datetime) -> tuple[datetime | None, datetime]:
        """The oldest scheduled run that is unfinished, and the time up to which all were begun."""

        def read(tx: Tx) -> tuple[datetime | None, datetime]:
            row = self._row(tx)
            if not row.active:  # Times from before anyone kept the schedule were not missed.
                row.update(tx, active=to_micros(now))
            whole = {"only": None, "scheduled": True}
            times = (
                datetime.fromisoformat(e.id) for e in inbox.pending(tx, row) if e.body == whole
            )
            return next(times, None), from_micros(row.active)

        return await self._engine.write(read)

    def _row(self, tx: Tx) -> SoulRow:
        return souls.ensure(tx, self._id, "job")


def _digest(names: Sequence[str]) -> str:
    return blake2b(encode(names).encode(), digest_size=16).hexdigest()

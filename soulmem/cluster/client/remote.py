"""`Remote`: the client's side of a soul whose turns run on workers."""

from datetime import UTC, datetime

import anyio

from soulmem.cluster.client.turn import LOOK_SECONDS, Handover, Patience
from soulmem.cluster.fleet import Fleet
from soulmem.soul import subprocesses
from soulmem.soul.errors import TurnTimeoutError
from soulmem.soul.perception import Perception
from soulmem.soul.reply import Listener, TurnReply
from soulmem.soul.runtime.embedded import too_late
from soulmem.soul.seat import Seat
from soulmem.store import inbox
from soulmem.store.db.database import Tx
from soulmem.store.revisions.load import Version
from soulmem.store.souls import SoulRow

PATIENCE = 30
"""The seconds that a caller with no timeout waits for a worker, or for the database to return."""


class Remote:
    """The `Runtime` that stores each perception, calls a worker, and follows the reply."""

    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        self._fleet = Fleet(seat.store, seat.blueprint.stored_as)
        self._door = anyio.Lock(fast_acquire=True)

    async def start(self) -> None:
        """Workers see to the work that was left."""

    async def submit(
        self, perception: Perception, listener: Listener | None = None, timeout: float | None = None
    ) -> TurnReply:
        seconds = PATIENCE if timeout is None else timeout
        async with Handover(self._seat, self._fleet, perception, listener) as handover:
            with anyio.move_on_after(timeout):
                async with self._door:  # Perceptions are stored in the order that they were sent.
                    await handover.begin()
                if reply := await handover.follow(Patience(seconds)):
                    return reply
            if timeout is not None and await self._seat.engine.read(self._is_staffed):
                raise too_late(perception, timeout)
            raise self._no_worker(seconds, f"send it again with id={perception.id!r}")

    async def idle(self) -> None:
        def look(tx: Tx, soul: SoulRow, head: Version) -> tuple[bool, bool]:
            now = datetime.now(UTC)  # Workers keep real time, whatever clock this soul was given.
            busy = (
                any(timer.due <= now for timer in head.mind.timers)
                or subprocesses.next_due(self._seat, head.mind) is not None
                or bool(inbox.pending(tx, soul))
            )
            return busy, bool(self._fleet.beating(tx))

        patience, called = Patience(PATIENCE), False
        with self._seat.engine.watch(self._seat.soul_id) as changed:
            while True:
                busy, staffed = await self._seat.read(look)
                if not busy:
                    return await self._seat.mirror()
                if patience.runs_out(in_trouble=not staffed):
                    raise self._no_worker(PATIENCE, "wait again")
                if not called:  # An embedded soul may have left work that no worker knows of.
                    await self._seat.write(lambda tx, soul, head: self._fleet.call(tx, soul.key))
                    called = True
                await changed.wait(LOOK_SECONDS)

    async def aclose(self) -> None:
        """Nothing runs here."""

    def _is_staffed(self, tx: Tx) -> bool:
        return any(self._fleet.database.is_present(tx, name) for name in self._fleet.beating(tx))

    def _no_worker(self, seconds: float, then: str) -> TurnTimeoutError:
        return TurnTimeoutError(
            f"No worker for {self._seat.blueprint.name} is alive on "
            f"{self._fleet.database.location}, and none came within {seconds:g} s. "
            f"Start one with `soulmem worker MODULE:BLUEPRINT --store URL`, then {then}."
        )

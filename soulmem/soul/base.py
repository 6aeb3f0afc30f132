"""`SoulBase`: what all of a `Soul`'s methods share, which is the way to its runtime."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import anyio

from soulmem.core.content import Content
from soulmem.core.errors import UsageError
from soulmem.core.frozen import EMPTY, new_id
from soulmem.soul.config import SoulConfig
from soulmem.soul.perception import OWN_PREFIX, Kind, Perception
from soulmem.soul.reply import Listener, TurnReply
from soulmem.soul.runtime.embedded import Runtime
from soulmem.soul.runtime.runner import check_outside_turn
from soulmem.soul.stream import ReplyStream
from soulmem.store.background import Background
from soulmem.store.db.engine import POLL_SECONDS
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx


class SoulBase:
    """Turns a caller's arguments into perceptions, and submits them while the soul is open."""

    def __init__(self, config: SoulConfig, soul: SoulStore, runtime: Runtime) -> None:
        self._config, self._soul, self._runtime = config, soul, runtime
        self._now = config.clock.now
        self._streams = Background()
        self._closed = False

    def _perceive(
        self,
        content: Content | Perception,
        action: str | None = None,
        data: Mapping[str, Any] = EMPTY,
        name: str | None = None,
        id: str | None = None,
        conversation: str | None = None,
        *,
        kind: Kind = "message",
        replaces: str | None = None,
    ) -> Perception:
        given = {"action": action, "data": data or None, "name": name, "id": id}
        given |= {"conversation": conversation}
        fields: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        sent = content if isinstance(content, Perception) else Perception(content)
        perception = replace(sent, kind=kind, replaces=replaces, time=self._now(), **fields)
        if not perception.content and not perception.action:
            raise UsageError('There is nothing to send. Pass text, content parts or action="...".')
        return perception

    def _command(self, kind: Kind, **data: object) -> Perception:
        """Make a command, such as a rewind, wait in the inbox, so that it cannot race a turn."""
        id = f"{OWN_PREFIX}{kind}:{new_id()}"
        given = {name: value for name, value in data.items() if value is not None}
        return Perception(kind=kind, data=given, id=id, time=self._now())

    def _stream(self, perception: Perception, timeout: float | None) -> ReplyStream:
        self._check_open()
        return ReplyStream(self._streams, lambda to: self._submit(perception, to, timeout))

    async def _submit(
        self, perception: Perception, listener: Listener | None = None, timeout: float | None = None
    ) -> TurnReply:
        self._check_open()
        return await self._runtime.submit(perception, listener, timeout)

    def _check_open(self) -> None:
        if self._closed:
            raise UsageError(
                f"Soul {self._soul.id!r} is closed. Use it inside its `async with` block."
            )
        check_outside_turn(self._soul)

    async def _aclose(self) -> None:
        self._closed = True
        await self._streams.aclose()
        await self._runtime.aclose()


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

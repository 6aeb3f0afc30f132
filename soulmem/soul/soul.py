"""`Soul`: an open soul, to send messages to and to inspect."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

from soulmem.core.block import Block
from soulmem.core.content import Content
from soulmem.core.errors import ConflictError
from soulmem.core.frozen import EMPTY
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.approvals import SoulApprovals
from soulmem.soul.forgetting import SoulForgetting
from soulmem.soul.history import SoulHistory
from soulmem.soul.perception import Perception
from soulmem.soul.reply import TurnReply
from soulmem.soul.stream import ReplyStream
from soulmem.store import edits
from soulmem.store.log import EventLog
from soulmem.store.mind import Mind
from soulmem.store.revisions.commit import Cause
from soulmem.store.soul_tx import SoulTx
from soulmem.store.store import Store
from soulmem.store.zones import zone_name, zone_named


class Soul(SoulHistory, SoulApprovals, SoulForgetting):
    """An open soul. Get one with `async with blueprint.open(soul_id) as soul`.

    Its properties show the newest revision that this object has seen. Every awaited method
    also loads what other processes have committed.
    """

    @property
    def id(self) -> str:
        """The id that it was opened with."""
        return self._soul.id

    @property
    def memory(self) -> WorkingMemory:
        """Its working memory, ready for steps of your own."""
        return self.mind.memory.with_model(self._config.model)

    @property
    def mind(self) -> Mind:
        """Everything that a revision stores: memory, process, state, data and timers."""
        return self._soul.head.mind

    @property
    def revision(self) -> int:
        """The number of its newest revision."""
        return self._soul.head.revision

    @property
    def events(self) -> EventLog:
        """Its event log, to search, list or subscribe to."""
        return self.store.event_log(self.id).in_zone(zone_named(self.zone))

    @property
    def store(self) -> Store:
        """The store that it lives in."""
        return self._soul.store

    @property
    def zone(self) -> str | None:
        """The name of its time zone: its own, or else its blueprint's, or None."""
        return self.mind.zone or self._config.zone

    async def set_zone(self, zone: str | ZoneInfo | None) -> None:
        """Store this soul's own time zone, such as "Europe/Oslo". None means the blueprint's."""
        name = zone_name(zone)
        await self._soul.commit(lambda tx: edits.set_zone(tx, name, self._now()))

    # Turns

    async def send(
        self,
        content: Content | Perception = "",
        *,
        action: str | None = None,
        data: Mapping[str, Any] = EMPTY,
        name: str | None = None,
        id: str | None = None,
        conversation: str | None = None,
        timeout: float | None = None,
    ) -> TurnReply:
        """Send text, content parts or an `action` with `data`, and return the committed reply.

        Sending an `id` again returns the first reply and runs nothing, unless that turn failed.
        `name` is the speaker's. `timeout` is in seconds, and counts the wait for earlier turns.
        """
        perception = self._perceive(content, action, data, name, id, conversation)
        return await self._submit(perception, None, timeout)

    def stream(
        self,
        content: Content | Perception = "",
        *,
        action: str | None = None,
        data: Mapping[str, Any] = EMPTY,
        name: str | None = None,
        id: str | None = None,
        conversation: str | None = None,
        timeout: float | None = None,
    ) -> ReplyStream:
        """Like `send`, but stream the reply. Use it with `async with`."""
        return self._stream(self._perceive(content, action, data, name, id, conversation), timeout)

    async def hear(
        self,
        content: Content | Perception = "",
        *,
        action: str | None = None,
        data: Mapping[str, Any] = EMPTY,
        name: str | None = None,
        id: str | None = None,
        conversation: str | None = None,
        timeout: float | None = None,
    ) -> int:
        """Remember and log a message without answering it, and return the new revision's number.

        It takes the arguments of `send`, waits its turn, and passes through the integrator.
        """
        perception = self._perceive(content, action, data, name, id, conversation, kind="heard")
        return (await self._submit(perception, None, timeout)).revision

    async def interrupt(self) -> bool:
        """Stop the running turn, and return True once it has stopped, or False if there was none.

        The soul keeps the message, the speech that was delivered, and each finished tool call with
        its edits. The turn's sender gets a reply that is marked `interrupted`.
        """
        self._check_open()
        await self._streams.wait_until_started()  # A stream that was just entered counts too.
        return await self._runtime.interrupt()

    async def idle(self) -> None:
        """Wait until no turn, due timer or subprocess is left."""
        self._check_open()
        await self._runtime.idle()

    async def refresh(self) -> None:
        """Load what other processes have committed."""
        await self._soul.refresh()

    # Blocks. An edit commits at once, and a running turn merges its own edits with it.

    async def edit_block(
        self,
        label: str,
        value: str,
        *,
        based_on: str | None = None,
        author: str = "user",
        reasoning: str = "",
    ) -> Block:
        """Set a block's value, whatever its `edits` policy.

        `based_on` is the value that you edited. Changes made since are kept, or if they touch the
        same lines, `ConflictError` is raised. For a shared block it defaults to that in `memory`.
        """
        seen = self.mind.memory.blocks.get(label)
        base = seen.value if based_on is None and seen and seen.shared else based_on
        try:
            return await self._soul.commit(
                lambda tx: edits.edit(tx, label, value, base, author, reasoning, self._now())
            )
        except ConflictError:
            await self.refresh()
            raise

    def __repr__(self) -> str:
        return f"<Soul {self.id!r} of {self._config.name}, revision {self.revision}>"


async def revise(soul: Soul, change: Callable[[WorkingMemory], WorkingMemory], author: str) -> None:
    """Commit a change to a soul's name or block settings."""

    def work(tx: SoulTx) -> None:
        mind = replace(tx.head.mind, memory=change(tx.head.mind.memory))
        tx.commit(mind, Cause("blueprint", soul._now(), author))

    await soul._soul.commit(work)

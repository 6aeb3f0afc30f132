"""`Soul`: a running character that lasts."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from soulmem.core.block import Block
from soulmem.core.content import Content
from soulmem.core.errors import ConflictError, UsageError
from soulmem.core.frozen import EMPTY, new_id
from soulmem.core.proposal import Proposal
from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.perception import OWN_PREFIX, Kind, Perception
from soulmem.soul.reply import Listener, TurnReply
from soulmem.soul.run.processes import check_outside
from soulmem.soul.runtime.embedded import Runtime
from soulmem.soul.seat import Seat
from soulmem.soul.stream import ReplyStream
from soulmem.store.background import Background
from soulmem.store.history import Revision
from soulmem.store.log import EventLog
from soulmem.store.mind import Mind
from soulmem.store.revisions import edits
from soulmem.store.store import Store
from soulmem.store.transfer import export as transfer


class Soul:
    """An open soul. Get one with `async with blueprint.open(soul_id) as soul`.

    Its properties show the newest revision that this object has seen. Every awaited method
    catches up with what other processes have committed.
    """

    def __init__(self, seat: Seat, runtime: Runtime) -> None:
        self._seat = seat
        self._runtime = runtime
        self._streams = Background()
        self._closed = False

    @property
    def id(self) -> str:
        """The id that it was opened with."""
        return self._seat.soul_id

    @property
    def memory(self) -> WorkingMemory:
        """Its working memory, ready for steps of your own."""
        return self.mind.memory.with_model(self._seat.model)

    @property
    def mind(self) -> Mind:
        """All that a revision covers: memory, process, state, data and timers."""
        return self._seat.head.mind

    @property
    def revision(self) -> int:
        """The number of its newest revision."""
        return self._seat.head.revision

    @property
    def events(self) -> EventLog:
        """Its event log, to search, list or subscribe to."""
        return self.store.event_log(self.id)

    @property
    def store(self) -> Store:
        """The store that it lives in."""
        return self._seat.store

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
        """`send`, with the reply as it is spoken. Use it with `async with`."""
        return self._stream(self._perceive(content, action, data, name, id, conversation), timeout)

    async def idle(self) -> None:
        """Wait until no turn, due timer or subprocess is left."""
        self._check_open()
        await self._runtime.idle()

    async def refresh(self) -> None:
        """Catch up with what other processes have committed."""
        await self._seat.refresh()

    # History

    async def history(
        self, *, before: int | None = None, limit: int | None = None
    ) -> list[Revision]:
        """Its revisions, oldest first: all, or the last `limit` below revision `before`."""
        await self.refresh()
        return await self.store.history(self.id, before=before, limit=limit)

    async def rewind(self, revision: int) -> int:
        """Bring back the whole mind of a revision, as a new one whose number is returned."""
        if type(revision) is not int:
            raise UsageError(
                f"rewind takes a number, such as reply.revision, not {revision!r:.60}."
            )
        return (await self._submit(self._order("rewind", {"revision": revision}))).revision

    async def undo(self) -> int:
        """Rewind to before the last turn, keeping the approvals and edits made since."""
        return (await self._submit(self._order("rewind"))).revision

    async def regenerate(self) -> TurnReply:
        """Undo the last turn and run its perception again, both or neither."""
        return await self._submit(self._order("regenerate"))

    def stream_regenerate(self) -> ReplyStream:
        """`regenerate`, with the reply as it is spoken."""
        return self._stream(self._order("regenerate"), None)

    async def fork(self, new_id: str, *, revision: int | None = None) -> str:
        """Copy the soul, as it is or was at a revision, without its timers. Returns the new id."""
        now = self._seat.clock.now()
        await self._seat.write(lambda tx, soul, _: transfer.fork(tx, soul, new_id, revision, now))
        return new_id

    async def export(self) -> dict[str, Any]:
        """The whole soul as JSON data, for `store.import_soul`."""
        return await self.store.export_soul(self.id)

    # Blocks. These commit at once, and a turn that is running joins its own edits to them.

    async def proposals(self) -> tuple[Proposal, ...]:
        """The proposals that wait for approval, oldest first."""
        await self.refresh()
        return self.mind.memory.blocks.proposals

    async def approve(self, id: str, *, author: str = "user") -> None:
        """Apply a proposal. `ConflictError` if it is settled, or its text has changed since."""
        now = self._seat.clock.now()
        await self._seat.commit(
            lambda tx, soul, head: edits.approve(tx, soul, head, id, author, now)
        )

    async def reject(self, id: str, reason: str = "", *, author: str = "user") -> None:
        """Turn a proposal down. The model is told the reason."""
        now = self._seat.clock.now()
        await self._seat.commit(
            lambda tx, soul, head: edits.reject(tx, soul, head, id, reason, author, now)
        )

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

        `based_on` is the value that was edited: what changed since is kept, or `ConflictError` is
        raised. For a shared block it defaults to the value in `memory`.
        """
        seen = self.mind.memory.blocks.get(label)
        base = seen.value if based_on is None and seen and seen.shared else based_on
        now = self._seat.clock.now()
        try:
            version = await self._seat.commit(
                lambda tx, soul, head: edits.edit(
                    tx, soul, head, label, value, base, author, reasoning, now
                )
            )
        except ConflictError:
            await self.refresh()
            raise
        return version.mind.memory.blocks[label]

    def _perceive(
        self,
        content: Content | Perception,
        action: str | None,
        data: Mapping[str, Any],
        name: str | None,
        id: str | None,
        conversation: str | None,
    ) -> Perception:
        given = {"action": action, "data": data or None, "name": name, "id": id}
        given |= {"conversation": conversation}
        fields: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        sent = content if isinstance(content, Perception) else Perception(content)
        perception = replace(sent, kind="message", time=self._seat.clock.now(), **fields)
        if not perception.content and not perception.action:
            raise UsageError('There is nothing to send. Pass text, content parts or action="...".')
        return perception

    def _order(self, kind: Kind, data: Mapping[str, Any] = EMPTY) -> Perception:
        """Going back waits in the inbox like any input, so it cannot race a turn."""
        id = f"{OWN_PREFIX}{kind}:{new_id()}"
        return Perception(kind=kind, data=data, id=id, time=self._seat.clock.now())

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
            raise UsageError(f"Soul {self.id!r} is closed. Use it inside its `async with` block.")
        check_outside(self._seat)

    async def _aclose(self) -> None:
        self._closed = True
        await self._streams.aclose()
        await self._runtime.aclose()

    def __repr__(self) -> str:
        return f"<Soul {self.id!r} of {self._seat.blueprint.name}, revision {self.revision}>"

"""The methods of a `Soul` that decide on what waits for a person: proposals and tool calls."""

from functools import partial

from soulmem.core.proposal import Proposal
from soulmem.soul.base import SoulBase
from soulmem.soul.reply import Listener, TurnReply
from soulmem.soul.run.tools import is_call_id
from soulmem.soul.runtime import decisions
from soulmem.soul.stream import ReplyStream
from soulmem.store import edits
from soulmem.store.mind import PendingCall


class SoulApprovals(SoulBase):
    """Lists, approves and rejects proposals and calls."""

    async def proposals(self) -> tuple[Proposal, ...]:
        """Return the proposals that are waiting for approval, oldest first."""
        return await self._soul.read(lambda tx: tx.head.mind.memory.blocks.proposals)

    async def pending_calls(self) -> tuple[PendingCall, ...]:
        """Return the tool calls that are waiting for approval, oldest first."""
        return await self._soul.read(decisions.waiting_calls)

    async def unknown_calls(self) -> tuple[PendingCall, ...]:
        """Return the approved calls that were cut off, and may or may not have taken effect.

        None is run again unless you call `approve(id, again=True)`. `reject` dismisses one.
        """
        return await self._soul.read(decisions.unknown_calls)

    async def approve(
        self, id: str, *, author: str = "user", again: bool = False
    ) -> TurnReply | None:
        """Apply a proposal, or run a call and return the reply that the soul then gives.

        Raises `ConflictError` if it is no longer waiting, or a proposal no longer fits its block.
        A call's result is stored before the reply begins, so it stays if the reply fails.
        """
        if is_call_id(id):
            return await self._decide(id, author, None, again)
        await self._soul.commit(lambda tx: edits.approve(tx, id, author, self._now()))
        return None

    async def reject(self, id: str, reason: str = "", *, author: str = "user") -> TurnReply | None:
        """Reject a proposal, or reject a call and return the reply. The model reads the reason."""
        if is_call_id(id):
            return await self._decide(id, author, reason or "", again=False)
        await self._soul.commit(lambda tx: edits.reject(tx, id, reason, author, self._now()))
        return None

    def stream_approve(self, id: str, *, author: str = "user", again: bool = False) -> ReplyStream:
        """Like `approve` for a call, but stream its progress and the reply."""
        return ReplyStream(self._streams, partial(self._decide, id, author, None, again))

    def stream_reject(self, id: str, reason: str = "", *, author: str = "user") -> ReplyStream:
        """Like `reject` for a call, but stream the reply."""
        return ReplyStream(self._streams, partial(self._decide, id, author, reason or "", False))

    async def _decide(
        self, id: str, author: str, reason: str | None, again: bool, to: Listener | None = None
    ) -> TurnReply:
        self._check_open()
        decision = await self._soul.read(
            lambda tx: decisions.new_decision(tx, id, author, self._now(), reason, again)
        )
        return await self._submit(decision, to)

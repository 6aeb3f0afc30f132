"""Starts the turn that a chat asks for: a new message, a regenerate or an edit."""

from dataclasses import dataclass
from functools import partial

from soulmem.core.content import to_content
from soulmem.core.memory import Role
from soulmem.server.access import Caller
from soulmem.server.front_ends.chat import Chat
from soulmem.server.front_ends.matching import Match, is_settled, match, place_of
from soulmem.server.turns import Operation, RunningTurn, editing, regenerating, sending
from soulmem.soul import Perception, Soul
from soulmem.soul.base import pending_after
from soulmem.store import Revision

_PAGES = (4, 8, 16, 32)
"""How many revisions to read at a time, going back. Most requests need only the first few."""


@dataclass(frozen=True, slots=True)
class Past:
    """A soul's latest revisions. It `is_busy` if a message is on its way to becoming one."""

    revisions: list[Revision]
    is_busy: bool = False


async def read_past(caller: Caller, soul_id: str, chat: Chat) -> Past:
    """Return what a chat is to be matched with, once any turn that it redoes has ended.

    A turn goes on after its client has stopped it, and that client may regenerate it at once.
    """
    if await caller.host.find(soul_id) is None:
        return Past([])
    async with caller.host.soul(soul_id) as soul:
        pending = await pending_after(soul, partial(_redoes, chat))
        is_busy = any(each.kind in ("message", "heard", "decision") for each in pending)
        return Past(await _latest_revisions(soul, chat), is_busy)


async def start_turn(
    caller: Caller, soul_id: str, chat: Chat, past: Past, *, key: str | None, streamed: bool
) -> RunningTurn:
    """Start a chat's turn. With an idempotency `key`, it is always a message with that id."""
    found = match(chat, past.revisions)
    message = Perception(
        chat.message.content or "",
        name=chat.message.name,
        id=key or found.message_id,
        conversation=found.conversation,
    )
    operation = sending(message)
    if (found.replaces or found.chosen) and not key and not past.is_busy:
        async with caller.host.soul(soul_id) as soul:
            operation = await _going_back(soul, message, found, past.revisions[-1].number)
    return RunningTurn(caller, soul_id, operation, streamed=streamed)


async def _latest_revisions(soul: Soul, chat: Chat) -> list[Revision]:
    revisions: list[Revision] = []
    for size in _PAGES:
        page = await soul.history(before=revisions[0].number if revisions else None, limit=size)
        revisions = page + revisions
        # An import is slow to read, and no turn from before it would be taken back.
        is_end = len(page) < size or any(revision.kind == "import" for revision in page)
        if is_end or is_settled(chat, revisions):
            break
    return revisions


def _redoes(chat: Chat, pending: Perception) -> bool:
    """Return True if a chat may be a regenerate, edit or continue of a turn that has not ended."""
    if not (chat.id or chat.reply or chat.last_exchange):
        return False
    if pending.kind in ("regenerate", "choose"):
        return True
    # A program may send a second message before it has added the first one to its chat.
    is_same = chat.id is not None or pending.content == to_content(chat.message.content or "")
    return is_same and place_of(pending.id) == chat.place


async def _going_back(soul: Soul, message: Perception, found: Match, seen: int) -> Operation:
    if found.chosen:
        await soul.choose(found.chosen.number, if_revision=seen)
    if found.replaces is None or (id := found.replaces.perception_id) is None:
        return sending(message)
    last = next((record for record in reversed(soul.memory) if record.role == Role.USER), None)
    if found.is_last and last and last.content == message.content:
        return regenerating(seen)
    return editing(id, message, seen)

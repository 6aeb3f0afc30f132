"""Compares a resent chat with a soul's latest turns, to tell a new message from a changed one.

The id of each message records its thread, which stands for its chat, and its `Chat.place`. So any
server can match a request from the store alone. Whatever is in doubt counts as a new message.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from soulmem.core.frozen import new_id
from soulmem.server.front_ends.chat import Chat, Exchange, digest, text_of
from soulmem.store import Revision, events

_ID = re.compile(r"chat-(\w+)-(\w+)-\w+")
_HEARD = (events.USER_MESSAGE, events.USER_ACTION)


class Turn(NamedTuple):
    """A live revision that holds someone's input. It has no `thread` if that came another way."""

    revision: Revision
    thread: str | None
    place: str | None


@dataclass(frozen=True, slots=True)
class Match:
    """Where a chat's newest message belongs. A `conversation` of None is the soul's present one.

    `replaces` is the turn that it regenerates or edits, and `is_last` says that none came later.
    `chosen` is an earlier reply to the last message, if the user has gone back to that reply.
    """

    message_id: str
    conversation: str | None
    replaces: Revision | None = None
    is_last: bool = False
    chosen: Revision | None = None


def match(chat: Chat, revisions: Sequence[Revision]) -> Match:
    """Place a chat's newest message among a soul's latest revisions."""
    turns, exchange = _live_turns(revisions), chat.last_exchange
    own = _own(chat, turns)
    shown = [turn for turn in own if exchange and _shows(exchange, turn.revision)]
    if shown and shown[-1] is own[-1]:
        return _added(chat, shown[-1], turns)
    if replaced := _replaced(chat, turns, shown):
        revision, is_last = replaced.revision, replaced is turns[-1]
        return Match(_new_id(chat, replaced.thread), _conversation(revision), revision, is_last)
    if exchange and own and (last := own[-1]) is turns[-1] and last.thread:
        for other in reversed(revisions):
            is_alternative = other.perception_id == last.revision.perception_id
            if is_alternative and not other.error and _shows(exchange, other):
                return Match(_new_id(chat, last.thread), chat.id, chosen=other)
    return _added(chat, shown[-1] if shown else None, turns)


def is_settled(chat: Chat, revisions: Sequence[Revision]) -> bool:
    """Return True if these revisions show that the message is new, so older ones are not needed."""
    own, exchange = _own(chat, _live_turns(revisions)), chat.last_exchange
    if chat.reply or not own:
        return False
    if exchange is None:
        return chat.id is None and len(own) > 1
    return _shows(exchange, own[-1].revision)


def unseen_rest(chat: Chat, revisions: Sequence[Revision]) -> str | None:
    """For a chat that ends with a reply, return what the soul said after that text, or "".

    Return None if the soul has not answered the message, so that the text is only a prefill.
    """
    if not chat.reply:
        return None
    asked = text_of(chat.message)
    for revision in sorted(revisions, key=lambda r: (r.live, r.number), reverse=True):
        if _shows(Exchange(asked, chat.reply), revision):
            return revision.said.strip().partition(chat.reply)[2]
    # The user may have rewritten the reply.
    last = _live_turns(revisions)[-1:]
    return "" if any(t.place == chat.place and _heard(asked, t.revision) for t in last) else None


def place_of(message_id: str) -> str | None:
    """Return the `Chat.place` at which a message was sent, or None if it came another way."""
    return found[2] if (found := _ID.fullmatch(message_id)) else None


def _added(chat: Chat, follows: Turn | None, turns: list[Turn]) -> Match:
    """Match a message that takes nothing back."""
    conversation = None
    if follows is not None and follows is not turns[-1]:
        conversation = _conversation(follows.revision)
    elif chat.last_exchange is None and turns and _is_in_a_chat(turns[-1], turns):
        conversation = new_id(5)
    return Match(_new_id(chat, follows.thread if follows else None), chat.id or conversation)


def _is_in_a_chat(turn: Turn, turns: list[Turn]) -> bool:
    """Return False for a client that sends only its newest message, and so never starts a chat."""
    is_named = turn.thread == digest(_conversation(turn.revision))
    return bool(turn.thread) and (is_named or sum(t.thread == turn.thread for t in turns) > 1)


def _replaced(chat: Chat, turns: list[Turn], shown: list[Turn]) -> Turn | None:
    """Return the turn that was sent at the same place in this chat, if it is safe to take back."""
    found = [number for number, turn in enumerate(turns) if turn.place == chat.place]
    if not found or chat.reply:
        return None
    turn, *later = turns[found[-1] :]
    if any(each.thread != turn.thread for each in later):
        return None  # It would also take back what was said in another chat, or by another route.
    if chat.last_exchange is None:
        is_repeated = not later and _heard(text_of(chat.message), turn.revision)
        is_certain = chat.id is not None and (chat.starts_here or is_repeated)
    else:
        # With no id, the chat must show a real reply, and one that no other chat shows.
        is_certain = chat.id is not None or len({each.thread for each in shown}) == 1
    return turn if is_certain else None


def _live_turns(revisions: Sequence[Revision]) -> list[Turn]:
    turns = []
    for revision in revisions:
        has_input = revision.kind == "turn" or any(e.type in _HEARD for e in revision.events)
        if revision.live and has_input and revision.events:
            found = None if revision.merged_ids else _ID.fullmatch(revision.perception_id or "")
            turns.append(Turn(revision, found[1] if found else None, found[2] if found else None))
    return turns


def _own(chat: Chat, turns: list[Turn]) -> list[Turn]:
    """Return the turns that may be this chat's."""
    return [turn for turn in turns if chat.id is None or turn.thread == digest(chat.id)]


def _shows(exchange: Exchange, revision: Revision) -> bool:
    """Return True if an exchange is this turn. Its reply may have been stopped, or added to."""
    shown, said = (" ".join(text.split()) for text in (exchange.answered, revision.said))
    is_reply = bool(shown and said) and (said.startswith(shown) or shown.startswith(said))
    return is_reply and _heard(exchange.asked, revision)


def _heard(asked: str, revision: Revision) -> bool:
    """Return True if a turn heard this text, perhaps after a document that was sent only once."""
    heard, asked = revision.heard.strip(), asked.strip()
    return heard == asked or heard.endswith(f"\n{asked}")


def _new_id(chat: Chat, thread: str | None) -> str:
    thread = digest(chat.id) if chat.id else thread or new_id(6)
    return f"chat-{thread}-{chat.place}-{new_id(6)}"


def _conversation(revision: Revision) -> str:
    return revision.events[0].conversation

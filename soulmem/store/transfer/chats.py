"""Turns past chats into log entries and a starting memory.

The log gets every message, so all can be searched. A mind gets only the newest, because it is
loaded for every turn, and the first turn would otherwise have to summarize all the rest.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate

from soulmem.core.memory import Memory, Role
from soulmem.core.working_memory import WorkingMemory
from soulmem.steps.tokens import shortened, size_of
from soulmem.store import events
from soulmem.store.events import PastEntry

IMPORT = "import"
"""The kind of a revision that adds chats to a soul that exists."""

_KEPT_TOKENS = 2000
_TYPES = {Role.USER: events.USER_MESSAGE, Role.ASSISTANT: events.AGENT_MESSAGE}


def entries_of(chats: Iterable[WorkingMemory]) -> Iterator[PastEntry]:
    """Yield an entry for each message. A chat gets the same conversation id in every import."""
    seen: Counter[bytes] = Counter()
    for chat in chats:
        if said := [record for record in chat if record.role in _TYPES and record.text]:
            first = said[0]
            key = _digest(str(first.metadata.get("chat") or f"{first.timestamp} {first.text}"))
            seen[key] += 1
            conversation = _digest(f"{seen[key]} {key.hex()}").hex()[:12]
            yield from (_entry(record, chat.soul_name, conversation) for record in said)


def newest_part(chat: WorkingMemory) -> list[Memory]:
    """Return as much of the end of a chat as a mind starts with."""
    talk = list(filter(is_talk, chat))
    sizes = accumulate(size_of([record]) for record in reversed(talk))
    count = next((n for n, size in enumerate(sizes) if size > _KEPT_TOKENS), len(talk))
    if count == len(talk):
        return talk
    kept = talk[-max(count, 1) :]
    start = next((place for place, record in enumerate(kept) if record.role is Role.USER), 0)
    return [shortened(record, _KEPT_TOKENS) for record in kept[start:]]


def is_talk(record: Memory) -> bool:
    """Return True for a record of the conversation, and False for a system record or a region's."""
    return record.region is None and record.role is not Role.SYSTEM


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def _entry(record: Memory, soul_name: str, conversation: str) -> PastEntry:
    source = record.name or ("user" if record.role is Role.USER else soul_name)
    when = record.timestamp, conversation
    return PastEntry(_TYPES[record.role], record.text, source=source, when=when)

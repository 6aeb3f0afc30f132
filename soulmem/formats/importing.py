"""`import_chats`: gives a soul the chats that `load_chats` has read."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial

from soulmem.core.errors import UsageError
from soulmem.core.memory import Role
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall.progress import passing_over_the_past
from soulmem.soul.learning import LEARNING
from soulmem.store import Store
from soulmem.store.events import MESSAGES, PastEntry
from soulmem.store.ids import no_such_soul
from soulmem.store.mind import Mind
from soulmem.store.revisions.commit import Cause
from soulmem.store.soul_store import SoulStore
from soulmem.store.soul_tx import SoulTx
from soulmem.store.transfer.chats import IMPORT, entries_of, is_talk, newest_part

# Other souls wait while one piece is written. Both are in characters.
_PIECE = 400_000
_PER_MESSAGE = 200


async def import_chats(
    store: Store,
    soul_id: str,
    chats: Iterable[WorkingMemory],
    *,
    progress: Callable[[int], object] | None = None,
) -> int:
    """Add each chat to a soul's log as a conversation, and return how many messages were new.

    The soul is created if there is none. If it has not been spoken to, it goes on from the end of
    the latest chat. Long chats are stored as several revisions, and `progress` gets the number of
    messages done after each. Messages that the soul has are skipped, so to finish an import that
    was interrupted, repeat it.
    """
    given = [chats] if isinstance(chats, WorkingMemory) else list(chats)
    if not all(isinstance(chat, WorkingMemory) for chat in given):
        raise UsageError("import_chats takes a list of WorkingMemory, such as load_chats returns.")
    if not (given := [chat for chat in given if chat]):
        return 0
    soul, done, added = SoulStore(store, soul_id), 0, 0
    writer = _Writer(max(reversed(given), key=lambda chat: chat[-1].timestamp))
    for piece in _pieces(entries_of(given)):
        if not done:
            await soul.create(lambda tx: None)
        write = partial(writer.write, piece, store.clock.now())
        if (count := await soul.if_exists(write, write=True, notify=True)) is None:
            raise no_such_soul(soul_id)  # It was deleted meanwhile.
        done, added = done + len(piece), added + count
        if progress:
            progress(done)
    return added


def _pieces(entries: Iterable[PastEntry]) -> Iterator[list[PastEntry]]:
    piece, size = list[PastEntry](), 0
    for entry in entries:
        piece.append(entry)
        if (size := size + len(entry.text) + _PER_MESSAGE) >= _PIECE:
            yield piece
            piece, size = [], 0
    if piece:
        yield piece


class _Writer:
    """Commits the pieces of one import, in order."""

    def __init__(self, latest: WorkingMemory) -> None:
        self._latest = latest
        self._conversation: str | None = None
        self._known: Counter[tuple[str, str]] = Counter()

    def write(self, piece: Sequence[PastEntry], now: datetime, tx: SoulTx) -> int:
        """Commit the entries that the soul lacks, and return how many there were."""
        if not (new := [entry for entry in piece if not self._is_known(tx, entry)]):
            return 0
        mind = Mind(self._latest[:0]) if tx.is_new else tx.head.mind
        kind = "created" if tx.is_new else IMPORT
        tx.commit(self._going_on(mind), Cause(kind, now, "user", entries=new))
        if LEARNING.name in mind.reflected:  # It learns only from new messages.
            tx.log.append(passing_over_the_past(tx.log), now)
        return len(new)

    def _is_known(self, tx: SoulTx, entry: PastEntry) -> bool:
        if (conversation := entry.when and entry.when[1]) != self._conversation:
            logged = tx.log.list(conversation=conversation, types=MESSAGES)
            self._conversation = conversation
            self._known = Counter((event.type, event.text) for event in logged)
        if known := self._known[entry.type, entry.text] > 0:
            self._known[entry.type, entry.text] -= 1
        return known

    def _going_on(self, mind: Mind) -> Mind:
        """Return the mind with the end of the latest chat, unless it holds a later conversation."""
        talk, end = mind.memory.filter(is_talk), self._latest[-1].timestamp
        has_user = any(record.role is Role.USER for record in talk)
        if mind.turns or (has_user and talk[-1].timestamp >= end):
            return mind
        fixed = mind.memory.filter(lambda record: not is_talk(record))
        return replace(mind, memory=fixed + newest_part(self._latest))

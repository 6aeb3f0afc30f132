"""Writes an outbox to the log where there is no turn to commit it."""

from collections.abc import Sequence

from soulmem.core.core_memory import CoreMemory
from soulmem.core.outbox import LogEntry
from soulmem.core.working_memory import WorkingMemory
from soulmem.store import events, souls
from soulmem.store.db.database import Tx
from soulmem.store.log import EventLog
from soulmem.store.revisions import load
from soulmem.store.revisions.commit import Cause, commit
from soulmem.store.souls import SoulRow


async def commit_outbox(log: EventLog, memory: WorkingMemory) -> WorkingMemory:
    """Log a memory's outbox, all or nothing, and return the memory without it.

    This is for steps that run outside a soul. A turn commits its own outbox.
    """

    def work(tx: Tx) -> None:
        write(log, tx, souls.ensure(tx, log.soul_id), memory.outbox)

    if memory.outbox:
        await log._engine.write(work, about=log.soul_id)
    return memory._with(outbox=())


def write(log: EventLog, tx: Tx, soul: SoulRow, entries: Sequence[LogEntry]) -> None:
    """Log entries. Where the soul has revisions they make one, so that a rewind takes them back."""
    now = log._engine.clock.now()
    if soul.revision < 0:
        events.append(tx, soul, entries, now, soul.conversation)
    else:
        head = load.head(tx, soul, CoreMemory)
        commit(tx, soul, head, head.mind, Cause("job", now, entries=entries))

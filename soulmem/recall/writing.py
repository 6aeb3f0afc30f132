"""Writes an outbox to the log where there is no turn to commit it."""

from soulmem.core.working_memory import WorkingMemory, without_outbox
from soulmem.store.log import EventLog


async def commit_outbox(log: EventLog, memory: WorkingMemory) -> WorkingMemory:
    """Log a memory's outbox, all or nothing, and return the memory without it.

    This is for steps that run outside a soul. A turn commits its own outbox.
    """
    if memory.outbox:
        await log.commit(memory.outbox)
    return without_outbox(memory)

"""The subprocess of `Blueprint(learn=True)`, which extracts facts as a conversation goes on."""

from soulmem.core.model import choose_model
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall import DailySummaries
from soulmem.soul.process import Process
from soulmem.soul.run.turn import Turn

_TURNS_IN_A_BATCH = 4


async def learn_facts(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    """Extract facts from the latest messages. It stops in time to commit what it has found."""
    if turn.config.definition and getattr(choose_model(memory.model), "is_starter", False):
        return memory  # A character from a file learns unasked, and the starter invents its facts.
    timeout = turn.config.timeout
    memory, _ = await DailySummaries(turn.events).learn(memory, seconds=timeout and timeout / 2)
    return memory


LEARNING = Process("learn_facts", learn_facts, every=_TURNS_IN_A_BATCH)

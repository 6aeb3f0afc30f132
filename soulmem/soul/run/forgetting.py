"""What forgetting adds to a turn: a tool, and the subprocess that makes a summary again."""

from soulmem.core.working_memory import WorkingMemory
from soulmem.recall.forgetting import REMAKE, remake_summary
from soulmem.soul.process import Process
from soulmem.soul.run.turn import Turn
from soulmem.tools.tool import Tool

_CONTEXT_TOKENS = 16_000


async def forget(turn: Turn, text: str) -> str:
    """Erase something from your memory for good, when the user asks you to forget it.

    Args:
        text: A few words that only the messages to erase hold, copied exactly, such as a name.
    """
    await turn._io.forget(text)
    return "Done: it is erased from your memory. Tell the user so, in a few words."


forget_tool = Tool(forget, confirm=True)
"""List it in `Blueprint(tools=)`. Each call waits for a person's approval."""


async def _remake(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    tokens, timeout = turn.config.context_tokens or _CONTEXT_TOKENS, turn.config.timeout
    return await remake_summary(memory, turn._io.read_records, tokens, timeout and timeout / 2)


REMAKING = Process(REMAKE, _remake)

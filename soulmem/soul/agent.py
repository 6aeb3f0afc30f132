"""The standard agent, which a blueprint with no process of its own runs."""

from soulmem.core.working_memory import WorkingMemory
from soulmem.soul.turn import Turn
from soulmem.tools import use_tools


async def standard_agent(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    """Reply, with the blueprint's tools."""
    tools = turn._seat.blueprint.tools
    memory, _ = await turn.say(use_tools.stream(memory, tools=tools, must_reply=True))
    return memory

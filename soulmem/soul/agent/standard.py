"""The standard agent, which a blueprint with no process of its own runs, and its chores."""

from collections.abc import Mapping
from functools import partial

from soulmem.core.errors import ProviderError
from soulmem.core.model import choose_model
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall import DailySummaries, create_memory_tools, create_query_honcho, recall_relevant
from soulmem.soul.agent.budget import RECALLED, ContextBudget
from soulmem.soul.turn import Turn
from soulmem.store.background import logger
from soulmem.tools import use_tools
from soulmem.tools.tool import Tools, function_tools

_CONTEXT_TOKENS = 16_000
_STARTER_CONTEXT_TOKENS = 600  # On a CPU, each hundred new tokens delay the reply noticeably.
_STARTER_REPLY = 120  # Tokens. Beyond that it mostly repeats itself.


async def standard_agent(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    """Reply, with the blueprint's tools and the memory tools, keeping the context within bounds."""
    config = turn.config
    starter = getattr(choose_model(memory.model), "is_starter", False)
    usual = _STARTER_CONTEXT_TOKENS if starter else _CONTEXT_TOKENS
    budget = ContextBudget(config.context_tokens or usual, summarize=not starter)
    memory = await budget.fit(memory)
    memory, _ = await recall_relevant(
        memory, turn.events, region=RECALLED, limit=3 if starter else 5
    )
    if starter:  # Offered tools for its memory, it calls one with junk on every message.
        step = use_tools if config.tools else use_tools.with_options(max_tokens=_STARTER_REPLY)
        loop = partial(step.stream, tools=config.tools, block_tools=False, max_steps=2)
    else:
        loop = partial(use_tools.stream, tools=_tools(memory, turn))
    reply = loop(memory, must_reply=True, allow_repeats=False, on_overflow=budget.shrink)
    memory, _ = await turn.say(reply)
    return memory.without_regions(RECALLED)


async def daily_summaries(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    """Draw facts from the messages that are not summarized yet."""
    # A backlog that outlasted the turn would fail every day. This way it shrinks every day.
    timeout = turn.config.timeout
    memory, _ = await DailySummaries(turn.events).update(memory, seconds=timeout and timeout / 2)
    return memory


async def pass_on_to_honcho(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    """Send Honcho the messages that it lacks."""
    if honcho := turn.config.honcho:
        try:
            await honcho.sync(turn.events)
        except ProviderError as error:
            logger.warning("The messages of soul %r will be sent later. %s", turn.soul_id, error)
    return memory


def _tools(memory: WorkingMemory, turn: Turn) -> Tools:
    """The blueprint's tools, and those of ours whose names it leaves free."""
    log, config = turn.events, turn.config
    ours = create_memory_tools(log, DailySummaries(log))
    ours["query_honcho"] = create_query_honcho(
        log, config.honcho, conversation=turn.perception.conversation
    )
    theirs = config.tools
    taken = {tool.spec.name for tool in function_tools(theirs)}
    taken |= set(dir(type(memory.blocks)))  # A @memory_tool goes by its method's name.
    free = {name: tool for name, tool in ours.items() if name not in taken}
    return {**theirs, **free} if isinstance(theirs, Mapping) else [*theirs, *free.values()]

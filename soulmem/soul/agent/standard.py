"""The standard agent, which is the default process, and the background work that goes with it."""

from functools import partial

from soulmem.core.errors import ProviderError
from soulmem.core.model import choose_model
from soulmem.core.setting import current_setting
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall import DailySummaries
from soulmem.soul.agent.budget import RECALLED, ContextBudget
from soulmem.soul.agent.guidance import (
    guidance_for,
    guided_speech_filter,
    with_guidance,
    without_guidance,
)
from soulmem.soul.agent.toolset import agent_tools, offered_specs, schema_tokens
from soulmem.soul.job import needs_new_messages
from soulmem.soul.run.turn import telling_time
from soulmem.soul.turn import Turn
from soulmem.steps.speech import speech_filter
from soulmem.steps.tokens import context_window_of, size_of, tokens_in
from soulmem.store.background import logger
from soulmem.tools import use_tools

_CONTEXT_TOKENS = 16_000
_STARTER_CONTEXT_TOKENS = 600  # On a CPU, each hundred new tokens delay the reply noticeably.
_STARTER_REPLY = 120  # Tokens. Beyond that it mostly repeats itself.
_STARTER_RECALLS = 3
_TIME_TOKENS = 40  # The note that gives the date and time.


async def standard_agent(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    """Reply, with the blueprint's tools and the memory tools, keeping the context within bounds."""
    config, model = turn.config, choose_model(memory.model)
    window = await context_window_of(model)
    starter = getattr(model, "is_starter", False)
    if starter:  # Offered tools for its memory, it calls one with junk on every message.
        tools = config.tools
        step = use_tools if tools else use_tools.with_options(max_tokens=_STARTER_REPLY)
        loop = partial(step.stream, tools=tools, block_tools=False, max_steps=2)
    else:
        tools = agent_tools(memory, turn, model)
        loop = partial(use_tools.stream, tools=tools)
    specs = offered_specs(tools, None if starter else memory.blocks)
    is_small = getattr(model, "calls_as_text", False)
    guidance = guidance_for(memory, specs) if is_small else []
    tokens = config.context_tokens or (_STARTER_CONTEXT_TOKENS if starter else _CONTEXT_TOKENS)
    budget = ContextBudget(tokens, summarize=not starter, is_small=is_small)
    if window and not config.context_tokens:
        setting = current_setting()
        text = size_of(guidance) + tokens_in(setting.instructions) + _TIME_TOKENS
        if config.lore:
            text += size_of(setting.with_lore(memory.memories)) - size_of(memory)
        budget.keep_within(window, overhead=text + schema_tokens(specs))
    memory = await budget.fit(budget.without_backlog(memory, window))
    with telling_time(turn):
        limit = _STARTER_RECALLS if starter else None
        memory = await budget.recall(memory, turn.events, limit=limit, profile=config.learn)
        reply = loop(
            with_guidance(memory, guidance) if guidance else memory,
            must_reply=True,
            allow_repeats=False,
            on_overflow=budget.shrink,
            text_filter=guided_speech_filter if guidance else speech_filter,
        )
        memory, _ = await turn.say(reply)
    return (without_guidance(memory) if guidance else memory).without_regions(RECALLED)


async def daily_summaries(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    """Extract facts from the messages that are not summarized yet."""
    # Stop in time to commit, so that a backlog too long for one turn still shrinks every day.
    timeout = turn.config.timeout
    memory, _ = await DailySummaries(turn.events).update(memory, seconds=timeout and timeout / 2)
    return memory


needs_new_messages.append(daily_summaries)


async def pass_on_to_honcho(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    """Send Honcho the messages that it lacks."""
    if honcho := turn.config.honcho:
        try:
            await honcho.sync(turn.events)
        except ProviderError as error:
            logger.warning("The messages of soul %r will be sent later. %s", turn.soul_id, error)
    return memory

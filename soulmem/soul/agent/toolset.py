"""Chooses the tools that the standard agent offers to a model."""

import json
from collections.abc import Iterable, Mapping

from soulmem.core.core_memory import CoreMemory
from soulmem.core.model import Model, Options, ToolSpec
from soulmem.core.working_memory import WorkingMemory
from soulmem.recall import DailySummaries, create_memory_tools, create_query_honcho
from soulmem.soul.turn import Turn
from soulmem.steps.tokens import tokens_in
from soulmem.tools.block_tools import block_tools
from soulmem.tools.bound import bind_tools
from soulmem.tools.tool import Tools

_SCHEMA_FRAME = 24  # The tokens that a provider puts around one tool's schema.


def agent_tools(memory: WorkingMemory, turn: Turn, model: Model) -> Tools:
    """Return the blueprint's tools, and the memory tools whose names those leave free.

    A model whose server cannot parse tool calls is usually small. It picks badly from a long
    list, so the only memory tool that it gets is the one that searches every layer.
    """
    log, config = turn.events, turn.config
    ours = create_memory_tools(log, DailySummaries(log))
    is_small = getattr(model, "calls_as_text", False)
    if is_small:
        ours = {"search_memory": ours["search_memory"]}
    if config.honcho or not is_small:
        ours["query_honcho"] = create_query_honcho(
            log, config.honcho, conversation=turn.perception.conversation
        )
    theirs = config.tools
    taken = {tool.spec.name for tool in bind_tools(theirs)}
    taken |= set(dir(type(memory.blocks)))  # A @memory_tool goes by its method's name.
    free = {name: tool for name, tool in ours.items() if name not in taken}
    return {**theirs, **free} if isinstance(theirs, Mapping) else [*theirs, *free.values()]


def offered_specs(tools: Tools, blocks: CoreMemory | None) -> list[ToolSpec]:
    """Return what a model is told of these tools, and of the tools that come with the blocks."""
    own = block_tools(blocks, Options()) if blocks is not None else ()
    return [tool.spec for tool in (*own, *bind_tools(tools)) if tool.offered]


def schema_tokens(specs: Iterable[ToolSpec]) -> int:
    """Estimate the tokens that these tools add to a request."""
    texts = (json.dumps([s.name, s.description, s.parameters], ensure_ascii=False) for s in specs)
    return sum(_SCHEMA_FRAME + tokens_in(text) for text in texts)

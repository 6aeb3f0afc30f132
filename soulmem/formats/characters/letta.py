"""Reads a Letta Agent File, in either layout. Tool source and secrets are never read."""

import re
from collections.abc import Iterator

from soulmem.core.block import Block
from soulmem.core.errors import UsageError
from soulmem.formats.characters.definition import ROOM_TO_GROW, Definition, one_line_name, within
from soulmem.formats.chats.letta import talking_agent
from soulmem.formats.files.fields import Fields, one_line

# Letta's stock system prompts describe tools and a control flow that soulmem does not have.
_STOCK_START = re.compile(
    r"(?:<base_instructions>\s*)?You are (?:a helpful self-improving agent with advanced memory"
    r"|(?:Letta|MemGPT)[\w-]{0,40}, the latest version of Limnal Corporation)"
)
_STOCK_END = re.compile(
    r"Base instructions (?:finished|complete)\.(?:\s*From now on, you are going to act as your "
    r"persona\.)?(?:\s*</base_instructions>)?|</base_instructions>"
)

# The tools for speech and for memory, whose work soulmem's own tools do.
_REPLACED = re.compile(r"send_message|conversation_search\w*|(?:core_|archival_)?memory(?:_\w+)?")
_UNUSED = {
    "its files": ("files", "sources"),
    "its MCP servers": ("mcp_servers",),
    "its skills": ("skills",),
    "its secrets": ("secrets", "tool_exec_environment_variables"),
}


def read_agent(file: Fields) -> tuple[Definition, list[str]]:
    """Return the agent that talks, and a description of each thing that was left out."""
    if not (agent := talking_agent(file)):
        raise UsageError("This Letta file has no agent in it. Export the agent again.")
    system = within(agent.text("system"), '"system"')
    instructions = _without_stock_text(system)
    definition = Definition(
        one_line_name(agent.text("name"), "The name") or "Agent",
        list(_blocks(_own(file, agent, "block") + agent.objects("core_memory", "memory_blocks"))),
        instructions.replace("{CORE_MEMORY}", "").strip(),
    )
    tools = _own(file, agent, "tool") if agent is not file else file.objects("tools")
    others = [other for other in file.objects("agents") if other.data is not agent.data]
    left_out = [
        _listed("tool", [tool for tool in tools if not _is_replaced(tool)]),
        _listed("other agent", others),
        "Letta's stock system prompt" if instructions != system else "",
        *(what for what, names in _UNUSED.items() if file.get(*names) or agent.get(*names)),
    ]
    return definition, list(filter(None, left_out))


def _own(file: Fields, agent: Fields, what: str) -> list[Fields]:
    """Return the agent's blocks or tools, of those that all the file's agents have."""
    ids = dict.fromkeys(agent.texts(f"{what}_ids"))
    shared = {each.text("id"): each for each in file.objects(f"{what}s")} if ids else {}
    return [shared[id] for id in ids if id in shared]


def _blocks(given: list[Fields]) -> Iterator[Block]:
    labels: set[str] = set()
    for number, block in enumerate(given, 1):
        label = one_line(block.text("label")) or "block"
        while label in labels:
            label = f"{label}_{number}"
        labels.add(label)
        value, limit = within(block.text("value"), "A block"), block.count("limit") or 0
        yield Block(
            label,
            value,
            limit=limit if limit >= max(len(value), 1) else len(value) + ROOM_TO_GROW,
            description=block.text("description"),
            edits="never" if block.flag("read_only") else "direct",
        )


def _without_stock_text(system: str) -> str:
    """Return what the author wrote before or after the stock text, or all if it has none."""
    start = _STOCK_START.search(system)
    end = start and _STOCK_END.search(system, start.end())
    return system[: start.start()] + system[end.end() :] if start and end else system


def _is_replaced(tool: Fields) -> bool:
    return tool.text("tool_type") != "custom" and bool(_REPLACED.fullmatch(tool.text("name")))


def _listed(noun: str, things: list[Fields]) -> str:
    names = ", ".join(f"{thing.text('name'):.60}" for thing in things)
    return f"the {noun}{'s' * (len(things) > 1)} {names}" if things else ""

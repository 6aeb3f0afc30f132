"""Moves what changes in a system message to the end of a request, to keep its start cached."""

from dataclasses import replace

from soulmem.core.memory import Memory, Role
from soulmem.core.model import Request
from soulmem.core.origin import BLOCK_CHANGES, CORRECTION, CURRENT_TIME
from soulmem.core.setting import current_setting
from soulmem.core.support.template import DEFAULT_TEMPLATE, render
from soulmem.core.working_memory import WorkingMemory, pins_of

# The steps of records that have the user's role, though the user did not write them.
_NOT_THE_USERS = ("use_tools", CORRECTION)
# Many servers can only send this inside the user's message, so it says whose words these are.
_ADDITIONS = """\
<core_memory note="More of your own memory, as it stands now. The user did not write this.">
{% for block in blocks %}
<block label={{ block.label | quoted }}>
{{ block.value }}
</block>
{% endfor %}
</core_memory>"""


def with_stable_start(request: Request) -> Request:
    """Return the request with the time and the blocks' newer text before the newest message."""
    system, time = next(iter(request.messages), None), current_setting().time_note
    if not (system and system.role is Role.SYSTEM and isinstance(system.content, str)):
        return request
    text, additions = system.content, ""
    if request.origin:
        text, additions = _split_blocks(text, request.origin.memory)
    moved = [Memory(Role.SYSTEM, additions, step=BLOCK_CHANGES)] if additions else []
    if time and time in text:
        text = text.replace(f"\n\n{time}", "").replace(time, "")
        moved.append(Memory(Role.SYSTEM, time, step=CURRENT_TIME))
    if not moved:
        return request
    start = (system.replace(content=text),) if text else ()
    rest = request.messages[1:]
    places = (n for n in range(len(rest) - 1, -1, -1) if rest[n].role is Role.USER)
    place = next((n for n in places if rest[n].step not in _NOT_THE_USERS), len(rest))
    return replace(request, messages=(*start, *rest[:place], *moved, *rest[place:]))


def _split_blocks(text: str, memory: WorkingMemory) -> tuple[str, str]:
    """Return a system text with only the blocks' pinned lines, and their other lines and proposals.

    Nothing moves under a template of the user's, which may show a block in any form or not at all.
    """
    blocks, pins = memory.blocks, pins_of(memory).get("blocks")
    if not (blocks and pins) or blocks.template != DEFAULT_TEMPLATE:
        return text, ""
    proposals = [*(p for p in blocks.settled if p.status == "rejected"), *blocks.proposals]
    cuts = [(block, pins[label][0]) for label, block in blocks.items()]
    newer = [block.with_value(block.value[length:].lstrip("\n")) for block, length in cuts]
    newer = [block for block in newer if block.value]
    before, found, after = text.rpartition(blocks.compile())
    # The blocks are not found if a model that wraps this one has rewritten the prompt.
    if not (found and (newer or proposals)):
        return text, ""
    pinned = [block.with_value(block.value[:length]) for block, length in cuts]
    return before + render(DEFAULT_TEMPLATE, pinned, ()) + after, render(
        _ADDITIONS, newer, proposals
    )

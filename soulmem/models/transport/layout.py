"""Moves what the blocks have gained to the end of a request, so that its start stays cached."""

from dataclasses import replace

from soulmem.core.memory import Memory, Role
from soulmem.core.model import Request
from soulmem.core.origin import BLOCK_CHANGES
from soulmem.core.step.prompt import with_passing
from soulmem.core.support.template import DEFAULT_TEMPLATE, render
from soulmem.core.working_memory import pins_of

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
    """Return the request with only the blocks' pinned text in its system message.

    Their newer lines and their proposals go just before the user's newest message. Nothing moves
    under a template of the user's, which may show a block in any form or not at all.
    """
    pins = pins_of(request.origin.memory).get("blocks") if request.origin else None
    if not (pins and request.origin and request.messages):
        return request
    blocks, system = request.origin.memory.blocks, request.messages[0]
    proposals = [*(p for p in blocks.settled if p.status == "rejected"), *blocks.proposals]
    cuts = [(block, pins[label][0]) for label, block in blocks.items()]
    has_more = proposals or any(length < len(block.value) for block, length in cuts)
    if not has_more or blocks.template != DEFAULT_TEMPLATE or not isinstance(system.content, str):
        return request
    before, found, after = system.content.rpartition(blocks.compile())
    if not found:  # A model that wraps this one has rewritten the prompt.
        return request
    pinned = [block.with_value(block.value[:length]) for block, length in cuts]
    system = system.replace(content=before + render(DEFAULT_TEMPLATE, pinned, ()) + after)
    newer = [block.with_value(block.value[length:].lstrip("\n")) for block, length in cuts]
    additions = render(_ADDITIONS, [block for block in newer if block.value], proposals)
    note = Memory(Role.SYSTEM, additions, step=BLOCK_CHANGES)
    return replace(request, messages=with_passing((system, *request.messages[1:]), note))

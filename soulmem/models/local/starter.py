"""The default local model, and the simpler prompts that it needs."""

import sys
from dataclasses import replace
from functools import cache

from soulmem.core.memory import Memory, Role
from soulmem.core.model import Request
from soulmem.core.step.prompt import with_system_text

STARTER = "HuggingFaceTB/SmolLM2-135M-Instruct"

_DIALOG_STEPS = ("external_dialog", "internal_monologue")
# How the standard steps' private records go on after the soul's name.
_NARRATIONS = ('thought: "', "silently ", "privately ")


@cache
def print_starter_notice() -> None:
    """Tell the user, once, not to judge soulmem by this model."""
    print(
        "soulmem: using SmolLM2-135M, a tiny starter model, so expect rough replies.\n"
        'For better ones, name "local/HuggingFaceTB/SmolLM3-3B" or "openai/gpt-6-luna".',
        file=sys.stderr,
    )


def simplified(request: Request) -> Request:
    """Rewrite the request of a standard step that speaks or thinks, for the starter.

    The starter recites any long command and any thought that it is shown. So thoughts are left
    out, and of the command only the soul's name and the caller's own instructions remain.
    """
    origin = request.origin
    if not origin or origin.arguments is None or request.step not in (*_DIALOG_STEPS, "use_tools"):
        return request
    name = origin.memory.soul_name
    private = tuple(f"{name} {start}" for start in _NARRATIONS)
    records = [
        record
        for record in request.messages
        if not (record.role is Role.ASSISTANT and record.text.startswith(private))
    ]
    if request.step not in _DIALOG_STEPS or records[-1] is not origin.command:
        return replace(request, messages=tuple(records) or request.messages)
    records.pop()
    if instructions := origin.arguments.get("instructions"):
        if records and (last := records[-1]).role is Role.USER and isinstance(last.content, str):
            # Without the quotation marks, it takes the message and the instructions for one text.
            records[-1] = Memory(Role.USER, f'{last.name or "The user"} says: "{last.text}"')
        records.append(Memory(Role.USER, instructions))
    return replace(request, messages=with_system_text(tuple(records), f"You are {name}."))

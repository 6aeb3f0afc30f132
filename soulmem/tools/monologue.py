"""The private thought that a model writes into each call, under `monologue=True`."""

from dataclasses import replace

from soulmem.core.content import ToolCall
from soulmem.core.errors import UsageError
from soulmem.core.memory import Memory, Role
from soulmem.core.model import ToolSpec
from soulmem.models.tool_text import json_calls

THOUGHT = json_calls.THOUGHT
THOUGHT_SCHEMA = {
    "type": "string",
    "description": "Your private thought, in a sentence or two. The user never sees it.",
}


def with_thought(spec: ToolSpec) -> ToolSpec:
    """Add the thought as a tool's first parameter, so that it is written before the others."""
    schema = spec.parameters
    if THOUGHT in schema["properties"]:
        raise UsageError(f'monologue=True needs the name "{THOUGHT}". Rename it in "{spec.name}".')
    properties = {THOUGHT: THOUGHT_SCHEMA, **schema["properties"]}
    required = [THOUGHT, *schema.get("required", ())]
    return replace(spec, parameters={**schema, "properties": properties, "required": required})


def take_thought(call: ToolCall) -> tuple[ToolCall, object]:
    """Return the call without its thought, and the thought or None."""
    arguments = dict(call.arguments)
    thought = arguments.pop(THOUGHT, None)
    return replace(call, arguments=arguments), thought


def thought_records(soul_name: str, thoughts: list[object]) -> list[Memory]:
    """Return a record for each distinct thought. Parallel calls often repeat one."""
    texts = dict.fromkeys(str(thought).strip() for thought in thoughts if thought)
    # internal_monologue frames a thought in the same way, so that it is not taken for speech.
    narrated = (f'{soul_name} thought: "{text}"' for text in texts if text)
    return [Memory(Role.ASSISTANT, text, step="internal_monologue") for text in narrated]

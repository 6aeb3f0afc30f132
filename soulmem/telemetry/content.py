"""The attributes that hold conversation text, as the JSON that the GenAI conventions define."""

import json
from collections.abc import Iterator
from typing import Any

from soulmem.core.content import ImagePart, TextPart, ToolCall
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Reply, Request
from soulmem.telemetry.attributes import finish_reason
from soulmem.tracing import ToolTrace

Json = dict[str, Any]


def of_call(request: Request, reply: Reply | None) -> dict[str, str]:
    """Return a request's messages and tools, and its reply if one came."""
    found = {"gen_ai.input.messages": [_message(record) for record in request.messages]}
    if request.tools:
        found["gen_ai.tool.definitions"] = [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters,
            }
            for tool in request.tools
        ]
    if reply is not None:
        said = Memory(
            Role.ASSISTANT, reply.text, tool_calls=reply.tool_calls, reasoning=reply.reasoning
        )
        found["gen_ai.output.messages"] = [_message(said) | {"finish_reason": finish_reason(reply)}]
    return {name: _json(value) for name, value in found.items()}


def of_tool(tool: ToolTrace) -> dict[str, str]:
    """Return a tool call's arguments, and its result if it has one."""
    result = {} if tool.result is None else {"gen_ai.tool.call.result": tool.result}
    return {"gen_ai.tool.call.arguments": _json(tool.call.arguments), **result}


def _message(record: Memory) -> Json:
    name = {"name": record.name} if record.name else {}
    return {"role": record.role.value, "parts": list(_parts(record)), **name}


def _parts(record: Memory) -> Iterator[Json]:
    if record.role is Role.TOOL:
        yield {"type": "tool_call_response", "id": record.tool_call_id, "response": record.text}
        return
    if record.reasoning:
        yield {"type": "reasoning", "content": record.reasoning}
    for part in [TextPart(record.content)] if isinstance(record.content, str) else record.content:
        if not isinstance(part, TextPart):
            # The data is left out, since collectors refuse spans of several megabytes.
            yield {"type": "image" if isinstance(part, ImagePart) else "audio"}
        elif part.text:
            yield {"type": "text", "content": part.text}
    yield from map(_tool_call, record.tool_calls)


def _tool_call(call: ToolCall) -> Json:
    arguments = call.arguments if call.malformed is None else call.malformed
    return {"type": "tool_call", "id": call.id, "name": call.name, "arguments": arguments}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)

"""Writes one message in the Chat Completions format."""

from typing import Any

from pydantic_core import to_json

from soulmem.core.memory import Role
from soulmem.models.transport.order import Message
from soulmem.models.transport.replies import ORIGIN
from soulmem.models.transport.wire_request import sendable_arguments


def chat_message(message: Message, *, signed: bool = False) -> dict[str, Any]:
    """Return the message as JSON data. With `signed`, it carries its provider data back."""
    record, content = message.main, message.content
    written = record.to_message() if record.role is message.role else {}
    if (
        message.role is Role.USER
        and len({r.name for r in message.records if r.role is Role.USER}) > 1
    ):
        written.pop("name", None)
    written["role"] = message.role.value
    written["content"] = content if isinstance(content, str) else [p.to_dict() for p in content]
    if record.tool_calls:
        written["content"] = written["content"] or None
        written["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name,
                    "arguments": to_json(sendable_arguments(call)).decode(),
                },
                **(call.provider_data if signed else {}),
            }
            for call in record.tool_calls
        ]
    data = {key: value for key, value in record.provider_data.items() if signed and key != ORIGIN}
    return data | written

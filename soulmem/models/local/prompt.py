"""Converts a request to the plain data that the local engine takes."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from soulmem.core.content import ImagePart, TextPart
from soulmem.core.errors import UsageError
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Request
from soulmem.models.transport.layout import with_stable_start
from soulmem.models.transport.order import alternating, as_message
from soulmem.models.transport.schemas import EXPLAINED

Turn = dict[str, str]


def to_job(request: Request, *, thinking: bool) -> dict[str, Any]:
    """Return the request as data for the worker. Raises `UsageError` if it cannot be answered."""
    if request.tools:
        raise UsageError("A local model takes no Request.tools. Call them through use_tools.")
    if not request.messages:
        raise UsageError("There is nothing to answer. Add a record or give the step a command.")
    records = [_as_plain_text(record) for record in with_stable_start(request).messages]
    options = request.options
    sampling = {"temperature": options.temperature, "max_tokens": options.max_tokens}
    return {
        "turns": _turns(records, system=True),
        "turns_without_system": _turns(records, system=False),  # Some templates refuse that role.
        "schema": request.json_schema,
        "thinking": thinking,
        "options": {k: v for k, v in sampling.items() if v is not None} | dict(options.extra),
    }


def schema_instruction(schema: Mapping[str, Any] | None) -> str:
    """Return text that shows the schema, to end the prompt with, or "" if none is needed.

    A grammar enforces the schema, but it cannot tell the model what the fields mean.
    """
    if schema is None or schema.get("$comment") == EXPLAINED:
        return ""
    text = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    return f"\n\nReply with JSON that follows this schema: {text}"


def _turns(records: list[Memory], *, system: bool) -> list[Turn]:
    messages = map(as_message, alternating(records, system=system))
    return [{"role": message.role.value, "content": message.text} for message in messages]


def _as_plain_text(record: Memory) -> Memory:
    """Refuse images and audio, and give a tool's result as the user's words."""
    parts: Iterable[object] = () if isinstance(record.content, str) else record.content
    for part in parts:
        if not isinstance(part, TextPart):
            kind = "an image" if isinstance(part, ImagePart) else "audio"
            raise UsageError(
                f"LocalModel reads only text, and a {record.role} record holds {kind}. "
                "Leave that record out, or use a model that takes it, such as openai/gpt-6-luna."
            )
    return Memory(Role.USER, record.text) if record.role is Role.TOOL else record

"""A request as the plain data that the local engine takes."""

import json
from collections.abc import Iterable
from typing import Any

from soulmem.core.content import ImagePart, TextPart
from soulmem.core.errors import UsageError
from soulmem.core.memory import Memory, Role
from soulmem.core.model import Request

Turn = dict[str, str]


def to_job(request: Request) -> dict[str, Any]:
    """What the worker needs in order to answer a request."""
    if request.tools:
        raise UsageError("A local model takes no Request.tools. Call them through use_tools.")
    if not request.messages:
        raise UsageError("There is nothing to answer. Add a record or give the step a command.")
    options = request.options
    sampling = {"temperature": options.temperature, "max_tokens": options.max_tokens}
    return {
        "turns": [_turn(record) for record in request.messages],
        "schema": request.json_schema,
        "sampling": {k: v for k, v in sampling.items() if v is not None} | dict(options.extra),
    }


def arrange(turns: list[Turn], *, strict: bool = False) -> list[Turn]:
    """Turns in the order that chat templates expect: a system prompt, then sides in alternation.

    A later system record, such as a step's command, becomes the user's: many templates refuse it,
    and small models ignore it. `strict` suits templates that want the user to speak first.
    """
    arranged: list[Turn] = []
    opening = not strict
    for index, turn in enumerate(turns, 1):
        opening = opening and turn["role"] == "system" and index < len(turns)
        role = "system" if opening else "assistant" if turn["role"] == "assistant" else "user"
        if arranged and arranged[-1]["role"] == role:
            arranged[-1]["content"] += "\n\n" + turn["content"]
        else:
            arranged.append({"role": role, "content": turn["content"]})
    if strict and arranged[0]["role"] == "assistant":
        arranged.insert(0, {"role": "user", "content": "Begin."})
    return arranged


def describe(schema: dict[str, Any]) -> Turn:
    """Tell the model its schema: a grammar holds it to the shape, but cannot explain the fields."""
    text = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
    return {"role": "user", "content": f"Reply with JSON that follows this schema: {text}"}


def _turn(record: Memory) -> Turn:
    parts: Iterable[object] = () if isinstance(record.content, str) else record.content
    for part in parts:
        if not isinstance(part, TextPart):
            kind = "an image" if isinstance(part, ImagePart) else "audio"
            raise UsageError(
                f"LocalModel reads only text, and a {record.role} record holds {kind}. "
                "Leave that record out, or use an OpenAIModel that takes it."
            )
    speaker = f"{record.name}: " if record.name and record.role is Role.USER else ""
    return {"role": record.role.value, "content": speaker + record.text}

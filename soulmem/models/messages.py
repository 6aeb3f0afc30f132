"""Records as the JSON messages of a request, in an order that the server accepts."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import to_json

from soulmem.core.frozen import set_fields
from soulmem.core.memory import Memory, Role

_OPENING = b'{"role":"user","content":"(The conversation begins.)"}'
_GO_ON = b'{"role":"user","content":"(Go on.)"}'
_NOTED = b'{"role":"assistant","content":"(Noted.)"}'
_NOBODY = Memory(Role.SYSTEM, "")


def as_given(records: Sequence[Memory]) -> list[bytes]:
    """A message for each record. A record is encoded once, however often it is sent."""
    return [record._encoded or _encode(record) for record in records]


def alternating(
    records: Sequence[Memory], *, system: bool = True, user_after_tool: bool = True
) -> list[bytes]:
    """At most one system message, first; then user and assistant in turn, ending on the user.

    Later system records speak as the user, and neighbours with one role are joined.
    """
    user, assistant, tool, instruction = Role.USER, Role.ASSISTANT, Role.TOOL, Role.SYSTEM
    start = 0
    while system and start < len(records) - 1 and records[start].role is instruction:
        start += 1
    messages = [_join(instruction, records[:start])] if start else []
    last, previous = instruction, _NOBODY
    run: list[Memory] = []  # The records of the last message, if it has to be written anew.
    for record in records[start:]:
        role = record.role
        if not record.content and not record.tool_calls and role is not tool:
            continue
        if role is instruction:
            role = user
        if role is last and role is not tool:
            run = run or [previous]
            run.append(record)
            continue
        if run:
            messages[-1], run = _join(last, run), []
        if last is instruction and role is assistant:
            messages.append(_OPENING)
        elif last is tool and role is user and not user_after_tool:
            messages.append(_NOTED)
        messages.append(record._encoded or _encode(record))
        if role is not record.role:
            run = [record]
        last, previous = role, record
    if run:
        messages[-1] = _join(last, run)
    return messages if last is user or last is tool else [*messages, _GO_ON]


def _encode(record: Memory) -> bytes:
    encoded = to_json({**record.provider_data, **record.to_message()})
    set_fields(record, _encoded=encoded)
    return encoded


def _join(role: Role, run: Sequence[Memory]) -> bytes:
    # One message has one name, so several speakers are told apart in its text.
    several = role is Role.USER and len({r.name for r in run if r.role is role}) > 1
    parts: list[Any] = []
    for record in run:
        label = f"{record.name}: " if several and record.name else ""
        if isinstance(record.content, str):
            parts.append(label + record.content)
        else:
            parts += [label, *(part.to_dict() for part in record.content)]
    parts = [part for part in parts if part]
    content: Any
    if all(isinstance(part, str) for part in parts):
        content = "\n\n".join(parts)
    else:
        content = [{"type": "text", "text": p} if isinstance(p, str) else p for p in parts]
    final = next((record for record in reversed(run) if record.role is role), None)
    fields = {**final.provider_data, **final.to_message()} if final and not several else {}
    return to_json(fields | {"role": role.value, "content": content})

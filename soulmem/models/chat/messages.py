"""Records as the JSON messages of a request, in an order that the server accepts."""

from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json, to_json

from soulmem.core.frozen import set_fields
from soulmem.core.memory import Memory, Role

_OPENING = b'{"role":"user","content":"(The conversation begins.)"}'
_GO_ON = b'{"role":"user","content":"(Go on.)"}'
_NOTED = b'{"role":"assistant","content":"(Noted.)"}'
_NOBODY = Memory(Role.SYSTEM, "")
_ANSWERS = {Role.USER: Role.ASSISTANT, Role.ASSISTANT: Role.USER}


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
    due = None  # The role of a record that can follow as it is, as most of a long history does.
    for record in records[start:]:
        role = record.role
        if role is due and (encoded := record._encoded):
            messages.append(encoded)
            due, last, previous = last, role, record
            continue
        if _is_blank(record) and role is not tool:
            continue
        due, role = None, user if role is instruction else role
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
        if role is record.role:
            messages.append(record._encoded or _encode(record))
            due = _ANSWERS.get(role)
        else:
            messages.append(b"")
            run = [record]
        last, previous = role, record
    if run:
        messages[-1] = _join(last, run)
    return messages if last is user or last is tool else [*messages, _GO_ON]


def nameless(encoded: Sequence[bytes]) -> list[dict[str, Any]]:
    """Messages for a server that takes no `name`. Several users are told apart in the text."""
    messages = [from_json(message) for message in encoded]
    several = len({m["name"] for m in messages if m["role"] == "user" and "name" in m}) > 1
    for message in messages:
        name, content = message.pop("name", None), message["content"]
        if several and name and message["role"] == "user":
            label = f"{name}: "
            is_text = isinstance(content, str)
            message["content"] = label + content if is_text else [_text_part(label), *content]
    return messages


def _text_part(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}


def _message(record: Memory) -> dict[str, Any]:
    message = record.to_message()
    for call, written in zip(record.tool_calls, message.get("tool_calls", ()), strict=True):
        if call.malformed:  # Many servers parse past arguments, and would refuse the request.
            written["function"]["arguments"] = to_json({"invalid_json": call.malformed}).decode()
    return {**record.provider_data, **message}


def _encode(record: Memory) -> bytes:
    encoded = to_json(_message(record))
    if not _is_blank(record):  # So that a record which is encoded is known to say something.
        set_fields(record, _encoded=encoded)
    return encoded


def _is_blank(record: Memory) -> bool:
    return not record.content and not record.tool_calls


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
        content = [_text_part(p) if isinstance(p, str) else p for p in parts]
    final = next((record for record in reversed(run) if record.role is role), None)
    fields = _message(final) if final and not several else {}
    return to_json(fields | {"role": role.value, "content": content})

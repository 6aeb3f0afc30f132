"""Puts a request's records in an order of roles that a server accepts, and names the speakers."""

from collections.abc import Sequence
from typing import NamedTuple

from soulmem.core.content import Part, TextPart
from soulmem.core.memory import Memory, Role
from soulmem.core.step.prompt import is_passing
from soulmem.models.transport.speakers import written_name

_OPENING = Memory(Role.USER, "(The conversation begins.)")
_GO_ON = Memory(Role.USER, "(Go on.)")
_NOTED = Memory(Role.ASSISTANT, "(Noted.)")
_ANSWERS = {Role.USER: Role.ASSISTANT, Role.ASSISTANT: Role.USER}


class Message(NamedTuple):
    """One or more records that are sent as one message with the given role."""

    role: Role
    records: Sequence[Memory]

    @property
    def main(self) -> Memory:
        """The record that gives the message its name, its tool calls and its provider data."""
        own = (record for record in reversed(self.records) if record.role is self.role)
        return next(own, self.records[-1])

    @property
    def content(self) -> str | tuple[Part, ...]:
        """The records' content. Most servers ignore `name`, so a speaker's name is in the text."""
        parts: list[str | Part] = []
        for record in self.records:
            label, content = speaker_label(record), record.content
            parts += [label + content] if isinstance(content, str) else [label, *content]
        texts = [part for part in parts if isinstance(part, str)]
        if len(texts) == len(parts):
            return "\n\n".join(filter(None, texts))
        return tuple(TextPart(part) if isinstance(part, str) else part for part in parts if part)

    @property
    def text(self) -> str:
        """The content without its images and audio."""
        if isinstance(content := self.content, str):
            return content
        return "\n".join(part.text for part in content if isinstance(part, TextPart))


def as_message(item: Memory | Message) -> Message:
    """Return an item of `alternating` as a `Message`."""
    return item if isinstance(item, Message) else Message(item.role, (item,))


def speaker_label(record: Memory) -> str:
    """Return "Name: " for a user record that has a name, and "" for any other."""
    name = written_name(record.name) if record.name and record.role is Role.USER else ""
    return f"{name}: " if name else ""


def leading_count(records: Sequence[Memory]) -> int:
    """Return how many records make up the system prompt. The last record is never one of them."""
    count = 0
    while count < len(records) - 1 and records[count].role is Role.SYSTEM:
        if is_passing(records[count]):
            break
        count += 1
    return count


def alternating(
    records: Sequence[Memory], *, system: bool = True, user_after_tool: bool = True
) -> list[Memory | Message]:
    """Return at most one system message, then user and assistant in turn, ending on the user.

    Later system records speak as the user, and neighbours with one role are joined. A record that
    needs no change is returned as it is, so that its cached encoding can be used.
    """
    start = leading_count(records) if system else 0
    items: list[Memory | Message] = [Message(Role.SYSTEM, records[:start])] if start else []
    last = Role.SYSTEM
    due = None  # The role of a record that can follow as it is, as most of a long history does.
    for record in records[start:]:
        role = record.role
        if role is due and record.content:
            items.append(record)
            due, last = last, role
            continue
        if not record.content and not record.tool_calls and role is not Role.TOOL:
            continue
        role = Role.USER if role is Role.SYSTEM else role
        if role is last and role is not Role.TOOL:
            items[-1] = Message(role, [*as_message(items[-1]).records, record])
            continue
        if last is Role.SYSTEM and role is Role.ASSISTANT:
            items.append(_OPENING)
        elif last is Role.TOOL and role is Role.USER and not user_after_tool:
            items.append(_NOTED)
        items.append(record if role is record.role else Message(role, [record]))
        due, last = _ANSWERS.get(role), role
    return items if last in (Role.USER, Role.TOOL) else [*items, _GO_ON]

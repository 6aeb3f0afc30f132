"""`Memory`: one frozen record of something said, thought or done."""

import re
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import StrEnum
from operator import attrgetter
from typing import Any, Self

from soulmem.core.content import Content, Part, TextPart, ToolCall, to_content
from soulmem.core.errors import UsageError
from soulmem.core.frozen import (
    clean_text,
    freeze_mapping,
    new_id,
    optional_text,
    reading,
    set_fields,
    thaw,
    utc,
)
from soulmem.core.setting import current_setting
from soulmem.core.support.pydantic_field import DictField

DEFAULT_REGION = "default"


class Role(StrEnum):
    """The speaker of a record."""

    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"


@dataclass(frozen=True, slots=True, init=False, repr=False)
class Memory(DictField):
    """One record in a working memory. It is immutable, and so is everything in it.

    `step` names the step that made it, and `incomplete` says that its text was cut short.
    `provider_data` holds fields that the provider wants back with it in the next request.
    """

    role: Role
    content: str | tuple[Part, ...]
    name: str | None
    region: str | None
    metadata: Mapping[str, Any]
    id: str
    timestamp: datetime
    tool_calls: tuple[ToolCall, ...]
    tool_call_id: str | None
    reasoning: str | None
    step: str | None
    incomplete: bool
    provider_data: Mapping[str, Any]
    # See cache_encoding. It lets an adapter encode each record of a long history only once.
    _encoded: bytes | None = field(compare=False)

    def __init__(
        self,
        role: Role | str,
        content: Content,
        *,
        name: str | None = None,
        region: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        id: str | None = None,
        timestamp: datetime | str | None = None,
        tool_calls: Iterable[ToolCall | Mapping[str, Any]] = (),
        tool_call_id: str | None = None,
        reasoning: str | None = None,
        step: str | None = None,
        incomplete: bool = False,
        provider_data: Mapping[str, Any] | None = None,
    ) -> None:
        calls = tuple(
            call if isinstance(call, ToolCall) else ToolCall.from_dict(call)
            for call in tool_calls or ()
        )
        try:
            role = Role(role)
        except ValueError:
            raise UsageError(f"Unknown role {role!r}. Use one of: {', '.join(Role)}.") from None
        if calls and role is not Role.ASSISTANT:
            raise UsageError(f'A {role} record cannot make tool calls. Use the role "assistant".')
        id = new_id() if id is None else clean_text(id, "id")
        set_fields(
            self,
            role=role,
            content=to_content(content),
            name=optional_text(name, "name"),
            region=None if region == DEFAULT_REGION else optional_text(region, "region"),
            metadata=freeze_mapping(metadata, "metadata"),
            id=id,
            timestamp=utc(
                current_setting().stamp(id) if timestamp is None else timestamp, "timestamp"
            ),
            tool_calls=calls,
            tool_call_id=optional_text(tool_call_id, "tool_call_id"),
            reasoning=optional_text(reasoning, "reasoning"),
            step=optional_text(step, "step"),
            incomplete=bool(incomplete),
            provider_data=freeze_mapping(provider_data, "provider_data"),
            _encoded=None,
        )

    @property
    def text(self) -> str:
        """The content's text, without images or audio."""
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part.text for part in self.content if isinstance(part, TextPart))

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed. They are validated as in the constructor."""
        return self.from_dict({name: getattr(self, name) for name in _FIELDS} | changes)

    def to_message(self) -> dict[str, Any]:
        """Return the record as an OpenAI chat message, with a name that servers accept."""
        message: dict[str, Any] = {"role": self.role.value, "content": self._plain_content()}
        if self.name and self.role is not Role.TOOL:
            message["name"] = _ascii_name(self.name)
        if self.tool_calls:
            message["content"] = message["content"] or None
            message["tool_calls"] = [call.to_dict() for call in self.tool_calls]
        if self.tool_call_id is not None:
            message["tool_call_id"] = self.tool_call_id
        return message

    @classmethod
    def from_message(cls, message: Mapping[str, Any]) -> Self:
        """Build a record from an OpenAI chat message, ignoring fields that it does not have."""
        with reading('a chat message, such as {"role": "user", "content": "Hi"}'):
            role = str(message["role"]).strip().lower()
            content = message.get("content") if role == "assistant" else message["content"]
            return cls(
                "system" if role == "developer" else role,
                (message.get("refusal") or "") if content is None else content,
                name=message.get("name"),
                tool_calls=message.get("tool_calls") or (),
                tool_call_id=message.get("tool_call_id"),
                reasoning=message.get("reasoning_content"),
            )

    def to_dict(self) -> dict[str, Any]:
        """Return the record as JSON data, without the fields that have their default value."""
        data: dict[str, Any] = {"role": self.role.value, "content": self._plain_content()}
        data |= {name: thaw(value) for name, value in self._given_fields()}
        if self.tool_calls:
            data["tool_calls"] = [call.to_dict() for call in self.tool_calls]
        return data | {"id": self.id, "timestamp": self.timestamp.isoformat()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Build a record from a mapping of its fields, such as the result of `to_dict`."""
        if unknown := [key for key in data if key not in _FIELDS]:
            raise UsageError(
                f"A Memory has no field {unknown[0]!r}. Put your own data in metadata=, "
                f"or use one of: {', '.join(_FIELDS)}."
            )
        if data.get("tool_calls") and data.get("content") is None:
            data = {**data, "content": ""}
        with reading('a record, such as {"role": "user", "content": "Hi"}'):
            return cls(**data)

    def _plain_content(self) -> str | list[dict[str, Any]]:
        content = self.content
        return content if isinstance(content, str) else [part.to_dict() for part in content]

    def _given_fields(self) -> list[tuple[str, Any]]:
        return [(n, value) for n in _OPTIONAL if (value := getattr(self, n)) or value == ""]

    def __repr__(self) -> str:
        rest = "".join(f", {name}={value!r}" for name, value in self._given_fields())
        return f"Memory({self.role.value!r}, {self.content!r}{rest})"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_dict, (self.to_dict(),)


_FIELDS = tuple(f.name for f in fields(Memory) if f.compare)
_OPTIONAL = tuple(name for name in _FIELDS if name not in ("role", "content", "id", "timestamp"))

MemoryLike = Memory | Mapping[str, Any]
cached_encoding: Callable[[Memory], bytes | None] = attrgetter("_encoded")


def cache_encoding(record: Memory, encoded: bytes) -> None:
    """Keep a model adapter's encoding of a record, for `cached_encoding` to return."""
    set_fields(record, _encoded=encoded)


def to_memory(value: object) -> Memory:
    """Return a record as it is, or build one from a mapping of its fields."""
    if isinstance(value, Memory):
        return value
    if isinstance(value, Mapping):
        return Memory.from_dict(value)
    raise UsageError(
        f'Expected a Memory, not {type(value).__name__}. Write Memory("user", text) '
        'or {"role": "user", "content": text}.'
    )


def _ascii_name(name: str) -> str:
    ascii_name = unicodedata.normalize("NFKD", name[:256]).encode("ascii", "ignore").decode()
    legal = re.sub(r"[^A-Za-z0-9_-]+", "_", ascii_name)[:64]
    # Speakers whose names have no Latin letters must still be told apart.
    return legal if legal.strip("_") else f"speaker_{zlib.crc32(name.encode()):08x}"

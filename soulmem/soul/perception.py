"""`Perception`: one input to a soul."""

import json
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

from soulmem.core.content import Content, TextPart, to_content
from soulmem.core.errors import UsageError
from soulmem.core.frozen import EMPTY, freeze_mapping, new_id, optional_text, set_fields, thaw, utc
from soulmem.core.memory import Memory, Role
from soulmem.store.souls import check_id

Kind = Literal["message", "timer", "job", "subprocess", "rewind", "regenerate"]

OWN_PREFIX = "soulmem:"
"""Starts the ids of the perceptions that soulmem makes, such as a timer's."""


@dataclass(frozen=True, slots=True)
class Perception:
    """Text, content parts, or a named `action` with `data`. `name` is who it comes from.

    `kind` is "message" for all that a client sends. For a "timer", "job" or "subprocess",
    `action` is the timer's key or the function's name.
    """

    content: Content = ""
    _: KW_ONLY
    action: str | None = None
    data: Mapping[str, Any] = EMPTY
    name: str | None = None
    id: str = field(default_factory=new_id)
    conversation: str | None = None
    time: datetime = field(default_factory=lambda: utc(None))
    kind: Kind = "message"

    def __post_init__(self) -> None:
        set_fields(
            self,
            content=to_content(self.content),
            action=optional_text(self.action, "action"),
            data=freeze_mapping(self.data, "data"),
            name=optional_text(self.name, "name"),
            id=check_id(self.id, "A message's id"),
            time=utc(self.time),
        )
        if self.kind == "message" and self.id.startswith(OWN_PREFIX):
            raise UsageError(f'Ids that start with "{OWN_PREFIX}" are soulmem\'s own. Use another.')

    @property
    def text(self) -> str:
        """The content's text, without images or audio."""
        return Memory(Role.USER, self.content).text

    def to_memory(self) -> Memory:
        """The perception as a user record. Text stays as it is, and an action is put in words."""
        content = to_content(self.content)
        if self.action is not None:
            data = f" {json.dumps(self.data, ensure_ascii=False)}" if self.data else ""
            words = f"[{self.action}{data}]"
            is_text = isinstance(content, str)
            content = (
                f"{words} {content}".rstrip()
                if is_text
                else to_content([TextPart(words), *content])
            )
        return Memory(Role.USER, content, name=self.name, timestamp=self.time)

    def to_dict(self) -> dict[str, Any]:
        """All but the id, as JSON data. Empty fields are left out."""
        content = Memory(Role.USER, self.content).to_message()["content"]
        rest = {
            name: thaw(getattr(self, name)) for name in ("action", "data", "name", "conversation")
        }
        data = {"kind": self.kind, "content": content, "time": self.time.isoformat(), **rest}
        return {name: value for name, value in data.items() if value}

    @classmethod
    def from_dict(cls, id: str, data: Mapping[str, Any]) -> Self:
        """Read what `to_dict` gave."""
        return cls(id=id, **data)

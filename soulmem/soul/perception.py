"""`Perception`: one input to a soul."""

import json
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

from soulmem.core.content import Content, TextPart, to_content
from soulmem.core.errors import UsageError
from soulmem.core.frozen import (
    EMPTY,
    freeze_mapping,
    new_id,
    optional_text,
    set_fields,
    thaw,
    unpickle_with_defaults,
    utc,
)
from soulmem.core.memory import Memory, Role
from soulmem.store.ids import check_id
from soulmem.store.mind import Mind, Timer

Kind = Literal[
    "message", "heard", "timer", "job", "subprocess", "decision", "call",
    "rewind", "regenerate", "choose", "forgotten",
]  # fmt: skip

OWN_PREFIX = "soulmem:"
"""The prefix of the ids of perceptions that soulmem makes itself, such as a timer's."""


@dataclass(frozen=True, slots=True)
class Perception:
    """Text, content parts, or a named `action` with `data`. `name` is who it comes from.

    `kind` is "message" for what a client sends, and "heard" for what it passes to `hear`. For a
    "timer", "job" or "subprocess", `action` is the timer's key or the function's name. An edited
    message has an id of its own, and `replaces` is the id that it was first sent with. Its
    `if_revision` is the one that was given to `edit`.

    A "decision" is a person's on a tool call: `action` is "approve" or "reject", and `data` has the
    call's `name` and `arguments`. While the approved tool runs, it sees the kind "call".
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
    replaces: str | None = None
    if_revision: int | None = None

    __setstate__ = unpickle_with_defaults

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
        if self.kind in ("message", "heard") and self.id.startswith(OWN_PREFIX):
            raise UsageError(f'Ids that start with "{OWN_PREFIX}" are soulmem\'s own. Use another.')

    @property
    def text(self) -> str:
        """The content's text, without images or audio."""
        return Memory(Role.USER, self.content).text

    def to_memory(self, *, show_data: bool = False) -> Memory:
        """Return the perception as a user record. An action is written as `[name data]`.

        With `show_data`, a message that has data and no action begins with `[data {...}]`.
        """
        content = to_content(self.content)
        if label := self.action or ("data" if show_data and self.data else None):
            data = f" {json.dumps(self.data, ensure_ascii=False)}" if self.data else ""
            words = f"[{label}{data}]"
            is_text = isinstance(content, str)
            content = (
                f"{words} {content}".rstrip()
                if is_text
                else to_content([TextPart(words), *content])
            )
        return Memory(Role.USER, content, name=self.name, timestamp=self.time)

    def to_dict(self) -> dict[str, Any]:
        """Return everything but the id as JSON data. Empty fields are left out."""
        content = Memory(Role.USER, self.content).to_message()["content"]
        rest = {
            name: thaw(getattr(self, name))
            for name in ("action", "data", "name", "conversation", "replaces")
        }
        data = {"kind": self.kind, "content": content, "time": self.time.isoformat(), **rest}
        seen = {} if self.if_revision is None else {"if_revision": self.if_revision}
        return {name: value for name, value in data.items() if value} | seen

    @classmethod
    def from_dict(cls, id: str, data: Mapping[str, Any]) -> Self:
        """Build a perception from its id and the result of `to_dict`."""
        return cls(id=id, **data)


def timer_perception(timer: Timer, now: datetime) -> Perception:
    """Return the perception that fires a timer. It has the timer's id, so it runs only once."""
    id = f"{OWN_PREFIX}timer:{timer.id}"
    return Perception(kind="timer", action=timer.key, data=timer.data, id=id, time=now)


def timer_of(perception: Perception, mind: Mind) -> Timer | None:
    """Return the timer that a perception fires, if it is a timer's and the mind still has it."""
    timers = mind.timers if perception.kind == "timer" else ()
    return next((timer for timer in timers if perception.id.endswith(timer.id)), None)

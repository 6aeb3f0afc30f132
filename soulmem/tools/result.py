"""`Result`: how a tool call ended, and what the model is told about it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, Self

from pydantic_core import to_json

from soulmem.core.content import ImagePart, TextPart, ToolCall
from soulmem.core.memory import Memory, Role

Status = Literal["done", "failed", "waiting", "unknown"]
"""A call that is "waiting" needs approval. An "unknown" one may or may not have taken effect."""


@dataclass(frozen=True, slots=True)
class Result:
    """The answer to one call. With a `suggestion`, the text is an error."""

    text: str
    status: Status = "done"
    suggestion: str = ""
    images: tuple[ImagePart, ...] = ()
    was_cut: bool = False

    @classmethod
    def from_record(cls, record: Memory) -> Self:
        """Return the result that `to_record` made a record of. Its images are not in the record."""
        if record.metadata.get("error"):
            with suppress(ValueError, LookupError, TypeError):  # A process may have rewritten it.
                written = json.loads(record.text)
                return cls(written["error"], "failed", written["suggestion"])
        status: Status = "waiting" if record.metadata.get("waiting") else "done"
        return cls(record.text, status, was_cut=record.incomplete)

    def to_record(self, call: ToolCall, max_chars: int, step: str = "use_tools") -> Memory:
        """Return the record that answers the call, with its text cut to `max_chars`."""
        text = self.text
        if is_cut := len(text) > max_chars:
            note = f"\n[Truncated from {len(text):,} characters. Ask for less.]"
            text = text[: max_chars - len(note)] + note
        if self.suggestion:
            text = json.dumps({"error": text, "suggestion": self.suggestion}, ensure_ascii=False)
        metadata = {"error": True} if self.suggestion else None
        if self.status == "waiting":
            metadata = {"waiting": True}
        return Memory(
            Role.TOOL,
            text,
            name=call.name,
            tool_call_id=call.id,
            step=step,
            metadata=metadata,
            incomplete=(is_cut or self.was_cut) and not self.suggestion,
        )


def failure(error: str, suggestion: str) -> Result:
    """Return the result of a call that did not work."""
    return Result(error, "failed", suggestion)


def result_of(returned: object) -> Result:
    """Convert what a tool returned. Images are set apart, and other values become JSON."""
    if isinstance(returned, str):
        return Result(returned)
    parts = returned if isinstance(returned, list | tuple) else [returned]
    if images := tuple(part for part in parts if isinstance(part, ImagePart)):
        return Result("\n".join(map(_part_text, parts)), images=images)
    try:
        return Result(to_json(returned, fallback=str, inf_nan_mode="strings").decode())
    except ValueError:  # The tool has run, so a result that is not JSON must not look like failure.
        return Result(repr(returned))


def _part_text(part: object) -> str:
    if isinstance(part, ImagePart):
        return "[An image]"
    return part.text if isinstance(part, TextPart) else result_of(part).text

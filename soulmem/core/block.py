"""`Block`: a labelled piece of text that stays in the prompt."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any, Literal, Self

from soulmem.core.errors import BlockError, UsageError
from soulmem.core.frozen import clean_text, new_id, reading, set_fields


@dataclass(frozen=True, slots=True)
class Block:
    """Text of at most `limit` characters that is compiled into every request.

    `edits` says what a model may do: write it, propose changes for approval, or only read it.
    A new proposal supersedes the older ones for the whole block, or with `supersede="field"`
    only those for its field. A `shared` block is one block in many souls, known by its `id`.
    """

    label: str
    value: str = ""
    _: KW_ONLY
    limit: int = 2000
    description: str = ""
    edits: Literal["direct", "approval", "never"] = "direct"
    shared: bool = False
    supersede: Literal["block", "field"] = "block"
    id: str = ""

    def __post_init__(self) -> None:
        label = clean_text(self.label, "A block's label")
        if not label.strip() or len(label) > 200 or re.search(r"[\x00-\x1f\x7f]", label):
            raise UsageError(
                f"{label!r:.80} cannot be a label. Use one line of 1 to 200 characters."
            )
        if type(self.limit) is not int or self.limit < 1:
            raise UsageError(f'The limit of "{label}" must be a whole number above 0.')
        if self.edits not in ("direct", "approval", "never"):
            raise UsageError(f'edits must be "direct", "approval" or "never", not {self.edits!r}.')
        if self.supersede not in ("block", "field"):
            raise UsageError(f'supersede must be "block" or "field", not {self.supersede!r}.')
        if self.shared and not self.id:
            raise UsageError(f'The shared block "{label}" needs an id= that all its souls use.')
        set_fields(
            self,
            label=label,
            value=self._fitted(self.value, room=self.limit),
            description=clean_text(self.description, "A block's description"),
            id=clean_text(self.id, "A block's id") or f"block_{new_id(12)}",
        )

    def with_value(self, value: str) -> Self:
        """The block with another value. One that is already over its limit may still shrink."""
        if value == self.value:
            return self
        block = copy.copy(self)
        set_fields(block, value=self._fitted(value, room=max(self.limit, len(self.value) - 1)))
        return block

    def to_dict(self) -> dict[str, Any]:
        """The block as JSON data."""
        return asdict(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Read what `to_dict` gave. A stored value loads even if it is over the limit."""
        with reading("a block"):
            block = cls(**{**data, "value": ""})
            set_fields(block, value=clean_text(data["value"], "A block's value"))
        return block

    def _fitted(self, value: str, room: int) -> str:
        value = clean_text(value, f'The value of "{self.label}"')
        if len(value) > room:
            raise BlockError(
                f'"{self.label}" would hold {len(value):,} of {self.limit:,} characters. '
                "Shorten the text or replace something first."
            )
        return value

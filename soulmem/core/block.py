"""`Block`: a labelled piece of text that is part of every prompt."""

import copy
import re
from collections.abc import Mapping
from dataclasses import KW_ONLY, asdict, dataclass
from typing import Any, Literal, Self

from soulmem.core.errors import BlockError, UsageError
from soulmem.core.frozen import clean_text, new_id, reading, set_fields
from soulmem.core.support.checks import check_choice


@dataclass(frozen=True, slots=True)
class Block:
    """Text of at most `limit` characters that is compiled into every request.

    `edits` says what a model may do: write it, propose changes for approval, or only read it.
    A new proposal supersedes the older ones for the whole block, or with `supersede="field"`
    only those for its field. A `shared` block is the same in all souls that use its `id`.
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
        if type(self.limit) is not int or self.limit < 1:  # Unlike check_count, this refuses True.
            raise UsageError(f'The limit of "{label}" must be a whole number above 0.')
        check_choice("edits", self.edits, ("direct", "approval", "never"))
        check_choice("supersede", self.supersede, ("block", "field"))
        if self.shared and not self.id:
            raise UsageError(f'The shared block "{label}" needs an id= that all its souls use.')
        set_fields(
            self,
            label=label,
            value=self._checked_value(self.value, longest=self.limit),
            description=clean_text(self.description, "A block's description"),
            id=clean_text(self.id, "A block's id") or f"block_{new_id(12)}",
        )

    def with_value(self, value: str) -> Self:
        """Return the block with a new value. A block that is over its limit may only shrink."""
        if value == self.value:
            return self
        block = copy.copy(self)
        set_fields(
            block, value=self._checked_value(value, longest=max(self.limit, len(self.value) - 1))
        )
        return block

    def to_dict(self) -> dict[str, Any]:
        """Return the block as JSON data."""
        return asdict(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Build a block from the result of `to_dict`, even if its value is over the limit."""
        with reading("a block"):
            block = cls(**{**data, "value": ""})
            set_fields(block, value=clean_text(data["value"], "A block's value"))
        return block

    def _checked_value(self, value: str, longest: int) -> str:
        value = clean_text(value, f'The value of "{self.label}"')
        if len(value) > longest:
            raise BlockError(
                f'"{self.label}" would hold {len(value):,} of {self.limit:,} characters. '
                "Shorten the text or replace something first."
            )
        return value

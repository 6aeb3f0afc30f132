"""`Proposal`: a change to a block that waits for a person's approval."""

import difflib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal, Self, get_args

from soulmem.core.block import Block
from soulmem.core.errors import ConflictError
from soulmem.core.frozen import clean_text, reading, set_fields, utc
from soulmem.core.support.checks import check_choice
from soulmem.core.support.fields import append_line, read_field, same_field, write_field

Strategy = Literal["append", "replace", "llm_diff"]
Status = Literal["pending", "approved", "rejected", "superseded"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal:
    """A change to one field of a block. `before` is the field's text when it was proposed.

    `reasoning` is why the model wants it, and `reason` why a person rejected it.
    """

    id: str
    label: str
    field: str
    content: str
    strategy: Strategy
    reasoning: str
    before: str
    created: datetime
    status: Status = "pending"
    reason: str = ""

    def __post_init__(self) -> None:
        check_choice("A proposal's strategy", self.strategy, get_args(Strategy))
        check_choice("A proposal's status", self.status, get_args(Status))
        texts = ("id", "label", "field", "content", "reasoning", "before", "reason")
        cleaned = {name: clean_text(getattr(self, name), name) for name in texts}
        set_fields(self, created=utc(self.created), **cleaned)

    @property
    def target(self) -> str:
        """The place of the change, as `label` or `label.field`."""
        return f"{self.label}.{self.field}" if self.field else self.label

    @property
    def after(self) -> str:
        """The field's text as proposed."""
        return append_line(self.before, self.content) if self.strategy == "append" else self.content

    @property
    def diff(self) -> str:
        """The change as a unified diff."""
        before, after = (text.split("\n") if text else [] for text in (self.before, self.after))
        return "\n".join(difflib.unified_diff(before, after, self.target, self.target, lineterm=""))

    def is_stale(self, value: str) -> bool:
        """Return True if applying this would overwrite text that has changed since."""
        return self.strategy != "append" and read_field(value, self.field) != self.before

    def apply(self, value: str) -> str:
        """Return a block's value with this change made. Raise `ConflictError` if stale."""
        if self.is_stale(value):
            raise ConflictError(
                f'"{self.target}" has changed since proposal {self.id} was made, and approving it '
                "would overwrite that. Reject it, or edit the block yourself."
            )
        kept = read_field(value, self.field) if self.strategy == "append" else ""
        return write_field(value, self.field, append_line(kept, self.content))

    def to_dict(self) -> dict[str, Any]:
        """Return the proposal as JSON data."""
        return asdict(self) | {"created": self.created.isoformat()}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Build a proposal from the result of `to_dict`."""
        with reading("a proposal"):
            return cls(**data)


def supersedes(newer: Proposal, older: Proposal, block: Block | None) -> bool:
    """Return True if the newer proposal replaces the older one, under the block's policy."""
    overlaps = not newer.field or not older.field or same_field(newer.field, older.field)
    by_field = block is not None and block.supersede == "field"
    return newer.label == older.label and (overlaps or not by_field)

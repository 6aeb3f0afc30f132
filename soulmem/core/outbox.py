"""`LogEntry`: an event that waits in a working memory's outbox until a turn commits."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

from soulmem.core.errors import UsageError
from soulmem.core.frozen import EMPTY, clean_text, freeze_mapping, set_fields, thaw


@dataclass(frozen=True, slots=True)
class LogEntry:
    """An event that has not been logged yet. `type` is a dotted name, such as "memory.note"."""

    type: str
    text: str = ""
    _: KW_ONLY
    source: str = ""
    tags: Sequence[str] = ()
    data: Mapping[str, Any] = EMPTY

    def __post_init__(self) -> None:
        if not self.type:
            raise UsageError('An event needs a type, such as "app.purchase".')
        if isinstance(self.tags, str):
            raise UsageError(f"tags must be a list. Write tags=[{self.tags!r}].")
        set_fields(
            self,
            type=clean_text(self.type, "An event's type"),
            text=clean_text(self.text, "An event's text"),
            source=clean_text(self.source, "An event's source"),
            tags=tuple(dict.fromkeys(clean_text(tag, "A tag") for tag in self.tags)),
            data=freeze_mapping(self.data, "data"),
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the entry as JSON data."""
        return {field.name: thaw(getattr(self, field.name)) for field in fields(self)}

"""The filters that listing, counting and searching share, and their SQL."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any, TypedDict

from soulmem.core.errors import UsageError
from soulmem.core.frozen import clean_text, utc
from soulmem.store.db.database import Tx
from soulmem.store.db.values import to_micros
from soulmem.store.search.sql import among
from soulmem.store.search.tags import citing, digest
from soulmem.store.souls import SoulRow

_MOST_NAMES = 200
_LARGEST_ID = 2**62


class Filters(TypedDict, total=False):
    """Conditions on events. All that are given must hold, and None counts as not given."""

    since: datetime | None
    """At this time or later."""
    until: datetime | None
    """Before this time."""
    types: str | Iterable[str] | None
    """Of one of these types, or of a subtype: "memory" includes "memory.note"."""
    exclude_types: str | Iterable[str] | None
    """Of none of these types, nor of their subtypes."""
    sources: str | Iterable[str] | None
    """From one of these sources."""
    tags: str | Iterable[str] | None
    """With any of these tags."""
    all_tags: str | Iterable[str] | None
    """With all of these tags."""
    conversation: str | None
    """In this conversation."""
    ids: Iterable[int] | None
    """With one of these ids."""
    drawn_from: Iterable[int] | None
    """A fact that has one of these ids among its sources."""
    after: int | None
    """With a higher id than this."""
    before: int | None
    """With a lower id than this."""


@dataclass(frozen=True, slots=True)
class Selection:
    """Filters that have been checked. With `for_model`, events are read with their redactions."""

    filters: Mapping[str, Any]
    for_model: bool = False

    @classmethod
    def of(cls, filters: Filters, *, for_model: bool = False) -> "Selection":
        """Check a caller's filters."""
        given: Mapping[str, Any] = filters
        if unknown := given.keys() - Filters.__annotations__.keys():
            known = ", ".join(Filters.__annotations__)
            raise UsageError(f"There is no filter {min(unknown)!r}. The filters are: {known}.")
        return cls(
            {name: _checked(name, v) for name, v in given.items() if v is not None}, for_model
        )

    def where(self, tx: Tx, soul: SoulRow) -> tuple[str, list[object]]:
        """Return an SQL condition for the soul's live events that pass, and its parameters."""
        parts = [(f"{soul.visible} AND live = 1", [soul.key]), *self._conditions(tx, soul)]
        return " AND ".join(sql for sql, _ in parts), [p for _, params in parts for p in params]

    def _conditions(self, tx: Tx, soul: SoulRow) -> Iterable[tuple[str, list[Any]]]:
        for name, value in self.filters.items():
            if name in _COMPARISONS:
                yield _COMPARISONS[name], [value]
            elif name in ("types", "exclude_types"):
                sql, params = _of_types(value)
                yield sql if name == "types" else f"NOT {sql}", params
            elif name in ("sources", "ids"):
                test, values = among(tx, value)
                yield f"{name.removesuffix('s')} {test}", [values]
            else:
                names = list(map(citing, value)) if name == "drawn_from" else value
                for tags in [[tag] for tag in names] if name == "all_tags" else [names]:
                    test, digests = among(tx, [digest(tag) for tag in tags])
                    tagged = f"SELECT id FROM event_tags WHERE soul = ? AND tag {test}"
                    yield f"id IN ({tagged})", [soul.key, digests]


_COMPARISONS = {
    "since": "time >= ?",
    "until": "time < ?",
    "conversation": "conversation = ?",
    "after": "id > ?",
    "before": "id < ?",
}


def check_zone(zone: object) -> tzinfo:
    """Return a caller's time zone, or raise `UsageError` if it is not one."""
    if not isinstance(zone, tzinfo):
        raise UsageError(
            f'zone must be a tzinfo, such as ZoneInfo("Asia/Tokyo"), not {zone!r:.80}.'
        )
    return zone


def _event_id(name: str, value: object) -> int:
    """Check a caller's event id, and clamp it to what a database can compare."""
    if not isinstance(value, int) or isinstance(value, bool):
        raise UsageError(f"{name} takes an event's id, which is an int, not {value!r:.80}.")
    return max(-1, min(value, _LARGEST_ID))


def _checked(name: str, value: Any) -> object:
    if name in ("since", "until"):
        return to_micros(utc(value, name))
    if name in ("after", "before"):
        return _event_id(name, value)
    if name == "conversation":
        return clean_text(value, name)
    if not isinstance(value, Iterable):
        raise UsageError(f"{name} must be a list, not {value!r:.80}.")
    if name in ("ids", "drawn_from"):
        return [_event_id(name, id) for id in value]
    names = {
        clean_text(n, f"Each of {name}") for n in ([value] if isinstance(value, str) else value)
    }
    if len(names) > _MOST_NAMES:
        raise UsageError(f"{name} takes at most {_MOST_NAMES} names, not {len(names):,}.")
    return sorted(names)


def _of_types(types: list[str]) -> tuple[str, list[str]]:
    tests, params = [], []
    for type in types:
        parent = type.removesuffix(".*").removesuffix(".")
        # The first range is for the index. "/" is the character after ".".
        tests.append("(type >= ? AND type < ? AND (type = ? OR type >= ?))")
        params += [parent, f"{parent}/", type, f"{parent}."]
    return f"({' OR '.join(tests) or '1 = 0'})", params

"""What the memory tools share: checked arguments, and results that are bounded in size."""

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import datetime, timedelta
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from soulmem.core.errors import StoreError, UsageError
from soulmem.core.frozen import thaw
from soulmem.recall.text import clip
from soulmem.store.events import Event

P = ParamSpec("P")
T = TypeVar("T")

Result = dict[str, Any]

_MOST_CHARS = 6000  # With the rest of a result, this stays under what `use_tools` would cut.
LONGEST_NAME = 60
_MOST_TAGS = 10
_LONGEST_DATA = 600


def failure(error: str, suggestion: str) -> Result:
    """The result of a call that did not work."""
    return {"error": clip(error, 500), "suggestion": suggestion}


def answering(tool: Callable[P, Awaitable[Result]]) -> Callable[P, Awaitable[Result]]:
    """Have a tool answer bad arguments and a failing store with a `failure`."""

    @wraps(tool)
    async def answer(*args: P.args, **kwargs: P.kwargs) -> Result:
        try:
            return await tool(*args, **kwargs)
        except (UsageError, StoreError) as error:
            return explained(error)

    return answer


def explained(error: UsageError | StoreError) -> Result:
    """An error as a `failure`."""
    if isinstance(error, StoreError):
        return failure(str(error), "Go on without this, and try again later.")
    return failure(str(error), "Correct the arguments, and call again.")


def window(hours: object, now: datetime) -> tuple[datetime | None, str]:
    """When a span of hours up to now began, if the calendar goes back so far, and its name."""
    if isinstance(hours, bool) or not isinstance(hours, int | float) or not hours > 0:
        raise UsageError(f"hours must be a number above 0, not {hours!r:.40}.")
    try:
        return now - timedelta(hours=hours), f"last {hours:g} hour{'' if hours == 1 else 's'}"
    except OverflowError:
        return None, "all time"


def at_most(limit: object, most: int) -> int:
    """A caller's limit, lowered to what a result can hold."""
    if type(limit) is not int or limit < 1:
        raise UsageError(f"limit must be a whole number above 0, not {limit!r:.40}.")
    return min(limit, most)


def fitting(items: Iterable[T], room: float = _MOST_CHARS) -> list[T]:
    """The first items, as many as fit in `room` characters of JSON, and at least one."""
    kept: list[T] = []
    for item in items:
        room -= len(json.dumps(item, ensure_ascii=False)) + 2
        if room < 0 and kept:
            break
        kept.append(item)
    return kept


def share(count: int) -> int:
    """How many characters of text each of so many items may have."""
    return max(200, min(2000, _MOST_CHARS // max(count, 1) - 100))


def stamp(time: datetime) -> str:
    """A time as the tools give it."""
    return time.isoformat(timespec="seconds")


def heading(event: Event) -> Result:
    """An event's time, type and tags."""
    tags = names(event.tags)
    return {"time": stamp(event.time), "type": clip(event.type, LONGEST_NAME), "tags": tags}


def names(tags: Iterable[str]) -> list[str]:
    """Tags, few and short enough for a result."""
    return [clip(tag, LONGEST_NAME) for tag in list(tags)[:_MOST_TAGS]]


def gist(event: Event) -> str:
    """An event's text, or if it has none, its data."""
    return event.text or (json.dumps(thaw(event.data), ensure_ascii=False) if event.data else "")


def data_of(event: Event) -> Result:
    """An event's text and data. Data that is too large is given as the start of its JSON."""
    data: Result = thaw(event.data)
    if len(text := json.dumps(data, ensure_ascii=False)) > _LONGEST_DATA:
        data = {"truncated": clip(text, _LONGEST_DATA)}
    return {"text": clip(event.text, _LONGEST_DATA), **data} if event.text else data


def commonest(counts: Mapping[str, int]) -> dict[str, int]:
    """The first of these counts, as many as fit beside the other statistics."""
    pairs = ((clip(name, LONGEST_NAME), count) for name, count in counts.items())
    return dict(fitting(pairs, _MOST_CHARS / 3))

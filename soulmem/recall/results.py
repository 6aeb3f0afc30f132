"""Helpers for the memory tools, which check their arguments and bound their results' size."""

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import datetime, timedelta
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from soulmem.core.errors import StoreError, UsageError
from soulmem.core.frozen import thaw
from soulmem.core.support.checks import check_count
from soulmem.recall.facts import USER, Fact, read_fact
from soulmem.recall.text import clip
from soulmem.store import events
from soulmem.store.events import Event

P = ParamSpec("P")
T = TypeVar("T")

Result = dict[str, Any]

_MOST_CHARS = 6000  # With the rest of a result, this stays under what `use_tools` would cut.
LONGEST_NAME = 60
_MOST_TAGS = 10
_LONGEST_DATA = 600


def failure(error: str, suggestion: str) -> Result:
    """Return the result of a call that failed."""
    return {"error": clip(error, 500), "suggestion": suggestion}


def errors_as_results(tool: Callable[P, Awaitable[Result]]) -> Callable[P, Awaitable[Result]]:
    """Make a tool return a `failure` for bad arguments or a failing store, and not raise."""

    @wraps(tool)
    async def answer(*args: P.args, **kwargs: P.kwargs) -> Result:
        try:
            return await tool(*args, **kwargs)
        except (UsageError, StoreError) as error:
            return failure_for(error)

    return answer


def failure_for(error: UsageError | StoreError) -> Result:
    """Return an error as a `failure`, with a suggestion that suits it."""
    if isinstance(error, StoreError):
        return failure(str(error), "Go on without this, and try again later.")
    return failure(str(error), "Correct the arguments, and call again.")


def time_span(hours: object, now: datetime) -> tuple[datetime | None, str]:
    """Return the time `hours` ago, or None if that is before year 1, and a name for the span."""
    if isinstance(hours, bool) or not isinstance(hours, int | float) or not hours > 0:
        raise UsageError(f"hours must be a number above 0, not {hours!r:.40}.")
    try:
        return now - timedelta(hours=hours), f"last {hours:g} hour{'' if hours == 1 else 's'}"
    except OverflowError:
        return None, "all time"


def at_most(limit: int, most: int) -> int:
    """Check a caller's limit, and lower it to `most`."""
    return min(check_count("limit", limit), most)


def fitting(items: Iterable[T], room: float = _MOST_CHARS) -> list[T]:
    """Return the first items, as many as fit in `room` characters of JSON, and at least one."""
    kept: list[T] = []
    for item in items:
        room -= len(json.dumps(item, ensure_ascii=False)) + 2
        if room < 0 and kept:
            break
        kept.append(item)
    return kept


def chars_for_each(count: int) -> int:
    """Return how many characters of text each item may have, in a result of `count` items."""
    return max(200, min(2000, _MOST_CHARS // max(count, 1) - 100))


def iso_time(time: datetime) -> str:
    """Return a time in ISO 8601, to the second."""
    return time.isoformat(timespec="seconds")


def event_header(event: Event) -> Result:
    """Return an event's time, type and tags."""
    tags = short_tags(event.tags)
    return {"time": iso_time(event.time), "type": clip(event.type, LONGEST_NAME), "tags": tags}


def validity(event: Event) -> Result:
    """Return the name of a fact's owner if they have one, and "until" if it has been replaced."""
    if event.type != events.FACT:
        return {}
    fact = read_fact(event)
    about = {} if fact.about == USER else {"about": clip(fact.about, LONGEST_NAME)}
    return about | ({"until": iso_time(fact.until)} if fact.until else {})


def fact_text(fact: Fact, *, with_owner: bool) -> str:
    """Return a fact's text, with a note if it has been replaced."""
    owner = f"{clip(fact.about, LONGEST_NAME)}: " if with_owner and fact.about else ""
    return (
        owner + fact.text + (f" (no longer true since {fact.until.date()})" if fact.until else "")
    )


def short_tags(tags: Iterable[str]) -> list[str]:
    """Return the first few tags, each cut to a short length."""
    return [clip(tag, LONGEST_NAME) for tag in list(tags)[:_MOST_TAGS]]


def text_or_data(event: Event) -> str:
    """Return an event's text, or if it has none, its data as JSON."""
    return event.text or (json.dumps(thaw(event.data), ensure_ascii=False) if event.data else "")


def data_of(event: Event) -> Result:
    """Return an event's text and data. Data that is too large becomes the start of its JSON."""
    data: Result = thaw(event.data)
    if len(text := json.dumps(data, ensure_ascii=False)) > _LONGEST_DATA:
        data = {"truncated": clip(text, _LONGEST_DATA)}
    return {"text": clip(event.text, _LONGEST_DATA), **data} if event.text else data


def top_counts(counts: Mapping[str, int]) -> dict[str, int]:
    """Return the first of these counts, as many as fit beside the other statistics."""
    pairs = ((clip(name, LONGEST_NAME), count) for name, count in counts.items())
    return dict(fitting(pairs, _MOST_CHARS / 3))

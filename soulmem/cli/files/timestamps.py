"""Reads the times of a past chat's messages."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from soulmem.cli.output.terminal import counted, note

_KEYS = ("timestamp", "time", "created_at", "create_time", "created", "date")
_LATEST_SECOND = 10**11  # As seconds, a larger number would be after the year 5000.


def times_of(messages: Sequence[Mapping[str, Any]]) -> list[datetime | None]:
    """Return each message's time. One without a time takes that of the message before it.

    Those before the first time take that time. If no message has one, all are None.
    """
    given = [next((m[key] for key in _KEYS if m.get(key)), None) for m in messages]
    times = [_parse(value) for value in given]
    if unread := [value for value, time in zip(given, times, strict=True) if value and not time]:
        note(
            f"Ignored the time of {counted(len(unread), 'message')}, such as {unread[0]!r:.40}. "
            "Write times as 2030-01-31T14:00:00Z, or as seconds since 1970."
        )
    last = next(filter(None, times), None)
    return [last := time or last for time in times]


def _parse(value: object) -> datetime | None:
    """Read ISO 8601, or seconds or milliseconds since 1970. A time with no zone is local."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, str) and not value.replace(".", "", 1).isdigit():
            return datetime.fromisoformat(value.strip()).astimezone(UTC)
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            seconds = float(value)
            return datetime.fromtimestamp(seconds / (1000 if seconds > _LATEST_SECOND else 1), UTC)
    return None

"""Reads the times of a past chat's messages, in the spellings that chat apps use."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

from soulmem.store.background import logger

_LATEST_SECOND = 10**11  # As seconds, a larger number would be after the year 5000.
_TAVERN = re.compile(r"(\d{4})-(\d\d?)-(\d\d?) ?@(\d\d?)h ?(\d\d?)m ?(\d\d?)s(?: ?(\d{1,3})ms)?")
_IN_WORDS = ("%B %d, %Y %I:%M%p", "%B %d, %Y %I:%M %p", "%b %d, %Y %I:%M%p", "%B %d, %Y %H:%M")


class Times:
    """Reads one file's times. One with no zone is in `zone`, or else in this machine's."""

    def __init__(self, zone: tzinfo | None) -> None:
        self._zone = zone
        self._unread: list[object] = []

    def of(self, given: Sequence[object], start: object = None) -> list[datetime | None]:
        """Return each message's time. One without a time takes that of the message before it.

        Those before the first time take that time. If no message has one, all take `start`.
        """
        times = [self._parse(value) for value in given]
        self._unread += [
            value for value, time in zip(given, times, strict=True) if value and not time
        ]
        last = next(filter(None, times), None) or self._parse(start)
        return [last := time or last for time in times]

    def report(self) -> None:
        """Log a warning if any time could not be read."""
        if self._unread:
            logger.warning(
                "Ignored the time of %s of the messages, such as %.30r. Write times as "
                "2030-01-31T14:00:00Z, or as seconds since 1970.",
                f"{len(self._unread):,}",
                self._unread[0],
            )

    def _parse(self, value: object) -> datetime | None:
        with suppress(ValueError, OverflowError, OSError):
            if isinstance(value, str) and not value.strip().replace(".", "", 1).isdigit():
                time = _from_text(value.strip())
                return (time if time.tzinfo else time.replace(tzinfo=self._zone)).astimezone(UTC)
            if value and isinstance(value, str | int | float) and not isinstance(value, bool):
                seconds = float(value)
                seconds /= 1000 if seconds > _LATEST_SECOND else 1
                return datetime.fromtimestamp(seconds, UTC)
        return None


def _from_text(text: str) -> datetime:
    if found := _TAVERN.fullmatch(text):
        year, month, day, hour, minute, second, millisecond = map(int, found.groups("0"))
        return datetime(year, month, day, hour, minute, second, millisecond * 1000)
    for form in _IN_WORDS if text[:1].isalpha() else ():
        with suppress(ValueError):
            return datetime.strptime(text, form)
    return datetime.fromisoformat(text)

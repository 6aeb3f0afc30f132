"""`Progress`: which of a soul's messages have been read for facts. Marks in the log record it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

from soulmem.core.outbox import LogEntry
from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.soul_tx import LogTx

PASSED_OVER = f"{events.SUMMARY}.passed_over"
"""The type of a mark that leaves messages for a later summary."""


@dataclass(frozen=True, slots=True)
class Progress:
    """All messages up to the id `through` have been read, apart from the `unread` spans of ids."""

    through: int = 0
    unread: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(cls, marks: Sequence[Event | LogEntry]) -> Self:
        """Return the progress that the last of these marks records."""
        data: Mapping[str, Any] = marks[-1].data if marks else {}
        unread = tuple((first, last) for first, last in data.get("unread", ()))
        return cls(int(data.get("through", data.get("last", 0))), unread)

    @classmethod
    def stored(cls, log: LogTx) -> Self:
        """Read the progress inside a transaction."""
        return cls.of(log.list(types=events.SUMMARY, limit=1, newest=True))

    def mark_read(self, day: date, first: int, last: int) -> LogEntry:
        """Return the mark that says that the messages from id `first` to `last` have been read."""
        data: dict[str, Any] = {"date": day.isoformat(), "first": first, "last": last}
        rests = [(last + 1 if a <= last <= b else a, b) for a, b in self.unread]
        if self.unread:
            unread = [(a, b) for a, b in rests if a <= b]
            data |= {"through": max(self.through, last), "unread": unread}
        return LogEntry(events.SUMMARY, source="summary", data=data)

    def mark_passed_over(self, last: int) -> LogEntry:
        """Return the mark that leaves the unread messages up to the id `last` for later."""
        data = {"through": last, "unread": [*self.unread, (self.through + 1, last)]}
        return LogEntry(PASSED_OVER, source="summary", data=data)

    def mark_unread(self, ids: Sequence[int]) -> LogEntry:
        """Return the mark that has some messages read again."""
        listed = {id for id in ids for first, last in self.unread if first <= id <= last}
        again = [(id, id) for id in ids if id <= self.through and id not in listed]
        data = {"through": self.through, "unread": sorted([*self.unread, *again])}
        return LogEntry(PASSED_OVER, source="summary", data=data)


def has_unread(log: LogTx) -> bool:
    """Return True if the log has a message that has not been read for facts."""
    progress = Progress.stored(log)
    return bool(progress.unread or log.list(types=events.MESSAGES, after=progress.through, limit=1))


def passing_over_the_past(log: LogTx) -> list[LogEntry]:
    """Return the mark, if one is needed, after which learning reads only messages still to come."""
    progress = Progress.stored(log)
    last = log.list(types=events.MESSAGES, after=progress.through, limit=1, newest=True)
    return [progress.mark_passed_over(last[0].id)] if last else []

"""The events around a date that a query names: "3 May 2023", "in June", "2023-05-03", "2023"."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice

from soulmem.store.db.database import Tx
from soulmem.store.db.values import from_micros, to_micros
from soulmem.store.search.english import MONTHS
from soulmem.store.souls import SoulRow

_MONTHS = [name[:3] for name in MONTHS.split()]
_MONTH = "|".join([*MONTHS.split(), *_MONTHS, "sept"])
_YEAR = r"(?:19|20)\d\d"
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"\b(?:({_YEAR}) (\d\d) (\d\d)|({_YEAR})|"
    rf"(?:(in|of|during|last|early|mid|late) |{_DAY} (?:of )?)?"
    rf"({_MONTH})(?: {_DAY})?(?: ({_YEAR}))?)\b"
)
_AMBIGUOUS = {"march", "sept", *_MONTHS}  # Alone, these are more often other words.
_MOST_DATES, _MOST_YEARS = 4, 10

# People speak of a thing for a week or so afterwards, and their day is not the day in UTC.
_BEFORE, _AFTER = timedelta(days=2), timedelta(days=8)


@dataclass(frozen=True, slots=True)
class Date:
    """A year, a month or a day. Without a year, it is any year's."""

    year: int | None
    month: int | None = None
    day: int | None = None

    def span(self, year: int) -> tuple[datetime, datetime]:
        """Its start and end in a year. Raises ValueError if there is no such day."""
        start = datetime(year, self.month or 1, self.day or 1, tzinfo=UTC)
        if self.day:
            return start, start + timedelta(days=1)
        return start, (start + timedelta(days=31 if self.month else 366)).replace(day=1)


def named(words: Sequence[str]) -> list[Date]:
    """The first few dates among a query's words."""
    return list(islice(_dates(" ".join(words)), _MOST_DATES))


def nearness(tx: Tx, soul: SoulRow, dates: Sequence[Date]) -> dict[int, float]:
    """For each event on one of the dates 1, and a half for one that is near or in a named year."""
    found: dict[int, float] = {}
    sql = "SELECT id, time FROM events WHERE soul = ? AND time >= ? AND time < ?"
    for date in dates:
        for year in [date.year] if date.year else _years(tx, soul):
            with suppress(ValueError, OverflowError):
                start, end = date.span(year)
                exact = range(to_micros(start), to_micros(end)) if date.month else ()
                around = to_micros(start - _BEFORE), to_micros(end + _AFTER)
                for id, time in tx.run(sql, soul.key, *around):
                    found[id] = 1 if time in exact else found.get(id, 0.5)
    return found


def _dates(text: str) -> Iterator[Date]:
    for match in _DATE.finditer(text):
        *iso, only_year, cue, day_before, month, day_after, year = match.groups()
        day = day_before or day_after
        if iso[0]:
            yield Date(*map(int, iso))
        elif only_year:
            yield Date(int(only_year))
        elif cue or day or year or month not in _AMBIGUOUS:
            number = _MONTHS.index(month[:3]) + 1
            yield Date(int(year) if year else None, number, int(day) if day else None)


def _years(tx: Tx, soul: SoulRow) -> range:
    ends = [f"(SELECT {end}(time) FROM events WHERE soul = ?)" for end in ("min", "max")]
    first, last = tx.run(f"SELECT {', '.join(ends)}", soul.key, soul.key)[0]
    return range(from_micros(first).year - 1, from_micros(last).year + 1)[-_MOST_YEARS:]

"""Reads the dates in a query, such as "3 May 2023", "in June", "yesterday" and "two weeks ago"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice

from soulmem.store.search.english import MONTHS, NUMBERS, WEEKDAYS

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
_MOST_DATES = 4

_WEEKDAYS = WEEKDAYS.split()
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}
# The least and the most that each word for a number may mean.
_COUNTS = {word: (n, n) for n, word in enumerate(NUMBERS.split(), 1)}
_COUNTS |= {"a": (1, 1), "couple": (2, 3), "few": (2, 5), "several": (3, 7)}
_PART_OF_DAY = "morning|afternoon|evening|night"
_RELATIVE = re.compile(
    rf"\b(?:(?:a )?(?P<count>[0-9]{{1,3}}|{'|'.join(_COUNTS)}) (?:of )?"
    rf"(?P<unit>{'|'.join(_DAYS_IN)})s? (?:ago|back)|"
    rf"(?P<day>day before yesterday|yesterday|other day|today|tonight)(?:'s)?"
    rf"(?: (?:{_PART_OF_DAY}))?|"
    rf"(?:(?:last|this|past) )?(?P<weekday>{'|'.join(_WEEKDAYS)})(?:'s)?"
    rf"(?: (?:{_PART_OF_DAY}))?(?P<of_last_week> (?:of )?last week)?|"
    rf"(?P<when>last|this|past|(?:over|at|on) the) "
    rf"(?P<span>weekend|week|month|year|{_PART_OF_DAY})(?:'s)?(?! of))\b"
)
_SURELY_PAST = re.compile(r"\b(?:ago|back|yesterday|other|last|past)\b")
_DAYS_BACK = {"yesterday": (1, 1), "day before yesterday": (2, 2), "other day": (2, 7)}


@dataclass(frozen=True, slots=True)
class Period:
    """The local days from `first` to `last`, with both included."""

    first: date
    last: date


@dataclass(frozen=True, slots=True)
class Date:
    """A year, a month or a day. Without a `year`, it stands for that month or day in any year."""

    year: int | None
    month: int | None = None
    day: int | None = None

    def period(self, year: int) -> Period:
        """Return its days in a year. Raise `ValueError` if there is no such day."""
        first = date(year, self.month or 1, self.day or 1)
        if self.day:
            return Period(first, first)
        following = (first + timedelta(days=31 if self.month else 366)).replace(day=1)
        return Period(first, following - timedelta(days=1))


def absolute(line: str) -> list[Date]:
    """Return the first few calendar dates in a query's words, which are joined by spaces."""
    return list(islice(_dates(line), _MOST_DATES))


def relative(line: str, now: datetime, is_past: bool) -> tuple[list[Period], str]:
    """Return the first few periods that are counted from `now`, and the words without them.

    "Today" and "on Monday" may be about plans, so they count only if the sentence `is_past`.
    """
    periods: list[Period] = []

    def take(match: re.Match[str]) -> str:
        if len(periods) == _MOST_DATES or not (is_past or _SURELY_PAST.search(match[0])):
            return match[0]
        today = now.date()
        days = (min(n, today.toordinal() - 1) for n in _days_back(match, today))
        last, first = (today - timedelta(days=n) for n in days)
        periods.append(Period(first, last))
        return ""

    return periods, _RELATIVE.sub(take, line)


def _days_back(match: re.Match[str], today: date) -> tuple[int, int]:
    """Return how many days before today a phrase's period ends, and how many it begins."""
    if count := match["count"]:
        least, most = _COUNTS.get(count) or (int(count), int(count))
        days = _DAYS_IN[match["unit"]]  # People round to the nearest whole unit.
        return max(least * days - days // 2, 0), most * days + days // 2
    if match["day"]:
        return _DAYS_BACK.get(match["day"], (0, 0))
    if match["weekday"]:
        back = today.weekday() - _WEEKDAYS.index(match["weekday"])
        back = back + 7 if back <= 0 or match["of_last_week"] else back
        return back, back
    when, span = match["when"], match["span"]
    if span == "weekend":
        is_now = today.weekday() >= 5 and when != "last"
        return (0, today.weekday() - 5) if is_now else (today.weekday() + 1, today.weekday() + 2)
    if span not in _DAYS_IN:  # It is a part of a day.
        return (1, 1) if when == "last" else (0, 0)
    if when == "past" or match.string.endswith("the ", 0, match.start()):
        return 0, _DAYS_IN[span]
    elapsed = _days_into(span, today)
    if when != "last":
        return 0, elapsed
    return elapsed + 1, elapsed + 1 + _days_into(span, today - timedelta(days=elapsed + 1))


def _days_into(span: str, day: date) -> int:
    """Return how many days of its week, month or year lie before a day."""
    if span == "week":
        return day.weekday()
    return day.day - 1 if span == "month" else day.timetuple().tm_yday - 1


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

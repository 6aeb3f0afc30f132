"""Words such as "yesterday" find what was said then."""

from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from soulmem.store import open_store
from soulmem.store.search.query import Query
from soulmem.testing import FakeClock
from tests.support.events import SAID, found

NOW = datetime(2030, 3, 13, 12, tzinfo=UTC)  # A Wednesday.


@pytest.fixture
async def log(location):
    async with open_store(location, clock=FakeClock(NOW)) as store:
        yield store.event_log("sam")


async def say(log, text, **ago):
    await log.append(SAID, text, source="user", time=NOW - timedelta(**ago))


@pytest.mark.parametrize(
    ("phrase", "first", "last"),
    [
        ("today", "03-13", "03-13"),
        ("this morning", "03-13", "03-13"),
        ("yesterday evening", "03-12", "03-12"),
        ("last night", "03-12", "03-12"),
        ("the day before yesterday", "03-11", "03-11"),
        ("three days ago", "03-10", "03-10"),
        ("10 days ago", "03-03", "03-03"),
        ("a couple of days ago", "03-10", "03-11"),
        ("two weeks ago", "02-24", "03-02"),
        ("on Monday", "03-11", "03-11"),
        ("last Friday", "03-08", "03-08"),
        ("on Wednesday", "03-06", "03-06"),
        ("on Monday last week", "03-04", "03-04"),
        ("this week", "03-11", "03-13"),
        ("last week", "03-04", "03-10"),
        ("in the last week", "03-06", "03-13"),
        ("at the weekend", "03-09", "03-10"),
        ("last month", "02-01", "02-28"),
        ("this year", "01-01", "03-13"),
    ],
)
def test_a_phrase_names_a_period_and_no_words(phrase, first, last):
    query = Query.of(f"What did I tell you {phrase}?", NOW)
    days = [date.fromisoformat(f"2030-{day}") for day in (first, last)]
    assert [[period.first, period.last] for period in query.dates] == [days]
    assert query.words == []


@pytest.mark.parametrize(
    "request_",
    [
        "Summarize Monday's conversation",
        "Recap our chat from Monday",
        "Tell me about our talk on Monday",
        "Remind me what we spoke of on Monday",
        "Summarise the day before yesterday",
    ],
)
async def test_a_request_with_no_question_mark_lists_a_day(log, request_):
    for days, text in (3, "Soup"), (2, "Rain"), (1, "Wind"):
        await say(log, text, days=days)
    assert await found(log, request_) == ["Rain"]


async def test_a_day_is_found_without_the_days_around_it_or_the_word_itself(log):
    await say(log, "I told my boss yesterday", days=40)
    for days, text in (3, "Soup"), (2, "Rain"), (1, "My brother is engaged"), (0, "Morning"):
        await say(log, text, days=days)
    assert await found(log, "What did I tell you yesterday?") == ["My brother is engaged"]
    assert await found(log, "What happened on Monday?") == ["Rain"]
    assert await found(log, "What did we discuss last month?") == ["I told my boss yesterday"]
    assert await found(log, "What did I say five days ago?") == []


async def test_a_period_decides_between_messages_on_one_subject(log):
    for days in 20, 7, 1:
        await say(log, f"The dog did trick {days}", days=days)
    assert (await found(log, "What did the dog do last week?"))[0].endswith("7")


async def test_a_weekday_in_a_plan_is_an_ordinary_word(log):
    await say(log, "The dentist is on Monday", days=20)
    await log.append("note", "Rain", time=NOW - timedelta(days=2))
    assert await found(log, "What is on Monday?") == ["The dentist is on Monday"]


async def test_telling_of_yesterday_does_not_list_the_day(log):
    await say(log, "Soup", days=1)
    assert await found(log, "Yesterday I bought a kite") == []


async def test_days_end_in_the_zone_of_the_log(log):
    await say(log, "Good night", hours=8)  # Today in UTC, and 21:00 yesterday in Los Angeles.
    west = log.in_zone(ZoneInfo("America/Los_Angeles"))
    assert await found(log, "yesterday") == []
    assert await found(west, "yesterday") == ["Good night"]

"""Any text is a query, and finds the words that it holds."""

import asyncio
import math

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from soulmem.store import open_store
from tests.support.events import by_topic, found, note, talk

FINDS = {
    "Crème brûlée at the CAFÉ": ["creme", "cafe", "BRULEE", "cafe\u0301", "ｃａｆｅ"],
    "Tromso Lodz Strasse": ["Tromsø", "ŁÓDŹ", "straße"],
    "我昨天去了北京看朋友": ["北京", "朋友", "谁去了北京？"],
    "東京でラーメンを食べた": ["ラーメン", "東京", "ﾗｰﾒﾝ"],
    "猫が好き": ["猫"],
    "서울에서 살아요": ["서울"],
    "Я живу в Москве": ["МОСКВЕ"],
    "मुझे किताब पसंद है": ["किताब"],
    "Pizza night 🍕": ["🍕", '"pizza', "pizza*", "-pizza", "night AND NOT (pizza)", "text:pizza"],
    "My e-mail is jo@example.org": ["e-mail", "jo@example.org"],
    "Mia’s children went running": ["Mia", "mia's", "child", "go", "ran", "runs"],
    "She teaches mathematics": ["math", "taught"],
    "To be or not to be": ["or not", "NOT"],
}


async def test_words_are_found_whatever_their_case_accents_form_or_script(log):
    await note(log, *FINDS)
    for text, queries in FINDS.items():
        for query in queries:
            assert (await found(log, query))[:1] == [text], query


async def test_query_that_matches_nothing_finds_nothing(log):
    await note(log, "the tea", "item12")
    for query in "the zebra", "?!", '"', "%", "' OR 1=1 --", "\0", "\ud800", "item1", "@tea2":
        assert await log.search(query) == [], query


async def test_empty_query_gives_the_newest_events(log):
    await note(log, "a", "b", "c")
    assert await found(log, "", limit=2) == await found(log, " * ", limit=2) == ["c", "b"]
    assert await found(log, "", before=3) == ["b", "a"]


async def test_huge_query_and_huge_event_are_searched(log):
    filler = " ".join(f"word{number}" for number in range(20_000))
    await note(log, "a needle", f"{filler} {'z' * 10_000} thimble")
    assert (await found(log, "a " * 200_000 + "needle"))[0] == "a needle"
    assert len(await found(log, f"{filler} needle")) == 2
    assert [hit.event.id for hit in await log.search("thimble")] == [2]


PIECES = st.sampled_from(
    [*"\"'*-:^%_?\\\0\ud800@ ", "AND", "NEAR(", "Sam", "tea", "when", "北京", "🍕", " kinds"]
) | st.sampled_from(["May", "in June", "31 February", "0", "99", "2024", "2024-13-45"])
TEXTS = st.text() | st.lists(PIECES | st.text(max_size=3), max_size=8).map(" ".join)


@pytest.mark.slow
def test_any_text_is_a_query_and_any_text_with_a_word_finds_itself(location):
    opening = open_store(location, embedder=by_topic)

    @settings(
        max_examples=80,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(TEXTS)
    @example("Sam")
    def check(text):
        runner.run(search(text))

    async def search(text):
        event = await log.append("note", text, source=text[:5])
        hits = await log.search(text, limit=5)
        scores = [hit.score for hit in hits]
        assert len({hit.event.id for hit in hits}) == len(hits) <= 5
        assert scores == sorted(scores, reverse=True)
        assert all(0 < score < math.inf for score in scores)
        if any(character.isascii() and character.isalnum() for character in text):
            assert [hit.event for hit in await log.search(text, ids=[event.id])] == [event]

    with asyncio.Runner() as runner:
        log = runner.run(opening.__aenter__()).event_log("sam")
        try:
            runner.run(talk(log, "Sam: When is tea?", "Ada: In June, in 北京 🍕"))
            check()
        finally:
            runner.run(opening.__aexit__(None, None, None))

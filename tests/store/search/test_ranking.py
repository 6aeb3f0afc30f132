import pytest

from soulmem.store import open_store
from tests.support.events import SAID, day, found, note, talk
from tests.support.souls import blueprint


async def test_more_and_rarer_words_rank_higher_and_later_events_break_ties(log):
    await note(log, "green tea", "green door", "red tea", "black tea", "a bus")
    assert await found(log, "green tea") == ["green tea", "green door", "black tea", "red tea"]
    assert await found(log, "green tea", limit=1) == ["green tea"]


async def test_answer_is_found_by_the_words_of_its_question(log):
    await talk(log, "Ada: Hello.", "Sam: Hi.", "Ada: What is your dog called?")
    await log.append("conversation.agent.thought", "I hope that he tells me.", source="Ada")
    await talk(log, "Sam: Biscuit.", "Ada: Nice.", "Sam: Yes.")
    hits = await found(log, "dog")
    assert hits[:2] == ["What is your dog called?", "Biscuit."]
    assert "Yes." not in hits
    assert (await found(log, "dog", sources="Sam"))[0] == "Biscuit."


async def test_first_hit_holds_a_word_of_the_query(log):
    await talk(log, "Ada: Is it a dog?", "Sam: Since last week.")
    assert await found(log, "When did Sam get a dog?") == ["Is it a dog?", "Since last week."]


async def test_context_keeps_to_its_conversation(log):
    await talk(log, "Ada: What is your dog called?", conversation="one")
    await talk(log, "Kim: Good morning.", conversation="two")
    await talk(log, "Sam: Biscuit.", conversation="one")
    assert await found(log, "dog") == ["What is your dog called?", "Biscuit."]


async def test_application_events_with_a_source_are_read_as_turns(log):
    await log.append("chat", "Your dog?", source="Ada")
    await log.append("memory.note", "Buy milk.", source="Ada")
    await log.append("chat", "Biscuit.", source="Sam")
    assert await found(log, "dog") == ["Your dog?", "Biscuit."]


async def test_named_speaker_comes_first(log):
    await talk(log, "Sam Lee: I play chess.", conversation="one")
    await talk(log, "Will: I play chess, Sam.", conversation="two")
    assert (await found(log, "What does Sam play?"))[0] == "I play chess."
    assert (await found(log, "what does will play?"))[0] == "I play chess, Sam."
    assert await found(log, "Lee") == ["I play chess."]


async def test_named_date_comes_first(log):
    times = [day(5, 3, year=2023), day(5, 3), day(5, 20), day(6, 15), day(9, 1)]
    for time in times:
        await note(log, "a hike", time=time)
    for query, place in {
        "hike in 2023": 0,
        "hike in May 2023": 0,
        "hike on May 3rd, 2024": 1,
        "hike on the 3rd of May 2024": 1,
        "hike 2024-05-03": 1,
        "hike on 20 may": 2,
        "June hike": 3,
        "what happened on 15 June?": 3,
        "2024-06-15": 3,
        "may I hike?": 4,
    }.items():
        assert (await log.search(query))[0].event.time == times[place], query


async def test_question_of_when_prefers_a_turn_that_says_when(log):
    await note(log, "We had our wedding by the lake last Friday", "A wedding")
    assert (await found(log, "When was the wedding?"))[0].endswith("Friday")


async def test_thoughts_give_way_to_what_was_said(log):
    await log.append(SAID, "I keep bees in the garden.")
    await log.append("conversation.agent.thought", "Bees!")
    assert await found(log, "bees") == ["I keep bees in the garden.", "Bees!"]


@pytest.mark.slow
async def test_filter_finds_a_weak_match_in_a_long_log(log):
    await note(log, "tea, among a good many other words", tags=["rare"])
    await note(log, *["tea"] * 510, "the last of one block", "the first of the next")
    assert [hit.event.id for hit in await log.search("tea", tags="rare")] == [1]
    assert [hit.event.id for hit in await log.search("block next")] in ([512, 513], [513, 512])


async def test_other_souls_change_neither_hits_nor_scores(store, log):
    await note(log, "green tea", "green door")
    before = await log.search("green tea")
    await note(store.event_log("Sam"), "tea", "secret tea")
    assert await log.search("green tea") == before
    assert await log.search("secret") == []


async def test_what_a_rewind_took_back_is_not_found_nor_leads_to_anything(store):
    async with blueprint().open("sam", store=store) as soul:
        first = await soul.send("I like tea")
        second = await soul.send("My secret?")
        await soul.rewind(first.revision)
        await soul.send("Goodbye")
        assert await found(soul.events, "secret") == []
        for query in "tea", "goodbye", "", "user":
            assert "secret" not in " ".join(await found(soul.events, query, limit=50))
        await soul.rewind(second.revision)
        assert "My secret?" in await found(soul.events, "secret")


async def test_turn_that_left_the_working_memory_is_found(store):
    async def forgetful(memory, turn):
        return memory[-1:]

    async with blueprint(forgetful).open("sam", store=store) as soul:
        await soul.send("I keep bees")
        await soul.send("Goodbye")
        assert [record.text for record in soul.memory] == ["Goodbye"]
        assert (await found(soul.events, "bee"))[0] == "I keep bees"


async def test_soul_moved_to_another_store_ranks_the_same(store):
    async with open_store() as source:
        async with blueprint().open("sam", store=source) as soul:
            for text in "Do you like tea?", "Green tea, since last week", "And cake":
                await soul.send(text)
        await store.import_soul(await source.export_soul("sam"))
        here, there = [await s.event_log("sam").search("green tea") for s in (source, store)]
    assert [(h.event, round(h.score, 9)) for h in here] == [
        (h.event, round(h.score, 9)) for h in there
    ]
    assert len(here) > 2


async def test_i_points_at_the_user_and_you_said_at_the_soul(log):
    await log.append(SAID, "Paris is lovely", source="user", conversation="one")
    await log.append("conversation.agent.message", "Paris is big", source="Ada", conversation="two")
    await log.append(SAID, "Paris is far", source="user", conversation="three")
    await log.append("conversation.agent.message", "Paris is old", source="Ada", conversation="4")
    assert (await found(log, "What did I tell you about Paris?"))[0] == "Paris is far"
    for query in "What did you tell me about Paris?", "You said something of my Paris":
        assert (await found(log, query))[:2] == ["Paris is old", "Paris is big"]


async def test_i_points_at_the_asker_in_a_group(log):
    await talk(log, "Mira: I live in Porto", conversation="one")
    await talk(log, "Tobias: I live in Graz", conversation="two")
    assert (await found(log, "Where do I live?", asker="Mira"))[0] == "I live in Porto"
    assert (await found(log, "Where do I live?", asker="Tobias"))[0] == "I live in Graz"


async def test_long_replies_do_not_crowd_out_the_message_that_they_answer(log):
    essay = "A budget has many parts. " + "One should weigh each of them with care. " * 30
    await log.append(SAID, "My budget is 400 euros a month", source="user")
    for _ in range(3):
        await log.append("conversation.agent.message", essay, source="Ada")
    assert (await found(log, "budget"))[0] == "My budget is 400 euros a month"


async def test_excluded_types_do_not_use_up_the_limit(log):
    await note(log, "a pot of tea", "a cup of tea")
    for _ in range(5):
        await log.append("other", "tea")
    assert len(await found(log, "tea", limit=2, exclude_types="other")) == 2

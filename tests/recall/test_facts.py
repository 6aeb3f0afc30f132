"""Whom a fact is about, how long it holds, and how it is recalled."""

import pytest

from soulmem import Memory, WorkingMemory
from soulmem.recall import DailySummaries, create_memory_tools, recall_relevant, validity
from soulmem.testing import FakeModel
from tests.support.recall import AGENT, USER, found, noting, on

MOVE = [
    ("in Leeds", "home city", "Sam's home is Leeds."),
    ("to Bergen", "Home cities", "Sam's home is Bergen."),
]


async def learned(log, lines, *facts):
    """Log lines such as "Mira: Hello" an hour apart, and return the current facts about each."""
    for hour, line in enumerate(lines):
        source, _, text = line.partition(": ")
        await log.append(AGENT if source == "Ada" else USER, text, source=source, time=on(1, hour))
    await DailySummaries(log).run(noting(*facts))
    return {(fact.about, fact.text) for fact in await DailySummaries(log).facts()}


async def recalled(log, question, name=None, **options):
    memory = WorkingMemory("Ada", [Memory("user", question, name=name)])
    memory, _ = await recall_relevant(memory, log, **options)
    return "\n".join(record.text for record in memory[:-1])


async def test_each_person_keeps_their_own_facts(log):
    lines = ["Mira: I live in Leeds", "Tobias: I moved to Bergen", "Mira: He lives in Rome"]
    facts = [
        ("in Leeds", "home", "The user lives in Leeds."),
        ("to Bergen", "home", "The user lives in Bergen."),
        ("in Rome", "home", "Tobias lives in Rome."),
    ]
    assert await learned(log, lines, *facts) == {
        ("Mira", "The user lives in Leeds."),
        ("Tobias", "The user lives in Bergen."),
    }
    best = await recalled(log, "Where do I live?", "Tobias", limit=1)
    assert best.endswith('Fact about "Tobias": "home: The user lives in Bergen."')
    told = await create_memory_tools(log, DailySummaries(log))["recall_facts"]("home")
    assert "Mira: The user lives in Leeds." in told["found_facts"]["other_facts"]


@pytest.mark.parametrize(
    ("before", "after", "sources"),
    [
        ("Hello", "Yes, every day.", (2, 3)),
        ("Hello", "Ja!", (2, 3)),
        ("I play the cello", "Anyway.", (1, 2)),
        ("Hello", "No, I do not play the cello.", None),
        ("Hello", "Right now I am tired.", None),
        ("I play chess", "Lovely weather.", None),
    ],
)
async def test_the_souls_words_are_a_fact_only_if_a_person_said_or_confirmed_it(
    log, before, after, sources
):
    lines = [f"user: {before}", "Ada: So you play the cello?", f"user: {after}"]
    await learned(log, lines, ("So you", "music", "The user plays the cello."))
    assert [fact.sources for fact in await DailySummaries(log).facts()] == [sources] * bool(sources)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("likes C", "likes C++", False),
        ("blood type A+", "blood type A-", False),
        ("$ savings", "€ savings", False),
        ("university", "universe", False),
        ("año", "ano", False),
        ("Pets", "pet.", True),
        ("home_city", "Home-city", True),
        ("sister's hobbies", "sister hobby", True),
    ],
)
async def test_subjects_are_one_only_if_they_differ_in_nothing_but_form(log, one, other, same):
    facts = await learned(log, ["user: 1st", "user: 2nd"], ("1st", one, "A"), ("2nd", other, "B"))
    assert len(facts) == (1 if same else 2)


async def test_a_replaced_fact_has_an_end_and_answers_a_question_about_the_past(log):
    await learned(log, ["user: I am in Leeds", "user: I moved to Bergen"], *MOVE)
    summaries = DailySummaries(log)
    spans = [(f.text, f.until) for f in await summaries.facts(replaced=True)]
    assert spans == [("Sam's home is Bergen.", None), ("Sam's home is Leeds.", on(1, 1))]
    assert len(await summaries.facts("What did my home use to be?")) == 2
    assert "home is Leeds" not in await recalled(log, "Where is my home?")
    past = await recalled(log, "Where was my home before?")
    assert '(no longer true since 2030-01-01): "home city: Sam\'s home is Leeds."' in past


async def test_saying_a_fact_again_does_not_end_it(log):
    await learned(log, ["user: I am in Leeds", "user: Still in Leeds"], *MOVE)
    assert [f.until for f in await DailySummaries(log).facts(replaced=True)] == [None]


@pytest.mark.parametrize("recent", [100, 1], ids=["few facts", "many facts"])
async def test_an_old_message_comes_only_with_what_replaced_it(log, monkeypatch, recent):
    monkeypatch.setattr(validity, "_RECENT", recent)
    filler = ["user: Hm", "user: Well", "user: So"]
    lines = ["user: I rent in Leeds", *filler, "user: Off to Bergen", "user: I like tea"]
    await learned(log, lines, *MOVE, ("like tea", "drink", "Sam likes tea."))
    for options in {}, {"limit": 1}, {"max_tokens": 55}:
        assert "Bergen" in await recalled(log, "What do I rent?", **options)
    results = (await create_memory_tools(log)["search_memory"]("rent", limit=2))["results"]
    assert [r["text"] for r in results] == ["Home cities: Sam's home is Bergen.", "I rent in Leeds"]


async def test_a_message_that_only_repeats_a_replaced_fact_is_corrected_too(log):
    filler = ["user: Hm", "user: Well", "user: So"]
    lines = [
        "user: I am in Leeds",
        *filler,
        "Ada: Leeds has fine pubs",
        *filler,
        "user: Off to Bergen",
    ]
    await learned(log, lines, *MOVE)
    assert "Bergen" in await recalled(log, "Any pubs?")


async def test_a_fact_stored_without_an_owner_belongs_to_the_sender_of_its_source(log):
    said = await log.append(USER, "I am in Leeds", source="Sam", time=on(1))
    data = {"kind": "other", "subject": "home city", "text": "Leeds", "sources": [said.id]}
    data |= {"date": "2030-01-01", "time": on(1).isoformat()}
    await log.append("memory.fact", "home city: Leeds", tags=["subject:home citi"], data=data)
    await log.append("memory.summarized", data={"first": 1, "last": 1})
    await log.append(USER, "I moved", source="Sam", time=on(2))
    await DailySummaries(log).run(FakeModel([found("home city", "Bergen", 1)]))
    facts = await DailySummaries(log).facts(replaced=True)
    assert [(f.about, f.text, f.until) for f in facts] == [
        ("Sam", "Bergen", None),
        ("Sam", "Leeds", on(2)),
    ]


@pytest.mark.parametrize("count", [40, 120])
async def test_the_profile_is_short_and_current_and_never_drops_an_allergy(log, count):
    await learned(
        log,
        ["user: nuts", "user: trivia", "user: I am in Leeds", "user: I moved to Bergen"],
        ("nuts", "allergy", "Sam is allergic to nuts."),
        *[("trivia", f"thing {n}", f"Sam owns thing {n}.") for n in range(count)],
        *MOVE,
    )
    shown = await recalled(log, "A recipe, please", profile=True)
    assert "allergic" in shown and "Bergen" in shown and "Leeds" not in shown
    assert len(shown) < 1400
    assert await recalled(log, "A recipe, please") == ""


async def test_a_past_that_is_summarized_late_does_not_outdate_what_was_said_since(log):
    await log.append(USER, "I moved to Bergen", time=on(20))
    for hour in range(50):
        await log.append(USER, "I am in Leeds", time=on(1 + hour // 10, hour % 10))
    await DailySummaries(log).run(noting(*MOVE))
    shown = await recalled(log, "Hello", profile=True)
    assert "Bergen" in shown and "Leeds" not in shown


async def test_hearsay_about_someone_who_spoke_on_another_day_replaces_nothing(log):
    await log.append(USER, "Hello", source="Tobias", time=on(1))
    await log.append(USER, "I am in Leeds", source="Mira", time=on(2))
    await log.append(USER, "He is in Rome", source="Mira", time=on(3))
    await DailySummaries(log).run(noting(*MOVE, ("in Rome", "home city", "Tobias lives in Rome.")))
    assert [fact.text for fact in await DailySummaries(log).facts()] == ["Sam's home is Leeds."]


async def test_tools_that_list_events_say_what_has_outdated_each(log):
    await learned(log, ["user: I live in Leeds", "user: Soup", "user: We moved to Bergen"], *MOVE)
    tools, now = create_memory_tools(log), "Sam's home is Bergen."
    recent = await tools["search_recent_memory"](hours=1e9, query="Leeds", event_type=USER)
    assert [(e["preview"], e["outdated_by"]) for e in recent["events"]] == [
        ("I live in Leeds", now)
    ]
    listed = await tools["search_recent_memory"](hours=1e9, event_type=USER)
    assert [e.get("outdated_by") for e in listed["events"]] == [now, None, None]
    tagged = await tools["search_memory_by_tags"](["other"])
    assert [e.get("outdated_by") for e in tagged["events"]] == [now, None]


async def test_a_fact_that_was_said_again_is_not_outdated(log):
    await learned(log, ["user: I live in Leeds", "user: Still in Leeds"], *MOVE)
    tagged = await create_memory_tools(log)["search_memory_by_tags"](["other"])
    assert [e.get("outdated_by") for e in tagged["events"]] == [None, None]

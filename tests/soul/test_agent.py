import json
from dataclasses import asdict

import anyio
import pytest

from soulmem import (
    ChatMemory,
    ContextOverflowError,
    Memory,
    RateLimitError,
    RefusalError,
    ToolCall,
    UsageError,
)
from soulmem.recall import create_memory_tools
from soulmem.soul import Blueprint, standard_agent
from soulmem.store import open_store
from soulmem.testing import FakeModel, Raw
from tests.support.local import local_model
from tests.support.recall import prompt
from tests.support.souls import blueprint, logged, texts, value
from tests.support.tools import assert_calls_are_whole, results

CHATTER = "Some more small talk about the weather and the bus, number"


def agent(**options):
    blocks = ChatMemory(persona="I am Ada, a friendly companion.", human="")
    return Blueprint("Ada", blocks=blocks, **options)


def context_of(chars):
    """A model that overflows beyond so many characters."""

    def reply(request):
        if len(prompt(request)) > chars:
            return ContextOverflowError
        return "They chatted." if request.step == "compact" else "Indeed."

    return FakeModel([reply] * 500)


async def test_an_ordinary_turn_is_one_call_with_the_conversation_and_the_tools(location):
    model = FakeModel(["Hello!", "Tea it is."])
    async with agent().open(store=location, model=model) as soul:
        await soul.send("I like tea")
        assert (await soul.send("More tea")).text == "Tea it is."
        assert [m.text for m in model.requests[1].messages[1:]] == texts(soul)[:3]
        assert model.requests[1].messages[0].text.endswith("</time>")
        offered = {spec.name for spec in model.requests[0].tools}
        assert offered >= {*create_memory_tools(soul.events), "query_honcho", "core_memory_append"}


async def test_it_writes_and_finds_notes_and_edits_its_blocks(location):
    note = ToolCall("archival_memory_insert", {"content": "The exam is in May"})
    edit = ToolCall("core_memory_append", {"label": "human", "content": "A student"})
    model = FakeModel(
        [[note, edit], "Noted.", ToolCall("search_memory", {"query": "exam"}), "May."]
    )
    async with agent().open(store=location, model=model) as soul:
        await soul.send("Remember that")
        await soul.send("When?")
        assert json.loads(results(soul.memory)[-1])["results"][0]["text"] == "The exam is in May"
        assert value(soul, "human") == "A student"


def search_memory(query: str) -> str:
    """Search the school's own archive."""
    return "ours"


@pytest.mark.parametrize(
    "tools", [[search_memory], {"search_memory": search_memory}, iter([search_memory])]
)
async def test_the_blueprints_tool_takes_the_place_of_one_of_the_same_name(tools):
    model = FakeModel([ToolCall("search_memory", {"query": "x"}), "Done."] * 2)
    async with agent(tools=tools).open(model=model) as soul:
        await soul.send("Look")
        await soul.send("Again")
        assert results(soul.memory) == ["ours", "ours"]


async def test_a_model_that_would_call_tools_forever_is_made_to_reply():
    call = ToolCall("get_memory_statistics", {})
    model = FakeModel([lambda request: call if request.tools else "Enough."] * 30)
    async with agent().open(model=model) as soul:
        assert (await soul.send("Hi")).text == "Enough."
    assert len(model.requests) == 3


async def test_what_was_compacted_away_is_recalled_for_one_reply(location):
    model = context_of(10**6)
    async with agent(context_tokens=300).open(store=location, model=model) as soul:
        await soul.send("My dog is Biscuit")
        for n in range(20):
            await soul.send(f"{CHATTER} {n}")
        assert "They chatted." in texts(soul)[0]
        await soul.send("What is my dog called?")
        assert "My dog is Biscuit" in prompt(model.requests[-1])
        assert not any("Biscuit" in text for text in texts(soul))


async def test_it_recovers_from_an_overflow_by_compacting():
    model = context_of(1200)
    async with agent(memories=[Memory("system", "Be kind.")]).open(model=model) as soul:
        for n in range(40):
            assert (await soul.send(f"{CHATTER} {n}")).text == "Indeed."
        assert (texts(soul)[0], texts(soul)[-2]) == ("Be kind.", f"{CHATTER} 39")
        assert "They chatted." in texts(soul)[1]


async def test_one_message_that_is_larger_than_the_context_is_answered_and_logged_whole():
    async with agent().open(model=context_of(8000)) as soul:
        assert (await soul.send("word " * 10_000)).text == "Indeed."
        assert await logged(soul, "conversation.user") == ["word " * 10_000]


async def test_an_overflow_after_a_tool_call_does_not_run_the_tool_again():
    sent = []

    def send_mail() -> str:
        """Send the mail."""
        sent.append(1)
        return "A long receipt. " * 400

    script = [ToolCall("send_mail", {}), ContextOverflowError, "Sent."]
    model = FakeModel(by_step={"use_tools": script}, auto=True)
    tutor = agent(tools=[send_mail])
    async with tutor.open(model=model) as soul, soul.stream("Mail it") as stream:
        assert "".join([text async for text in stream]) == "Sent."
        assert await logged(soul, "conversation.tool") == ["send_mail"]
    assert sent == [1]
    assert_calls_are_whole(model.requests[-1].messages)


async def test_an_overflow_that_nothing_mends_fails_the_turn_and_keeps_the_memory():
    model = FakeModel(["Hello!", *[ContextOverflowError] * 100])
    async with agent().open(model=model) as soul:
        await soul.send("Hi")
        with pytest.raises(ContextOverflowError):
            await soul.send("Again")
        assert texts(soul) == ["Hi", "Hello!"]


async def test_a_summary_that_is_refused_does_not_silence_the_soul():
    model = FakeModel(by_step={"compact": [RefusalError] * 20}, auto=True)
    async with agent(context_tokens=200).open(model=model) as soul:
        for n in range(20):
            await soul.send(f"{CHATTER} {n}")
        assert len(soul.memory) < 20
        assert soul.memory[0].role == "user"


@pytest.mark.parametrize("bad", ["", "...", Raw("They ta", incomplete=True), RefusalError])
async def test_one_bad_summary_is_asked_for_again(bad):
    model = FakeModel(by_step={"compact": [bad, "They chatted."]}, auto=True)
    async with agent(context_tokens=300).open(model=model) as soul:
        for n in range(3):
            await soul.send(f"{CHATTER} {n} " * 6)
        assert "They chatted." in texts(soul)[0]


@pytest.mark.parametrize("window", [2048, 4096])
async def test_the_default_budget_leaves_room_for_tools_recall_and_the_reply(window):
    model = FakeModel(auto=True)
    model.context_window = window
    async with agent().open(model=model) as soul:
        for n in range(window // 300):
            await soul.send(f"{CHATTER} {n}. " * (window // 200))
    assert "compact" in [request.step for request in model.requests]
    for request in model.requests:
        tools = json.dumps([asdict(tool) for tool in request.tools])
        assert len(prompt(request) + tools) / 4 < window * 0.8


async def test_its_speech_has_no_name_or_quotation_marks():
    async with agent().open(model=FakeModel(['\nAda: "Hello!"', '"Bye."'])) as soul:
        assert [(await soul.send(text)).text for text in ("Hi", "Bye")] == ["Hello!", "Bye."]


async def test_a_passing_failure_of_the_summary_drops_nothing():
    model = FakeModel(by_step={"compact": [RateLimitError]}, auto=True)
    async with agent(context_tokens=200).open(model=model) as soul:
        with pytest.raises(RateLimitError):
            for n in range(20):
                await soul.send(f"{CHATTER} {n}")
        assert texts(soul)[0] == f"{CHATTER} 0"


async def test_its_daily_summaries_reach_recall_facts(location):
    tutor = agent()
    recall = ToolCall("recall_facts", {"query": "user name"})
    model = FakeModel(["Hello!", {"user_name": "Sam"}, recall, "Sam."])
    async with tutor.open(store=location, model=model) as soul:
        await soul.send("I am Sam")
        for _ in range(2):
            assert (await tutor.run_job("daily_summaries", store=soul.store, model=model)).done
        await soul.send("Who am I?")
        assert json.loads(results(soul.memory)[0])["found_facts"] == {"user_name": "Sam"}


def test_only_the_standard_agent_has_daily_summaries_unasked():
    assert agent().jobs["daily_summaries"].cron == "5 0 * * *"
    assert list(blueprint(standard_agent).jobs) == ["daily_summaries"]
    assert blueprint().jobs == {}


async def test_open_passes_an_embedder_to_its_store():
    seen = []

    def embed(batch):
        seen.extend(batch)
        return [[1.0, 0.0]] * len(batch)

    async with agent().open(model=FakeModel(["Hello!"]), embedder=embed) as soul:
        await soul.send("I like tea")
        await soul.events.embedded()
    assert any("I like tea" in text for text in seen)
    async with open_store() as store:
        with pytest.raises(UsageError, match="Pass it to open_store"):
            await agent().open(store=store, embedder=embed).__aenter__()


def test_it_runs_on_trio():
    async def main():
        tutor, model = agent(), FakeModel([ToolCall("search_memory", {"query": "x"}), "Hi", {}])
        async with tutor.open(model=model) as soul:
            await soul.send("Hello")
            return await tutor.run_job("daily_summaries", store=soul.store, model=model)

    assert anyio.run(main, backend="trio").done == ("default",)


@pytest.mark.real_model
async def test_on_the_starter_model_every_message_gets_one_short_call_and_an_answer():
    lines = ["Hi!", "My dog is Biscuit.", "Search your memory.", "word " * 9000, "Who is my dog?"]
    async with agent().open(model=local_model()) as soul:
        for line in lines:
            assert (await soul.send(line)).text.strip()
        for turn in (await soul.history())[1:]:
            (step,) = turn.steps
            assert not step.tool_calls
            assert step.usage.input_tokens < 1200 and step.usage.output_tokens < 300


@pytest.mark.parametrize(
    "option", [{"context_tokens": 0}, {"timeout": -1}, {"timeout": "60"}, {"max_hops": None}]
)
def test_a_bad_option_is_refused_with_the_blueprint(option):
    with pytest.raises(UsageError, match=f"{next(iter(option))} must be"):
        agent(**option)

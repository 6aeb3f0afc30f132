"""What an integrator keeps out of the memory stays in the log, and reaches no model."""

import json

import pytest

from soulmem import Memory
from soulmem.recall import (
    DailySummaries,
    HonchoInsights,
    create_memory_tools,
    create_query_honcho,
    recall_relevant,
)
from soulmem.store import open_store
from soulmem.testing import FakeModel
from tests.support.honcho_server import HonchoServer
from tests.support.recall import USER, prompt
from tests.support.souls import blueprint, echo

SECRET = "swordfish"
RAW, SHOWN = f"My password is {SECRET}.", "My password is [hidden]."


async def say_ok(memory, turn):
    await turn.say("OK.")
    return memory


def redacting(process=say_ok):
    ada = blueprint(process)

    @ada.integrator
    async def redact(memory, turn):
        record = turn.perception.to_memory()
        return memory.with_memory(Memory("user", record.text.replace(SECRET, "[hidden]")))

    return ada


async def all_that_models_read(soul, log=None):
    """Go through every way from the log to a model, and return the text that it gives."""
    log, model = log or soul.events, FakeModel(auto=True)
    tools = create_memory_tools(log, DailySummaries(log))
    recalled, _ = await recall_relevant(soul.memory[:0], log, "password")
    await create_query_honcho(log, model=model)("What is the password?")
    await DailySummaries(log).update(soul.memory[:0].with_model(model))
    results = [
        await tools["search_memory"]("password"),
        await tools["search_recent_memory"](),
        await tools["search_recent_memory"](query="password"),
        await tools["recall_conversation_history"](),
        await tools["get_memory_statistics"](),
    ]
    texts = [*(r.text for r in recalled), *map(prompt, model.requests), *map(json.dumps, results)]
    return "\n".join(texts)


async def test_the_log_has_the_raw_message_and_models_read_the_redacted_one(location):
    async with redacting().open(store=location) as soul:
        await soul.send(RAW, name=f"Mr {SECRET}", data={"note": SECRET})
        (event,) = await soul.events.list(types=USER)
        assert (event.text, event.source, event.data) == (RAW, f"Mr {SECRET}", {"note": SECRET})
        assert (await soul.events.search(SECRET))[0].event == event
        assert (await soul.history())[-1].heard == RAW

        read = await all_that_models_read(soul)
        assert SECRET not in read
        assert read.count(SHOWN) == 7
        assert (await anext(soul.events.for_model().subscribe(after=0))).text == SHOWN


async def test_a_redaction_survives_failure_regenerate_fork_and_export(location):
    failures = [ValueError(RAW)]

    async def fail_once(memory, turn):
        await turn.say("Well,")
        if failures:
            raise failures.pop()
        return memory

    async with redacting(fail_once).open(store=location) as soul:
        with pytest.raises(ValueError, match=SECRET):
            async with soul.stream(RAW) as stream:
                await stream.result()
        reads = [await all_that_models_read(soul)]
        await soul.regenerate()
        await soul.fork("forked")
        await soul.store.import_soul(json.loads(json.dumps(await soul.export())), "imported")
        for id in (soul.id, "forked", "imported"):
            log = soul.store.event_log(id)
            assert [event.text for event in await log.list(types=USER)] == [RAW]
            reads.append(await all_that_models_read(soul, log))
    assert [(SECRET in read, SHOWN in read) for read in reads] == [(False, True)] * 4


@pytest.mark.parametrize(
    "integrate",
    [
        lambda memory, turn: None,
        lambda memory, turn: memory,
        lambda memory, turn: memory.with_region("top", Memory("system", "A message was blocked.")),
    ],
)
@pytest.mark.parametrize(
    "message", [{"content": RAW}, {"action": "login", "data": {"password": SECRET}}]
)
async def test_a_message_that_never_entered_the_memory_reaches_no_model(integrate, message):
    ada = blueprint(say_ok)
    ada.integrator(integrate)
    async with ada.open() as soul:
        await soul.send(**message)
        read = await all_that_models_read(soul)
    assert SECRET not in read
    assert "blocked" not in read


async def test_a_message_that_is_only_decorated_is_recalled_as_it_was_sent():
    ada = blueprint(echo)
    ada.integrator(lambda m, turn: m.with_memory(Memory("user", f"Sam: {turn.perception.text}")))
    async with ada.open() as soul:
        await soul.send("Hello", name="Sam", data={"from": "web"})
        assert await soul.events.for_model().list() == await soul.events.list()


async def test_neither_an_embedder_nor_honcho_gets_the_raw_message(location):
    embedded = []

    def embed(texts):
        embedded.extend(texts)
        return [[1.0, len(text)] for text in texts]

    with HonchoServer() as server:
        honcho = HonchoInsights(base_url=server.url, api_key="test", workspace_id="school")
        async with open_store(location, embed) as store, redacting().open(store=store) as soul:
            await soul.send(RAW)
            await soul.events.embedded()
            await honcho.sync(soul.events)
    assert [message["content"] for message in server.messages] == [SHOWN, "OK."]
    assert any(SHOWN in text for text in embedded)
    assert not any(SECRET in text for text in embedded)

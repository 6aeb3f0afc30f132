"""`Store.request` returns exactly the messages that a model was given."""

import json
import shutil
from contextlib import suppress

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soulmem import ImagePart, Memory, ProviderError, ToolCall, UsageError, use_tools
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog, internal_monologue, mental_query
from soulmem.store import open_store
from soulmem.testing import FakeModel, Raw
from tests.promises import specimen
from tests.support.souls import blueprint

RULES = "\n\n".join(f"Rule {n}: be kind to the reader, and brief." for n in range(40))


def note(text):
    return ToolCall("core_memory_append", {"label": "human", "content": text})


async def stored_requests(store, soul_id):
    found = []
    for revision in await store.history(soul_id):
        with suppress(UsageError):
            for number in range(100):
                found.append(await store.request(soul_id, revision.number, number))
    return found


def sent(model):
    return [request.messages for request in model.requests]


async def busy(memory, turn):
    fork, _ = await internal_monologue(memory, "Think")
    await mental_query(fork.with_memory(Memory("user", ["Look", ImagePart("data:,x")])), "Rain")
    recalled = Memory("system", "Earlier:\r\n" + "é 猫 tea\n" * 40, step="recall_relevant")
    memory, _ = await turn.say(use_tools.stream(memory.with_memory(recalled)))
    return memory.filter(lambda record: record.id != recalled.id)[-5:]


def script(turns):
    replies = ["Hm.", Raw("Not JSON"), True]
    return [reply for n in range(turns) for reply in (*replies, note(f"Fact {n}"), "Noted.")]


@pytest.mark.parametrize("native_tools", [True, False])
async def test_requests_come_back_whole_from_a_soul_its_fork_and_its_import(location, native_tools):
    model = FakeModel(script(4), native_tools=native_tools)
    ada = blueprint(busy, instructions=RULES, zone="Europe/Oslo")
    async with ada.open("sam", store=location, model=model) as soul:
        for n in range(3):
            await soul.send(f"Message {n}")
        await soul.hear("Psst")
        await soul.regenerate()
        await soul.fork("twin")
        export = json.loads(json.dumps(await soul.store.export_soul("sam")))
        await soul.store.import_soul(export, "copy")
        steps = {record.step for messages in sent(model) for record in messages}
        assert steps >= {"correction", "recall_relevant"}
        assert "<time>" in sent(model)[0][0].text
        for id in "sam", "twin", "copy":
            assert await stored_requests(soul.store, id) == sent(model)
        for call in await soul.store.calls("sam"):
            assert await soul.store.request("sam", call.revision, call.request) in sent(model)


async def test_standard_agent_stores_its_instructions_once_as_its_blocks_change():
    model = FakeModel([reply for n in range(8) for reply in (note(f"Fact {n}"), "Noted.")])
    async with Blueprint("Ada", instructions=RULES).open("sam", model=model) as soul:
        for n in range(8):
            await soul.send(f"Unique message {n}")
        assert await stored_requests(soul.store, "sam") == sent(model)
        export = await soul.store.export_soul("sam")
    assert json.dumps(export).count("Rule 17:") == 1
    assert "Unique message" not in json.dumps([export["requests"], export["request_parts"]])


async def test_history_has_each_command_and_reply_though_they_are_stored_once(location):
    async def process(memory, turn):
        memory, _ = await internal_monologue(memory, "Think")
        return (await external_dialog(memory, "Answer in the manner of a walrus"))[0]

    replies = [f"This is reply {n}, which is long enough to be referred to." for n in range(6)]
    model = FakeModel(replies)
    async with blueprint(process).open("sam", store=location, model=model) as soul:
        for _ in range(3):
            await soul.send("Hi")
        await soul.fork("twin")
        steps = [step for r in await soul.store.history("twin") for step in r.steps]
        export = await soul.store.export_soul("sam")
    assert [step.command for step in steps] == [messages[-1].text for messages in sent(model)]
    assert [step.reply for step in steps] == [step.value for step in steps] == replies
    assert json.dumps(export).count("manner of a walrus") == 1
    assert "reply 5" not in json.dumps(export["revisions"])


async def test_import_goes_on_sharing_the_text_that_it_brought():
    ada, model = Blueprint("Ada", instructions=RULES), FakeModel(auto=True)
    async with ada.open("sam", model=model) as soul:
        await soul.send("One")
        await soul.store.import_soul(await soul.store.export_soul("sam"), "copy")
        async with ada.open("copy", store=soul.store, model=model) as copy:
            await copy.send("Two")
        assert await stored_requests(soul.store, "copy") == sent(model)
        assert json.dumps(await soul.store.export_soul("copy")).count("Rule 17:") == 1


async def test_history_that_is_changed_for_each_request_is_not_listed_each_time():
    async def shout(memory, turn):
        loud = memory.map(lambda r: r.replace(content=r.text.upper()) if r.role == "user" else r)
        _, said = await external_dialog(loud, "Answer")
        return memory.with_monologue(said)

    model = FakeModel(auto=True)
    async with blueprint(shout).open("sam", model=model) as soul:
        for n in range(30):
            reply = await soul.send(f"Message {n}")
        assert await soul.store.request("sam", reply.revision) == model.requests[-1].messages
        export = await soul.store.export_soul("sam")
    assert len(export["requests"][-1]["body"][0]) < len(model.requests[-1].messages) / 3
    assert json.dumps(export["request_parts"]).count("MESSAGE 7") == 1


async def test_turn_that_failed_after_speaking_keeps_the_request_that_failed_too():
    async def process(memory, turn):
        memory, _ = await turn.say(external_dialog.stream(memory, "Answer"))
        await internal_monologue(memory)

    model = FakeModel(["Well.", ProviderError])
    async with blueprint(process).open("sam", model=model) as soul:
        with pytest.raises(ProviderError):
            async with soul.stream("Hi") as stream:
                _ = [piece async for piece in stream]
        assert await stored_requests(soul.store, "sam") == sent(model)


async def test_delete_erases_the_text_of_requests(tmp_path):
    ada, path = Blueprint("Ada", instructions=RULES), tmp_path / "ada.db"
    async with ada.open("sam", store=path, model=FakeModel(auto=True)) as soul:
        await soul.send("Hi")
    assert b"Rule 17" in path.read_bytes()
    async with open_store(path) as store:
        await store.delete("sam")
    assert b"Rule 17" not in path.read_bytes()


@pytest.mark.parametrize(
    ("revision", "number", "message"),
    [
        (0, 0, "made no model call"),
        (1, 1, "no request 1. Use one from 0 to 0"),
        (1, -1, "no request -1"),
        (1, "0", "no request '0'"),
        (9, 0, "no revision 9"),
    ],
)
async def test_missing_request_is_explained(revision, number, message):
    async with Blueprint("Ada").open("sam", model=FakeModel(auto=True)) as soul:
        await soul.send("Hi")
        with pytest.raises(UsageError, match=message):
            await soul.store.request("sam", revision, number)


async def test_revision_of_format_1_says_that_it_kept_no_requests(tmp_path):
    async with open_store(shutil.copy(specimen.HERE / "format-1/sqlite.db", tmp_path)) as store:
        with pytest.raises(UsageError, match="earlier soulmem, which kept no requests"):
            await store.request("sam", 1, 0)


@pytest.mark.parametrize(
    "damage",
    [
        lambda export: export["request_parts"].pop(),
        lambda export: export["request_parts"].insert(0, ["group", [["group", 1]]]),
        lambda export: export["requests"][0]["body"][0].append(["stored", 1, 10**9]),
        lambda export: export["requests"][0].update(revision=99),
    ],
)
async def test_export_whose_requests_point_nowhere_is_refused(damage):
    async with Blueprint("Ada", instructions=RULES).open("sam", model=FakeModel(auto=True)) as soul:
        await soul.send("Hi")
        export = await soul.store.export_soul("sam")
        del export["checksum"]
        damage(export)
        with pytest.raises(UsageError, match="its requests refer to something"):
            await soul.store.import_soul(export, "copy")


PLACES = st.lists(st.integers(0, 11), max_size=30)


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(PLACES, PLACES, st.text(max_size=80)), min_size=1, max_size=4))
def test_any_choice_and_order_of_records_comes_back(turns):
    async def process(memory, turn):
        asked, kept, text = turns[int(turn.perception.text)]
        records = [*memory, Memory("system", text * 5), memory[-1].replace(content=text)]
        records += [Memory("user", f"Extra {n}") for n in range(12)]
        await external_dialog(memory, "Answer")

        def chosen(places):
            return memory.replace({records[n].id: records[n] for n in places}.values())

        await external_dialog(chosen(asked), "Answer")
        return chosen(kept)

    async def run():
        model = FakeModel(auto=True)
        async with blueprint(process).open("sam", model=model) as soul:
            for n in range(len(turns)):
                await soul.send(str(n))
            assert await stored_requests(soul.store, "sam") == sent(model)

    anyio.run(run)

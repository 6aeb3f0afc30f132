"""`why` and `forget`, as a caller sees them. tests/store/forget/ looks for what is left behind."""

import asyncio
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, nullcontext

import anyio
import pytest
from pydantic import BaseModel, Field

from soulmem import Block, ChatMemory, ConflictError, ModelError, ToolCall, UsageError
from soulmem.cluster import open_worker
from soulmem.recall import DailySummaries
from soulmem.soul import Blueprint, StartOver, daily_summaries, forget_tool
from soulmem.store import open_store
from soulmem.testing import FakeModel
from tests.store.forget.scene import places_that_hold
from tests.support.souls import Gate, blueprint, echo, logged, note_and_echo, texts, until, value

KILLED_FORGET = """
import anyio, os, signal, sys
from soulmem.store import deletion
from tests.support.souls import blueprint

async def main():
    async with blueprint().open("sam", store=sys.argv[1]) as soul:
        setattr(deletion, sys.argv[2], lambda *args: os.kill(os.getpid(), signal.SIGKILL))
        await soul.forget("zqsecret")

anyio.run(main)
"""


@pytest.fixture
async def sam(location):
    async with blueprint(note_and_echo).open("sam", store=location) as soul:
        for text in ("We are planning a trip.", "Ann has zqsecret plans.", "I like tea."):
            await soul.send(text, id=text[:3])
        yield soul


@asynccontextmanager
async def opened(ada, location):
    """The soul "sam". On Postgres, a worker runs its turns."""
    on_workers = "://" in location
    async with (
        open_worker(ada, store=location) if on_workers else nullcontext(),
        ada.open("sam", store=location, workers=on_workers) as soul,
    ):
        yield soul


def fact(text):
    return {"others": [{"text": text, "subject": "home", "lines": [1]}]}


async def test_why_gives_the_message_or_the_person_behind_each_line(sam):
    await sam.edit_block("student", "Drinks green tea.", author="Ms Lee")

    found = {belief.label: belief for belief in await sam.why("tea")}

    assert (found["human"].kind, found["human"].text) == ("block", "I like tea.")
    assert [event.text for event in found["human"].sources] == ["I like tea."]
    assert (found["student"].author, found["student"].sources) == ("Ms Lee", ())
    assert [belief.author for belief in await sam.why("Ada")] == ["blueprint"]
    assert await sam.why("coffee") == [] and len(await sam.why()) == 5


async def test_why_lists_what_was_learned_first_and_no_headings():
    ada = Blueprint("Ada", blocks=ChatMemory(persona="## Name\nI am Ada.", human=""))
    note = ToolCall("core_memory_append", {"label": "human", "content": "Likes tea."})
    async with ada.open(model=FakeModel([note, "Noted."])) as soul:
        await soul.send("I like tea.")
        assert [belief.text for belief in await soul.why()] == ["Likes tea.", "I am Ada."]


async def test_why_follows_facts_notes_summaries_and_approved_proposals():
    blocks = ChatMemory(Block("student", edits="approval"))
    calls = [
        ToolCall("archival_memory_insert", {"content": "Moving to Oslo."}),
        ToolCall("edit_memory_block", {"block": "student", "field": "home", "content": "Oslo"}),
    ]
    replies = {"use_tools": [calls], "compact": ["They live in Oslo."] * 9}
    model = FakeModel(by_step=replies | {"draw_facts": [fact("The user is in Oslo.")]}, auto=True)
    ada = Blueprint("Ada", blocks=blocks, context_tokens=400)
    async with ada.open(model=model) as soul:
        await soul.send("I am in Oslo now.")
        await soul.approve((await soul.proposals())[0].id, author="Kim")
        await ada.run_job(daily_summaries, store=soul.store, model=model)
        for _ in range(4):
            await soul.send("The garden is green. " * 20)
        calls_made = len(model.requests)

        found = await soul.why("oslo")

    assert sorted(belief.kind for belief in found) == ["block", "fact", "note", "summary"]
    assert {tuple(e.text for e in belief.sources) for belief in found} == {("I am in Oslo now.",)}
    assert found[0].author == "Ada, approved by Kim" and len(model.requests) == calls_made


async def test_dry_run_reports_what_then_goes(sam):
    before = await sam.export()
    planned = await sam.forget("ANN", dry_run=True)
    assert await sam.export() == before and planned.revision is None

    report = await sam.forget("ANN")

    assert report.erased == planned.erased and report.revision == sam.revision
    assert [(item.kind, item.text) for item in report.erased] == [
        ("message", "Ann has zqsecret plans."),
        ("reply", "re: Ann has zqsecret plans."),
        ("line", "Ann has zqsecret plans."),
    ]
    assert any("Forks" in sentence for sentence in report.out_of_reach)
    assert value(sam, "human") == "We are planning a trip.\nI like tea."
    assert await sam.events.search("zqsecret") == []
    assert (await sam.events.search("tea"))[0].event.text.endswith("I like tea.")
    assert (await sam.history())[-1].kind == "forget"
    assert (await sam.forget("Ann")).revision is None


async def test_message_is_forgotten_by_its_event_and_its_id_stays_used(sam):
    message = (await sam.events.list(types="conversation.user"))[1]
    await sam.forget(events=[message.id])
    assert (await sam.send(message.text, id="Ann")).text == ""
    with pytest.raises(UsageError, match="no message with the id"):
        await sam.edit("Ann", "Something else")
    assert "zqsecret" not in str(
        [texts(sam), value(sam, "human"), await logged(sam, "conversation")]
    )


async def test_no_rewind_brings_it_back_and_another_open_soul_drops_it(sam, location):
    async with blueprint(note_and_echo).open("sam", store=location) as other:
        seen = other.revision
        await sam.forget("zqsecret")
        with pytest.raises(ConflictError):
            await other.undo(if_revision=seen)
        await other.rewind(2)
        assert texts(other) == ["We are planning a trip.", "re: We are planning a trip."]
        assert len(await other.events.list(types="soul.forgotten")) == 1


@pytest.mark.parametrize(
    "wish, message",
    [
        ({}, "Say what to forget"),
        ({"text": " ?! "}, "no words"),
        ({"text": "hello"}, "in 9 of 9 messages"),
        ({"events": [999]}, "no event 999"),
        ({"events": "12"}, "list of the ids"),
        ({"events": 1}, "list of the ids"),
    ],
)
async def test_unclear_or_sweeping_wish_is_refused_unless_forced(wish, message):
    async with blueprint().open() as soul:
        for n in range(9):
            await soul.send(f"Hello {n}")
        with pytest.raises(UsageError, match=message):
            await soul.forget(**wish)
        assert len(soul.memory) == 18
        await soul.forget("hello", force=True)
        assert texts(soul) == []


async def test_replaced_fact_stands_again():
    facts = [fact("The user lives in Berlin."), fact("The user has moved north.")]
    ada, model = Blueprint("Ada"), FakeModel(by_step={"draw_facts": facts}, auto=True)
    async with ada.open(model=model) as soul:
        for text in ("I live in Berlin.", "I moved to Oslo."):
            await soul.send(text)
            await ada.run_job(daily_summaries, store=soul.store, model=model)
        await soul.forget("Oslo")
        (standing,) = await DailySummaries(soul.events).facts()
    assert (standing.text, standing.until) == ("The user lives in Berlin.", None)


async def test_state_that_would_be_invalid_stays_and_is_named():
    class Order(BaseModel):
        code: str = Field("A-0", pattern=r"^\w+-\d$")
        remark: str = ""

    ada = Blueprint("Ada", blocks=ChatMemory(Block("news", "zqsecret", shared=True, id="news")))

    @ada.process(state=Order)
    async def take(memory, turn):
        turn.state.code, turn.state.remark = "zqsecret-1", "about zqsecret"
        turn.data["seen"] = ["tea", "zqsecret"]
        return memory

    async with ada.open() as soul:
        await soul.send("Order zqsecret.")
        report = await soul.forget("zqsecret")
        assert soul.mind.state == {"code": "zqsecret-1", "remark": "about […]"}
        assert soul.mind.data == {"seen": ("tea",)} and value(soul, "news") == "zqsecret"
    assert ['"code"' in kept for kept in report.kept] == [True, False]
    assert 'shared block "news"' in report.kept[1]


async def test_summary_is_made_again_from_what_remains_even_after_a_failure(location):
    def summarize(request):
        if failing:
            raise ModelError("Down.")
        text = request.messages[-1].text
        return "Covered: " + " ".join(w for w in ("apples", "zqsecret", "pears") if w in text)

    failing, model = False, FakeModel(by_step={"compact": [summarize] * 99}, auto=True)
    ada = Blueprint("Ada", context_tokens=400)
    async with ada.open("sam", store=location, model=model) as soul:
        for word in ("apples", "zqsecret", "pears", "one", "two", "three", "four"):
            await soul.send(f"I think of {word}. " + "The garden is green. " * 15)
        assert "Covered: apples zqsecret pears" in texts(soul)[0]
        failing = True
        await soul.forget("zqsecret")
        await soul.idle()
        assert "zqsecret" not in texts(soul)[0] and "pears" not in texts(soul)[0]
    failing = False
    async with ada.open("sam", store=location, model=model) as soul:
        await soul.send("Hi")
        await soul.idle()
        assert texts(soul)[0].endswith("Covered: apples pears") and not soul.memory[0].metadata


async def test_running_turn_starts_again_without_the_text(location):
    gate = Gate()

    async def repeat_all(memory, turn):
        await turn.say(text := " / ".join(r.text for r in memory if r.role == "user"))
        if turn.perception.text == "wait":
            await gate.wait()
        return memory.with_monologue(text)

    async with opened(blueprint(repeat_all), location) as soul:
        await soul.send("zqsecret")
        async with soul.stream("wait") as stream:
            assert await anext(stream) == "zqsecret / wait"
            await gate.reached.wait()
            await soul.forget("zqsecret")
            gate.open()
            assert [item async for item in stream.items()] == [StartOver(), "wait"]
        assert texts(soul) == ["wait", "wait"]
        assert await places_that_hold(soul.store, "zqsecret") == {}


async def test_running_and_waiting_messages_that_hold_the_text_get_an_empty_reply(location):
    gate, waiting = Gate(), []

    async def wait_and_echo(memory, turn):
        waiting.append(lambda: turn.pending)
        await gate.wait()
        return await echo(memory, turn)

    async with opened(blueprint(wait_and_echo), location) as soul:
        sent = [asyncio.create_task(soul.send(t)) for t in ("a zqsecret", "b zqsecret", "c")]
        await gate.reached.wait()
        with anyio.fail_after(30):
            while len((await soul.forget("zqsecret", dry_run=True)).erased) < 2:
                await anyio.sleep(0.01)
        await until(lambda: len(waiting[0]()) == 2)
        await soul.forget("zqsecret")
        gate.open()
        assert [reply.text for reply in await asyncio.gather(*sent)] == ["", "", "re: c"]
        assert await places_that_hold(soul.store, "zqsecret") == {}


async def test_tool_forgets_once_a_person_approves(location):
    model = FakeModel(["Oh.", ToolCall("forget", {"text": "zqsecret"}), "Sure?", "It is gone."])
    async with opened(Blueprint("Ada", tools=[forget_tool], model=model), location) as soul:
        await soul.send("My word is zqsecret.")
        await soul.send("Please forget that.")
        (call,) = await soul.pending_calls()
        assert "My word is zqsecret." in texts(soul)

        reply = await soul.approve(call.id)

        assert reply.text == "It is gone." and await soul.pending_calls() == ()
        assert await places_that_hold(soul.store, "zqsecret") == {}
        assert "zqsecret" not in repr([record.to_dict() for record in model.requests[-1].messages])
        assert await soul.store.request("sam", reply.revision)


@pytest.mark.slow
@pytest.mark.parametrize("killed_in, is_erased", [("request_scrub", False), ("finish", True)])
async def test_crash_leaves_all_or_nothing(sam, location, killed_in, is_erased):
    before = await sam.export()
    killed = subprocess.run([sys.executable, "-c", KILLED_FORGET, location, killed_in], check=False)
    assert killed.returncode == -signal.SIGKILL
    async with open_store(location) as store:
        if is_erased:
            assert await places_that_hold(store, "zqsecret") == {}
        else:
            assert await store.export_soul("sam") == before

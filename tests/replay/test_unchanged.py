"""With the same blueprint and a recording of its model, a replay finds no difference."""

import json
import random
import shutil
from collections import Counter
from datetime import timedelta

import pytest
from pydantic import BaseModel

from soulmem import Block, ChatMemory, ToolCall
from soulmem.replay import replay
from soulmem.soul import Blueprint, standard_agent
from soulmem.steps import external_dialog, extract
from soulmem.store import open_store
from soulmem.testing import FakeClock, FakeModel, RecordedModel
from soulmem.tools import Tool
from tests.promises import specimen

THINGS = ["cat", "piano", "exam", "river", "walrus", "garden", "chess", "bread"]


class Quiz(BaseModel):
    asked: int = 0


def shop(ran):
    """The standard agent with a small budget, tools, a quiz, a timer and a subprocess."""

    def price(item: str) -> str:
        ran.append(item)
        return f"{item} costs {len(ran)}"

    def refund(order: int) -> str:
        ran.append(order)
        return f"Refunded {order}."

    blocks = ChatMemory(
        Block("report", edits="approval", limit=9000), Block("news", shared=True, id="news")
    )
    tools = [price, Tool(refund, confirm=True)]
    ada = Blueprint("Ada", blocks=blocks, tools=tools, context_tokens=400, zone="Europe/Oslo")

    @ada.process
    async def talk(memory, turn):
        if turn.perception.text.startswith("quiz"):
            return turn.goto(quiz, memory, now=True)
        if turn.perception.text.startswith("remind"):
            turn.schedule(nudge, after=timedelta(minutes=30))
        return await standard_agent(memory, turn)

    @ada.process(state=Quiz)
    async def quiz(memory, turn):
        turn.state.asked += 1
        turn.emit("question", {"number": turn.state.asked})
        memory, _ = await turn.say(external_dialog.stream(memory, f"Ask {turn.state.asked}."))
        return turn.goto(talk, memory) if turn.state.asked == 2 else memory

    @ada.process
    async def nudge(memory, turn):
        memory, _ = await turn.say(external_dialog.stream(memory, f"It is {turn.now:%d %H:%M}."))
        return memory

    @ada.subprocess(every=9)
    async def reflect(memory, turn):
        _, note = await extract(memory, "A line for the report", str)
        return memory.with_blocks(memory.blocks.propose("report", note)[0])

    return ada


def talker():
    """A model that never gives a reply twice, so a request that differs cannot go unnoticed."""

    def answer(request):
        model.add(answer)
        number, last = len(model.requests), request.messages[-1]
        said = ["", *(record.text for record in request.messages if record.role == "user")][-1]
        verb, _, thing = said.partition(" ")
        calls = {
            "price": ToolCall("price", {"item": thing}),
            "refund": ToolCall("refund", {"order": number}),
            "note": ToolCall("core_memory_append", {"label": "human", "content": thing}),
            "search": ToolCall("search_memory", {"query": thing}),
            "archive": ToolCall("archival_memory_insert", {"content": thing}),
        }
        has_called = any(record.role == "tool" for record in request.messages[-3:])
        if request.tools and verb in calls and not has_called:
            return calls[verb]
        return f"Reply {number}, after {len(last.text)} characters."

    model = FakeModel([answer])
    return model


async def converse(ada, store, clock, model, messages):
    chance = random.Random(1)
    verbs = ["price", "refund", "note", "search", "archive", "quiz", "remind", "about", "about"]
    async with ada.open("sam", store=store, model=model) as soul:
        for number in range(messages):
            clock.advance(timedelta(minutes=chance.choice([1, 1, 20, 600])))
            await soul.idle()
            reply = await soul.send(f"{chance.choice(verbs)} {chance.choice(THINGS)} {number}")
            await soul.idle()
            for waiting in (*await soul.pending_calls(), *await soul.proposals()):
                await (soul.approve if chance.random() < 0.7 else soul.reject)(waiting.id)
            if number % 25 == 10:
                await soul.hear(f"Bo mutters {number}", name="Bo")
                await soul.edit_block("persona", f"I am Ada, version {number}.")
                async with ada.open("other", store=store, model=model) as other:
                    await other.edit_block("news", f"Issue {number}")
            if number % 25 == 15:
                await soul.send(f"about a secret {number}")
                await soul.rewind(reply.revision)
            if number % 25 == 20:
                await soul.send(f"about a typo {number}", id=f"typo-{number}")
                await soul.edit(f"typo-{number}", f"about a correction {number}")
        return await soul.history()


@pytest.mark.slow
async def test_200_varied_turns_replay_with_no_difference_and_no_effect(tmp_path):
    ran, clock, tape = [], FakeClock(), tmp_path / "tape.json"
    ada = shop(ran)
    async with open_store(clock=clock) as store:
        history = await converse(ada, store, clock, RecordedModel(tape, talker()), 170)
        live = [r for r in history if r.live and r.kind in ("turn", "timer")]
        kinds = Counter(r.kind for r in history) + Counter(s.name for r in live for s in r.steps)
        assert len(live) >= 200
        assert {"timer", "call", "approve", "reject", "rewind", "compact", "heard"} <= set(kinds)
        ran.clear()
        before = await store.export_soul("sam"), await store.usage()

        for follow in (False, True):
            report = await replay(ada, "sam", store=store, model=RecordedModel(tape), follow=follow)
            assert [(t.revision, t.error, t.differences) for t in report.turns] == [
                (revision.number, None, ()) for revision in live
            ]
        assert ran == []
        assert (await store.export_soul("sam"), await store.usage()) == before


@pytest.mark.parametrize("follow", [False, True])
@pytest.mark.parametrize("name", ["sqlite.db", "export.json"])
async def test_what_the_first_release_stored_replays(tmp_path, name, follow):
    path = shutil.copy(specimen.HERE / "format-1" / name, tmp_path)
    history = json.loads((specimen.HERE / "format-1" / "sqlite.expected.json").read_bytes())
    turns = [r for r in history["souls"]["sam"]["history"] if r["live"] and r["kind"] == "turn"]
    model = FakeModel(
        [ToolCall(c["name"], c["arguments"]) for c in step["tool_calls"]] or step["reply"]
        for turn in turns
        for step in turn["steps"]
    )
    report = await replay(
        specimen.ada, "sam", store=path, model=model, concurrency=1, follow=follow
    )
    assert [turn.after for turn in report.turns] == [
        *("Noted.", "I do.", "Right.", "Never mind.", "Yes.", "Question 1 on fractions.")
    ]
    assert report.changed == ()

"""One of everything that soulmem stores, and a way to read all of it back.

A release that changes a format adds a folder: `python -m tests.promises.specimen format-2`.
The folders that exist are never made again.
"""

import dataclasses
import json
import subprocess
import sys
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import anyio
from pydantic import BaseModel

from soulmem import (
    Block,
    ImagePart,
    Memory,
    TaskMemory,
    ToolCall,
    WorkingMemory,
    steps,
    use_tools,
)
from soulmem.recall import DailySummaries, create_memory_tools
from soulmem.soul import Blueprint, daily_summaries
from soulmem.store import open_store
from soulmem.testing import FakeClock, FakeModel, RecordedModel
from tests.support.postgres import FAST, PostgresServer

HERE = Path(__file__).parent
START = datetime(2026, 12, 1, 9, tzinfo=UTC)


class Quiz(BaseModel):
    topic: str
    asked: int = 0


def blocks():
    return TaskMemory(
        Block("student", edits="approval", description="What Sam knows"),
        Block("school", "Opens at nine.", shared=True, id="school-news"),
        persona="I am Ada.",
        human="",
    )


ada = Blueprint("Ada", blocks=blocks(), memories=[Memory("system", "Teach.", region="rules")])
ada.job(daily_summaries)


@ada.process
async def teach(memory, turn):
    if turn.perception.action == "quiz":
        return turn.goto(quiz, memory, state=Quiz(topic=turn.perception.data["topic"]), now=True)
    memory, _ = await steps.internal_monologue(memory)
    memory, _ = await turn.say(use_tools.stream(memory, tools=create_memory_tools(turn.events)))
    turn.data["lessons"] = turn.data.get("lessons", 0) + 1
    return memory


@ada.process(state=Quiz)
async def quiz(memory, turn):
    turn.state.asked += 1
    turn.emit("mood", {"face": "keen"})
    turn.schedule(nudge, after=timedelta(days=1), key="nudge", data={"tone": "kind"})
    await turn.say(text := f"Question {turn.state.asked} on {turn.state.topic}.")
    return memory.with_monologue(text)


@ada.process
async def nudge(memory, turn):
    await turn.say(f"A {turn.perception.data['tone']} nudge.")
    return memory


@ada.subprocess(every=2)
async def reflect(memory, turn):
    turn.log("app.reflection", f"{len(memory)} records so far", tags=["meta"])
    return memory


def embed(texts):
    return [[1.0, text.count("o"), text.count("e") + len(text) / 10] for text in texts]


def proposal(content):
    return ToolCall(
        "edit_memory_block", {"block": "student", "field": "skills", "content": content}
    )


async def fill(location):
    """Give a store a soul that has been through everything, a fork of it, and a saved memory."""
    clock, model = FakeClock(START), FakeModel()
    async with open_store(location, embed, clock=clock) as store:
        async with ada.open("sam", store=store, model=model) as soul:

            async def lesson(content, *replies, **options):
                clock.advance(60)
                model.add("Let me think.", *replies)
                await soul.send(content, **options)
                await soul.idle()

            note = ToolCall("archival_memory_insert", {"content": "Exam in May", "tags": ["dates"]})
            task = ToolCall("task_queue_push", {"task_description": "Revise"})
            await lesson("I moved to Tromsø. 我喜欢猫 🐈", [note, task], "Noted.", id="first")
            await lesson(
                ["See this?", ImagePart("data:image/png;base64,AA==")], "I do.", name="Sam"
            )
            await lesson("1/2 + 1/3 is 5/6", proposal("Fractions"), "Right.")
            await soul.approve((await soul.proposals())[0].id)
            await lesson("I guessed.", proposal("Guessing"), "Never mind.")
            await soul.reject((await soul.proposals())[0].id, "Unkind")
            await lesson("A secret about walruses.", "Taken back soon.")
            await soul.undo()
            await soul.edit_block("school", "Opens at ten.", reasoning="Winter hours")
            await lesson("x + 1 = 2, so x is 1", proposal("Algebra"), "Yes.")
            await soul.events.append("app.grade", "B+ in geometry", tags=["grades"], data={"n": 3})
            home = {"subject": "home city", "text": "Sam lives in Tromsø.", "lines": [1]}
            model.add({"user_name": "Sam", "preferences": [], "topics": [], "others": [home]})
            assert not (await ada.run_job(daily_summaries, store=store, model=model)).failed
            await soul.fork("twin")
            await soul.send(action="quiz", data={"topic": "fractions"})
            await soul.idle()
            await store.save("draft", soul.memory[:4])
        for soul_id in await store.souls():
            await store.event_log(soul_id).embedded()


async def read_soul(store, soul_id):
    """All that the public API tells of a soul, but for ids that an import gives anew."""
    log, history = store.event_log(soul_id), await store.history(soul_id)
    minds = [await store.mind(soul_id, revision.number) for revision in history]
    queries = ["tromso", "猫", "geometry", "exam"]
    return plain(
        {
            "history": history,
            "records": {record.id: record for mind in minds for record in mind.memory},
            "minds": [outline(mind) for mind in minds],
            "block_history": await store.block_history(soul_id),
            "events": await log.list(),
            "tagged": [event.id for event in await log.list(tags=["grades", "dates"])],
            "facts": await DailySummaries(log).facts(),
            "found": {q: bool(await log.search(q)) for q in [*queries, "walruses"]},
        }
    )


def outline(mind):
    names = ("process", "previous_process", "state", "invocation_count", "data", "timers")
    memory = plain(mind.memory) | {"records": [record.id for record in mind.memory]}
    return memory | {name: getattr(mind, name) for name in names}


async def read_store(location):
    async with open_store(location) as store:
        souls = {id: await read_soul(store, id) for id in await store.souls()}
        return {"souls": souls, "saved": plain(await store.load("draft"))}


def plain(value):
    match value:
        case WorkingMemory():
            held = {"records": value.memories, "blocks": value.blocks, "usage": value.usage}
            return plain(held | {"proposals": [*value.blocks.settled, *value.blocks.proposals]})
        case Block(shared=False):
            return plain(value.to_dict() | {"id": None})
        case _ if dataclasses.is_dataclass(value):
            return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
        case Mapping():
            return {str(key): plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case date():
            return value.isoformat()
    return value


def known_to(expected, found):
    """`found` without the fields that were added since `expected` was written."""
    if isinstance(expected, dict) and isinstance(found, dict):
        return {key: known_to(expected[key], found[key]) for key in found if key in expected}
    if isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        return list(map(known_to, expected, found))
    return found


REPLIES = ["Hm.", "quiz", True, ["Halves"], Quiz(topic="sums"), "Short.", "Likes cats.", "Calm."]


async def converse(model):
    """Run the standard steps and a tool call, as a user's recorded test would."""
    memory = WorkingMemory("Ada", [Memory("user", "Hi, 你好")], blocks=blocks(), model=model)
    values = []
    for step, *arguments in [
        (steps.internal_monologue, "What now?"),
        (steps.decision, "What next?", ["hint", "quiz"]),
        (steps.mental_query, "Sam is ready"),
        (steps.brainstorm, "Topics"),
        (steps.extract, "The quiz", Quiz),
        (steps.summarize,),
        (steps.user_notes,),
        (steps.conversation_notes,),
        (steps.external_dialog, "Greet Sam"),
        (use_tools,),
    ]:
        memory, value = await step(memory, *arguments)
        values.append(value)
    assert values == [*REPLIES, "Hello!", "Noted."]
    return memory


def write_json(path, data):
    path.write_text(json.dumps(data, ensure_ascii=False) + "\n", encoding="utf-8")


async def make(folder):
    folder.mkdir()
    await fill(folder / "sqlite.db")
    write_json(folder / "sqlite.expected.json", await read_store(folder / "sqlite.db"))
    async with open_store(folder / "sqlite.db") as store:
        write_json(folder / "export.json", await store.export_soul("sam"))

    with PostgresServer(**FAST) as server, server.database() as url:
        await fill(url)
        write_json(folder / "postgres.expected.json", await read_store(url))
        dump = ["pg_dump", "--schema=soulmem", "--no-owner", "--file", folder / "postgres.sql", url]
        subprocess.run(dump, check=True)

    call = ToolCall("core_memory_append", {"label": "human", "content": "Says hi"})
    real = FakeModel([*REPLIES, "Hello!", call, "Noted."])
    memory = await converse(RecordedModel(folder / "recording.json", real))
    (folder / "memory.json").write_text(memory.to_json() + "\n", encoding="utf-8")
    write_json(folder / "memory.expected.json", plain(memory))


if __name__ == "__main__":
    anyio.run(make, HERE / sys.argv[1])

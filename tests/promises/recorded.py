"""Programs whose recordings in `recordings-1/` were made by the first release.

Each takes a model and `TEXTS`, and `SCRIPTS` has the replies that it was recorded with. Run under
that release, `python tests/promises/recorded.py` records the ones that have no file yet.
"""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import BaseModel

from soulmem import (
    Block,
    ChatMemory,
    Memory,
    TaskMemory,
    ToolCall,
    WorkingMemory,
    create_cognitive_step,
    steps,
    use_tools,
)
from soulmem.recall import DailySummaries
from soulmem.soul import Blueprint
from soulmem.store import open_store
from soulmem.testing import FakeClock, FakeModel, Raw, RecordedModel

FOLDER = Path(__file__).with_name("recordings-1")

# Each text that a program chooses is looked up here, so that a test can change one at a time.
TEXTS = {
    "soul": "Ada",
    "said": "I live in Tromsø.",
    "persona": "I am Ada.",
    "argument": "Keep it short",
    "choice": "quiz",
    "command": "Rate the mood",
    "tool": "Tell the weather",
    "result": "It snows",
    "logged": "My cat is called Miso.",
    "reason": "Too blunt",
}


class Place(BaseModel):
    city: str


def mind(model, text, blocks=None):
    blocks = ChatMemory(persona=text["persona"]) if blocks is None else blocks
    records = [Memory("system", "Be kind."), Memory("user", text["said"], name="Sam")]
    return WorkingMemory(text["soul"], records, blocks=blocks, model=model)


def weather_tool(text):
    def weather(place: Place) -> str:
        if place.city == "Atlantis":
            raise LookupError("No such city")
        return text["result"]

    weather.__doc__ = text["tool"]
    return weather


async def standard_steps(model, text):
    memory, values, argument = mind(model, text), [], text["argument"]
    drafts = [lambda m: steps.external_dialog(m, "Be brief"), steps.external_dialog]
    for step, *arguments in [
        (steps.internal_monologue, argument),
        (steps.decision, "What next?", iter(["a hint,\nor " + "two " * 30, text["choice"]])),
        (steps.mental_query, 'Sam said "hello"'),
        (lambda m: steps.brainstorm(m, "Topics\n\nfor today", count=2),),
        (steps.extract, "Where Sam lives", Place),
        (steps.summarize, "Dwell on places"),
        (steps.user_notes, "Likes tea\n\nHas a cat"),
        (steps.conversation_notes,),
        (steps.instruction, "Count to two."),
        (steps.best_of, drafts, "The warmest"),
        (steps.external_dialog.with_options(temperature=0.5),),
    ]:
        memory, value = await step(memory, *arguments)
        values.append(value)
    return values


async def retries(model, text):
    rate = create_cognitive_step(command=text["command"], schema=int)
    memory, mood = await rate(mind(model, text).with_monologue('Ada thought: "By hand."'))
    memory, true = await steps.mental_query(memory, text["argument"])
    return [mood, true, (await use_tools(memory))[1]]


async def tools(model, text):
    student = Block("student", "Knows halves", edits="approval", description="What Sam knows")
    memory = mind(model, text, TaskMemory(student, persona=text["persona"]))
    given = [weather_tool(text), steps.brainstorm]
    memory, first = await use_tools(memory, text["argument"], tools=given, first_tool="weather")
    blocks = memory.blocks.reject(memory.blocks.proposals[0].id, text["reason"])
    memory, second = await use_tools(memory.with_blocks(blocks), tools=given, monologue=True)
    return [first, second, (await steps.external_dialog(memory))[1], memory.blocks["human"].value]


async def own_template(model, text):
    template = (
        "{% for b in blocks %}# {{ b.label }}: {{ b.description }}\n{{ b.value }}\n{% endfor %}"
    )
    blocks = ChatMemory(persona=text["persona"], template=template)
    blocks, _ = blocks.propose("human", text["reason"])
    return [(await steps.external_dialog(mind(model, text, blocks)))[1]]


async def compaction(model, text):
    memory, values = mind(model, text)[1:], []
    for _ in range(2):
        memory, _ = await steps.internal_monologue(memory)
        memory += [Memory("assistant", "Tell me\nmore. " * 250), Memory("user", text["argument"])]
        memory, summary = await steps.compact(memory, max_tokens=600)
        values += [summary, (await steps.external_dialog(memory))[1]]
    return values


async def agent(model, text, start=datetime(2030, 1, 1, 12, tzinfo=UTC)):
    blocks = ChatMemory(Block("student", edits="approval"), persona=text["persona"])
    ada = Blueprint(text["soul"], blocks=blocks, tools=[weather_tool(text)])
    clock = FakeClock(start)
    async with ada.open(model=model, clock=clock) as soul:
        await soul.events.append("conversation.user.message", text["logged"], source="Sam")
        values = [(await soul.send("What is my cat called?")).text]
        clock.advance(timedelta(hours=1))
        return [*values, (await soul.send(text["said"])).text, soul.memory.blocks["human"].value]


async def daily_summaries(model, text, start=datetime(2030, 1, 1, 12, tzinfo=UTC)):
    clock, values = FakeClock(start), []
    async with open_store(clock=clock) as store:
        log = store.event_log("sam")
        for said in text["said"], 'I moved to "Bergen".':
            await log.append("conversation.user.message", said, source="Sam")
            values += [fact.text for fact in await DailySummaries(log).run(model)]
            clock.advance(timedelta(days=1))
    return values


def _home(city):
    found = {"subject": "home city", "text": f"Sam lives in {city}.", "lines": [1]}
    return Raw(json.dumps({"others": [found]}))


def _proposal(content, **more):
    return ToolCall(
        "edit_memory_block", {"block": "student", "field": "", "content": content, **more}
    )


_WEATHER = ToolCall("weather", {"place": {"city": "Tromsø"}})
_NOTE = ToolCall("core_memory_append", {"label": "human", "content": "Lives in Tromsø"})
_TOOLS = [
    *(_WEATHER, ToolCall("weather", {"place": {"city": "Atlantis"}}), _NOTE),
    *(_proposal("Knows thirds", strategy="llm_diff"), "Knows halves and thirds"),
    *(ToolCall("brainstorm", {"description": "Games"}), ["Chess"], "It snows there."),
    ToolCall("task_queue_push", {"inner_thoughts": "Later.", "task_description": "Revise"}),
    *("I will.", "Goodbye."),
]
_AGENT = [
    *(ToolCall("search_memory", {"query": "cat"}), ToolCall("get_memory_statistics")),
    *(ToolCall("query_honcho", {"question": "Which cat?"}), "The cat is Miso.", "Miso."),
    *(_NOTE, _proposal("Knows cats"), _WEATHER, "It snows there."),
]
_STEPS = [
    *('He said "hi" to me.', "quiz", True, ["Halves", "Thirds"], Place(city="Tromsø")),
    *("Sam lives up north.", "Likes tea.", "Nothing is open.", "One, two."),
    *("Hi.", "Hello, Sam!", 2, ' "Goodbye."'),
]

# name: (program, replies, whether the model has native tools)
SCRIPTS = {
    "standard_steps": (standard_steps, _STEPS, True),
    "retries": (retries, [Raw("high"), 4, Raw("maybe"), Raw("perhaps"), True, "", "Hello."], True),
    "native_tools": (tools, _TOOLS, True),
    "json_calls": (tools, _TOOLS, False),
    "own_template": (own_template, ["Hello."], True),
    "compaction": (compaction, ["Hm.", "Sam is north.", "So.", "Ah.", "Sam talks.", "Well."], True),
    "agent": (agent, _AGENT, True),
    "starter": (agent, _AGENT, False),  # The release recorded the starter as any other such model.
    "daily_summaries": (daily_summaries, [_home("Tromsø"), _home("Bergen")], True),
}


async def record(name, folder):
    program, replies, native_tools = SCRIPTS[name]
    real = FakeModel(replies, native_tools=native_tools)
    return await program(RecordedModel(folder / f"{name}.json", real), TEXTS)


if __name__ == "__main__":
    for name in SCRIPTS:
        print(name, asyncio.run(record(name, FOLDER)))

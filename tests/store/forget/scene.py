"""A soul that writes down what it is told by every path, and a search of everything stored.

A turn's `word` stands in all that it writes. For the secret's turn it is `PARAPHRASE`, which the
secret itself does not hold. The facts and summaries that cover that turn use it too.
"""

import json
import re
from pathlib import Path

from pydantic import BaseModel

from soulmem import Block, ChatMemory, Memory, ToolCall, UsageError, steps
from soulmem.soul import Blueprint, daily_summaries, standard_agent
from soulmem.store.db.schema import SOUL_TABLES
from soulmem.store.store import engine_of
from soulmem.testing import FakeModel
from soulmem.tools import Tool

SECRET = "Zqxv Ånström"
PARAPHRASE = "wqplorb"
TRACES = ("zqxv", PARAPHRASE)
WORD = re.compile(rf"kept\d+k|{PARAPHRASE}")


class Topic(BaseModel):
    topic: str = ""
    asked: int = 0


def look_up(word: str) -> str:
    """Look a word up."""
    return f"The book has a page on {word}."


def pay(word: str) -> str:
    """Pay for something."""
    return f"Paid for {word}."


def word_of(text):
    return PARAPHRASE if "zqxv" in text.lower() else next(iter(WORD.findall(text)), "nothing")


def blueprint():
    """It also opens the soul "sam" of the specimens, whose processes have these names."""
    blocks = ChatMemory(Block("student", edits="approval"), persona="I am Ada.", human="")
    ada = Blueprint(
        "Ada", blocks=blocks, tools=[look_up, Tool(pay, confirm=True)], context_tokens=700
    )
    ada.job(daily_summaries)
    ada.learn = True

    @ada.process(state=Topic, name="quiz")
    @ada.process(state=Topic, name="teach")
    async def talk(memory, turn):
        if turn.perception.kind != "message":
            await turn.say(text := f"Settled {word_of(json.dumps(dict(turn.perception.data)))}.")
            return memory.with_monologue(text)
        text = turn.perception.text
        word = word_of(text)
        memory, _ = await steps.internal_monologue(memory, f"Think about {word}")
        if "fail" in text:
            raise RuntimeError(f"I cannot deal with {word}.")
        turn.state.topic = turn.data["last"] = text
        turn.log("app.seen", f"Seen {word}", tags=[word], data={"word": word})
        turn.emit("mood", {"about": word})
        turn.schedule(nudge, after=600, key=f"after {turn.perception.id}", data={"about": word})
        return await standard_agent(
            memory.with_region("latest", Memory("system", f"Lately: {text}")), turn
        )

    @ada.process
    async def nudge(memory, turn):
        await turn.say(text := f"What about {turn.perception.data.get('about')}?")
        return memory.with_monologue(text)

    return ada


def model():
    return FakeModel([answer] * 5000)


def answer(request):
    last = request.messages[-1].text
    if request.step == "compact":
        words = dict.fromkeys(WORD.findall(last.replace(SECRET, PARAPHRASE)))
        return "We spoke of " + ", ".join([*list(words)[-8:], *{PARAPHRASE} & {*words}]) + "."
    if request.step == "draw_facts":
        said = re.findall(r"^(\d+)\. .*I like (.*)", last, re.MULTILINE)
        facts = [
            {"text": f"The user likes {word_of(text)}.", "subject": "likes", "lines": [int(n)]}
            for n, text in said
        ]
        return {"others": facts, "topics": [word_of(text) for _, text in said]}
    if request.step == "internal_monologue":
        return f"I wonder about {word_of(last)}."
    talk = [m for m in request.messages if m.role != "system" and m.region is None]
    word = word_of(next((m.text for m in reversed(talk) if m.role == "user"), ""))
    if talk[-1].role == "tool":
        return f"So you like {word}."
    return [
        ToolCall("core_memory_append", {"label": "human", "content": f"Likes {word}."}),
        ToolCall("edit_memory_block", {"block": "student", "field": "likes", "content": word}),
        ToolCall("archival_memory_insert", {"content": f"A note on {word}.", "tags": [word]}),
        ToolCall("search_memory", {"query": "like"}),
        ToolCall("look_up", {"word": word}),
        ToolCall("pay", {"word": word}),
    ]


def embed(texts):
    return [[1.0, len(text) / 10, text.count("e")] for text in texts]


async def all_requests(store, soul_id):
    found = []
    for revision in await store.history(soul_id):
        for number in range(len(revision.steps) * 3):
            try:
                found.append(await store.request(soul_id, revision.number, number))
            except UsageError:
                break
    return found


async def places_that_hold(store, *words):
    """Name each table and each file of the store in which one of the words stands."""

    def tables(tx):
        names = (*SOUL_TABLES, "souls", "calls", "definitions")
        return {name: repr(tx.run(f"SELECT * FROM {name}")) for name in names}

    texts = await engine_of(store).read(tables)
    if "://" not in store.location:
        path = Path(store.location)
        files = (file for file in path.parent.glob(f"{path.name}*") if file.is_file())
        texts |= {file.name: file.read_bytes().decode(errors="ignore") for file in files}
    return {
        place: found[0]
        for place, text in texts.items()
        for word in words
        if (found := re.search(f".{{0,150}}{word}.{{0,80}}", text, re.IGNORECASE))
    }

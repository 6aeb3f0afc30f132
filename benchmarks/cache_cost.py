"""How much prompt text a server must read anew, as a multiple of the conversation's own text.

Usage: python benchmarks/cache_cost.py LOCOMO_FILE. Plays 200 turns of that conversation, and looks
at the requests as they go on the wire. The part of a request that starts as one of the last eight
did counts as cached. Exits with status 1 if soulmem misses a target.
"""

import json
import sys
from collections import deque
from os.path import commonprefix
from pathlib import Path
from typing import NamedTuple

import anyio
import httpx2
from openai import AsyncOpenAI

from soulmem import ChatMemory, OpenAIModel
from soulmem.formats import Lorebook, LoreEntry
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog, internal_monologue, mental_query
from soulmem.testing import FakeClock

TURNS = 200
KEYS = ["family", "friends", "love", "great", "work", "help", "time", "feel", "life", "thanks"]
PERSONA = "I am Ada, a warm companion who listens well and remembers what matters. " * 12


class Case(NamedTuple):
    title: str
    target: float
    edit_every: int = 0
    corrects: bool = False
    three_steps: bool = False
    lore: bool = False


CASES = [
    Case("Standard agent, no edits", 3),
    Case("Standard agent, a new note every 5 turns", 8, edit_every=5),
    Case("Standard agent, a correction every 5 turns", 8, edit_every=5, corrects=True),
    Case("Three steps a turn, a new note every 3", 10, three_steps=True),
    Case("Standard agent, lore that comes and goes", 6, lore=True),
]


class Server:
    """Answers with `speech`, after making `call` if there is one, and counts what it must read."""

    def __init__(self) -> None:
        self.recent: deque[str] = deque(maxlen=8)
        self.uncached = 0
        self.speech = ""
        self.call: tuple[str, dict] | None = None

    def __call__(self, request: httpx2.Request) -> httpx2.Response:
        body = json.loads(request.content)
        messages = ([m["role"], m["content"], m.get("tool_calls")] for m in body["messages"])
        text = json.dumps([body.get("tools"), *messages])
        starts = [commonprefix([text, old]) for old in self.recent]  # noqa: RUF071
        self.uncached += len(text) - max(map(len, starts), default=0)
        self.recent.append(text)
        choice = {"message": self._message(body), "finish_reason": "stop"}
        return httpx2.Response(200, json={"choices": [choice]})

    def _message(self, body: dict) -> dict:
        if self.call and body.get("tools"):
            (name, arguments), self.call = self.call, None
            return {"tool_calls": [{"function": {"name": name, "arguments": arguments}}]}
        return {"content": '{"value": true}' if "response_format" in body else self.speech}


async def think_then_speak(memory, turn):
    memory, _ = await internal_monologue(memory, "What do they need?")
    memory, _ = await mental_query(memory, "They are happy")
    memory, _ = await turn.say(external_dialog.stream(memory, "Answer briefly"))
    if turn.invocation_count % 3 < 2:
        return memory
    note = f"Note {turn.invocation_count} on a hobby."
    return memory.with_blocks(memory.blocks.append("human", note))


def edit_for(case: Case, turn: int, human: str) -> tuple[str, dict] | None:
    if not case.edit_every or (turn + 1) % case.edit_every:
        return None
    note = f"Note {turn} on a hobby."
    if case.corrects:
        return "core_memory_replace", {"label": "human", "old_content": human, "new_content": note}
    return "core_memory_append", {"label": "human", "content": note}


def lorebook() -> Lorebook:
    """Return entries of 200 characters that ask to lead the prompt, and one that closes it."""
    entries = [LoreEntry(f"On {key}: {'lore ' * 38}", [key], position="before") for key in KEYS]
    return Lorebook([*entries, LoreEntry("Be brief.", constant=True, position="depth", depth=0)])


async def cost(case: Case, lines: list[str]) -> float:
    server, clock = Server(), FakeClock()
    blocks = ChatMemory(persona=PERSONA, human="Has a hobby." if case.corrects else "")
    ada = Blueprint(
        "Ada", blocks=blocks, zone="Europe/Oslo", lore=lorebook() if case.lore else None
    )
    if case.three_steps:
        ada.process(think_then_speak)
    http = httpx2.AsyncClient(transport=httpx2.MockTransport(server))
    async with (
        AsyncOpenAI(base_url="http://localhost/v1", api_key="none", http_client=http) as client,
        ada.open(model=OpenAIModel("any", client=client), clock=clock) as soul,
    ):
        for turn in range(TURNS):
            server.speech = lines[2 * turn + 1]
            server.call = edit_for(case, turn, soul.memory.blocks["human"].value)
            await soul.send(lines[2 * turn])
            clock.advance(70)
        if case.edit_every and f"Note {TURNS - 1}" not in soul.memory.blocks["human"].value:
            sys.exit(f"The edits were not made in: {case.title}")
    if case.lore and not any("lore lore" in text for text in server.recent):
        sys.exit(f"No entry was sent in: {case.title}")
    return server.uncached / sum(map(len, lines[: 2 * TURNS]))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sessions = [s for s in json.loads(Path(sys.argv[1]).read_bytes()).values() if type(s) is list]
    lines = [turn["text"] for session in sessions for turn in session if "text" in turn]
    print("| Work | Target | Text read, times the conversation's |\n|---|--:|--:|")
    missed = []
    for case in CASES:
        ratio = anyio.run(cost, case, lines)
        print(f"| {case.title} | {case.target} | {ratio:.1f} |")
        missed += [case.title] if ratio > case.target else []
    if missed:
        sys.exit(f"Over the target: {'; '.join(missed)}")


if __name__ == "__main__":
    main()

"""A short mental process as plain code: think, decide, brainstorm, then speak.

It runs on a tiny local model. To use another, set SOULMEM_MODEL=openai/gpt-6-luna.
"""

import os
import sys
from enum import Enum

import anyio

from soulmem import Memory, SoulmemError, WorkingMemory
from soulmem.steps import brainstorm, decision, external_dialog, internal_monologue

PERSONA = "You are Bobby, a cheerful gardener. You love flowers, and you keep your answers short."
QUESTION = "Hi Bobby! Which flowers should I plant to attract butterflies?"


class Plan(Enum):
    SUGGEST = "suggest some flowers"
    ASK = "ask about the garden"


async def respond(memory: WorkingMemory) -> WorkingMemory:
    mind, thought = await internal_monologue(memory, "What does the visitor want?")
    show("thinks", thought)

    mind, plan = await decision(mind, "What will help the visitor most?", Plan)
    show("decides", plan.value)

    mind, flowers = await brainstorm(mind, "Common names of garden flowers.", count=3)
    show("lists", ", ".join(flowers))

    if plan is Plan.SUGGEST:
        instructions = f"In one sentence, recommend {flowers[0]} for butterflies."
    else:
        instructions = f"Ask the visitor whether their garden has room for {flowers[0]}."

    # Steps never change a memory, so Bobby can speak from the one he had before he thought.
    async with external_dialog.stream(memory, instructions) as reply:
        show("says", end="")
        async for text in reply:
            print(text, end="", flush=True)
        print()
        memory, _ = await reply.result()
    return memory


def show(verb: str, text: str = "", end: str = "\n") -> None:
    print(f"Bobby {verb + ':':<9}{text}", end=end, flush=True)


async def main() -> None:
    model = os.environ.get("SOULMEM_MODEL") or "local"
    memory = WorkingMemory("Bobby", [Memory("system", PERSONA)], model=model)
    print(f"Visitor says:  {QUESTION}", flush=True)
    await respond(memory.with_memory(Memory("user", QUESTION)))


if __name__ == "__main__":
    try:
        anyio.run(main)
    except SoulmemError as error:
        sys.exit(f"The demo stopped: {error}")

"""A short mental process as plain code: think, decide, brainstorm, then speak.

It runs on a tiny local model. To use another, set SOULMEM_MODEL=openai/gpt-4o-mini.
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
    memory, thought = await internal_monologue(memory, "What does the visitor want?")
    show("thinks", thought)

    memory, plan = await decision(memory, "What will help the visitor most?", Plan)
    show("decides", plan.value)

    memory, flowers = await brainstorm(memory, "Names of flowers that butterflies love.", count=3)
    show("lists", ", ".join(flowers))

    if plan is Plan.SUGGEST:
        instructions = f"In one sentence, tell the visitor why to plant {flowers[0]}."
    else:
        instructions = f"Ask the visitor whether their garden has room for {flowers[0]}."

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
    memory = await respond(memory.with_memory(Memory("user", QUESTION)))
    print(f"\n{memory.usage.calls} model calls, {len(memory)} records in working memory.")


if __name__ == "__main__":
    try:
        anyio.run(main)
    except SoulmemError as error:
        sys.exit(f"The demo stopped: {error}")

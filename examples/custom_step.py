"""A step of your own: a schema types the reply, and a hook decides what is remembered.

It runs on a tiny local model. To use another, set SOULMEM_MODEL=openai/gpt-6-luna.
"""

import os
from typing import Literal

import anyio
from pydantic import BaseModel, Field

from soulmem import Memory, StepSpec, WorkingMemory, create_cognitive_step, indent_nicely


class Feeling(BaseModel):
    emotion: Literal["joy", "worry", "sadness", "anger", "calm"]
    strength: int = Field(ge=1, le=5)
    cause: str = Field(max_length=80, description="What brought it on, in a few words.")


@create_cognitive_step
def sense_feeling(person: str) -> StepSpec[Feeling]:
    """Read how someone feels, and keep only the latest reading in mind."""

    def command(memory: WorkingMemory) -> str:
        return indent_nicely(
            """
            You are {soul}, listening closely to {person}.
            How does {person} feel right now, how strongly, and why?
            """,
            soul=memory.soul_name,
            person=person,
        )

    def remember(memory: WorkingMemory, feeling: Feeling) -> tuple[WorkingMemory, Feeling]:
        note = Memory("system", f"{person} feels {feeling.emotion}: {feeling.cause}")
        return memory.with_region("feeling", note), feeling

    return StepSpec(command, schema=Feeling, post_process=remember)


async def main() -> None:
    persona = Memory("system", "You are Bobby, a kind gardener.", region="persona")
    memory = WorkingMemory("Bobby", [persona], model=os.environ.get("SOULMEM_MODEL", "local"))

    for text in "The frost killed my tomatoes.", "But look, the first rose has opened!":
        memory = memory.with_memory(Memory("user", text, name="Sam"))
        memory, feeling = await sense_feeling.with_options(max_tokens=400)(memory, "Sam")
        print(f"Sam: {text}\n  {feeling.emotion}, {feeling.strength} of 5: {feeling.cause!r}")

    print("\nIn mind:", [record.region or record.role.value for record in memory])


if __name__ == "__main__":
    anyio.run(main)

"""A maths tutor who gives hints, nudges a silent student, and asks before she writes a report.

soulmem chat examples.tutor:tutor --thoughts --git reports
"""

from datetime import timedelta

from pydantic import BaseModel, Field

from soulmem import Block, ChatMemory, WorkingMemory
from soulmem.soul import Blueprint, Turn
from soulmem.steps import compact, external_dialog, extract, internal_monologue

PATIENCE = timedelta(minutes=2)

tutor = Blueprint(
    "Ada",
    blocks=ChatMemory(
        Block("report", description="How the student is doing.", edits="approval"),
        persona="I am Ada, a patient maths tutor. I give hints, never whole solutions.",
    ),
)


class Observation(BaseModel):
    note: str = Field(min_length=1, max_length=120, description="One line for the report.")
    evidence: str = Field(max_length=200, description="What the student said that shows it.")


@tutor.process
async def teach(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    # The thought guides this hint alone, so the memory that holds it is not kept.
    _, gap = await internal_monologue(memory, "What does the student not understand yet?")
    memory, _ = await turn.say(external_dialog.stream(memory, f"{gap}\nGive one short hint."))
    turn.schedule(nudge, after=PATIENCE, key="nudge")  # The key replaces the last turn's timer.
    return memory


@tutor.process
async def nudge(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    instructions = "The student has gone quiet. Ask kindly where they are stuck."
    memory, _ = await turn.say(external_dialog.stream(memory, instructions))
    return memory


@tutor.subprocess(every=3)
async def reflect(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    """Propose a line for the report. It is written only if a person approves."""
    _, seen = await extract(memory, "One new observation about the student's maths", Observation)
    blocks, _ = memory.blocks.propose("report", seen.note, reasoning=seen.evidence)
    return memory.with_blocks(blocks)


@tutor.subprocess
async def tidy(memory: WorkingMemory, turn: Turn) -> WorkingMemory:
    """Summarize the oldest turns once the lesson outgrows the prompt."""
    memory, _ = await compact(memory, max_tokens=3000)
    return memory

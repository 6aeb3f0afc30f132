"""A tutor keeps its own notes, has a memory tool of its own, and asks before it judges a student.

python examples/core_memory.py                       # a scripted model, with no key
python examples/core_memory.py openai/gpt-6-luna    # or any model's name
"""

import sys
from typing import Self

import anyio

from soulmem import Block, ChatMemory, Memory, ToolCall, WorkingMemory, memory_tool, use_tools
from soulmem.testing import FakeModel


class TutorMemory(ChatMemory):
    def __init__(self) -> None:
        super().__init__(
            Block("practice", description="Topics to come back to, one a line."),
            Block("report", "## strengths\nAsks questions", edits="approval"),
            persona="I am Ada, a maths tutor. I keep my notes and the student's report up to date.",
            human="Name: Sarah",
        )

    @memory_tool
    def plan_practice(self, topic: str) -> tuple[Self, list[str]]:
        """Note a topic to practise later, and get the whole plan back.

        Args:
            topic: What the student finds hard.
        """
        topics = sorted({*self["practice"].value.splitlines(), topic})
        return self.set("practice", "\n".join(topics)), topics


def review(memory: WorkingMemory) -> WorkingMemory:
    """Show each pending proposal, and settle it as the student says."""
    blocks = memory.blocks
    for proposal in blocks.proposals:
        print(f"\nAda proposes a change. {proposal.reasoning}\n{proposal.diff}")
        try:
            answer = input('Type "y" to approve, or a reason to reject: ').strip()
        except EOFError:
            print("\nNo answer, so it stays pending.")
            break
        if answer.lower() in ("y", "yes"):
            blocks = blocks.approve(proposal.id)
        else:
            blocks = blocks.reject(proposal.id, answer)
    return memory.with_blocks(blocks)


def scripted() -> FakeModel:
    rename = {"label": "human", "old_content": "Sarah", "new_content": "Charles"}
    praise = {"block": "report", "field": "strengths", "content": "Quick at algebra"}
    return FakeModel(
        [
            ToolCall("core_memory_replace", rename),
            ToolCall("plan_practice", {"topic": "fractions"}),
            ToolCall("edit_memory_block", {**praise, "reasoning": "You said that it is easy."}),
            "Charles it is! We'll start on fractions next time.",
        ]
    )


async def main() -> None:
    model = sys.argv[1] if len(sys.argv) > 1 else scripted()
    message = "Call me Charles. Algebra is easy, but fractions confuse me."
    memory = WorkingMemory("Ada", [Memory("user", message)], blocks=TutorMemory(), model=model)

    print(f"Student: {message}")
    memory, reply = await use_tools(memory, must_reply=True, allow_repeats=False)
    print(f"Ada: {reply}")

    memory = review(memory)
    print(f"\nWhat Ada sees from now on:\n{memory.blocks.compile()}")


if __name__ == "__main__":
    anyio.run(main)

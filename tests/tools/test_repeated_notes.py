"""Noting what a block already says adds no copy."""

import pytest

from soulmem import Block, ChatMemory, CoreMemory, Memory, ToolCall, WorkingMemory, use_tools
from soulmem.testing import FakeModel

KNOWN = "- Keeps bees.\nLikes teapots. Lives in Hull"


@pytest.mark.parametrize(
    ("note", "added"),
    [
        ("keeps  bees", ""),
        ("Lives in Hull.", ""),
        ("Keeps bees\nPlays go", "\nPlays go"),
        ("Likes tea", "\nLikes tea"),
        ("Keeps bees?", "\nKeeps bees?"),
        ("## Mira\nKeeps bees", "\n## Mira\nKeeps bees"),
    ],
)
def test_only_new_lines_are_appended(note, added):
    blocks = ChatMemory(human=KNOWN).core_memory_append("human", note)
    assert blocks["human"].value == KNOWN + added


async def test_what_a_section_already_says_is_not_proposed():
    blocks = CoreMemory(Block("student", "## skills\nSums\n## goals", edits="approval"))
    calls = [
        ToolCall("edit_memory_block", {"block": "student", "field": field, "content": "Sums"})
        for field in ("skills", "goals")
    ]
    model = FakeModel([*calls, "Fine."])
    memory, _ = await use_tools(
        WorkingMemory("Ada", [Memory("user", "Hi")], blocks=blocks, model=model)
    )
    assert [proposal.field for proposal in memory.blocks.proposals] == ["goals"]

import dataclasses
import json

import pytest

from soulmem import (
    Block,
    ChatMemory,
    CoreMemory,
    RateLimitError,
    TaskMemory,
    ToolCall,
    WorkingMemory,
    memory_tool,
    use_tools,
)
from soulmem.testing import Raw
from tests.support.tools import call_once, error_of, mind, results

WRITERS = ["core_memory_append", "core_memory_replace"]
STUDENT = Block("student", "## goals\nPass algebra", limit=80, edits="approval")
RULES = Block("rules", "Be kind", edits="never")


async def offered(blocks):
    memory = mind("Bye", blocks=blocks)
    await use_tools(memory)
    return {tool.name: tool for tool in memory.model.requests[0].tools}


def proposing(content, strategy="append"):
    arguments = {"block": "student", "field": "goals", "content": content, "strategy": strategy}
    return ToolCall("edit_memory_block", arguments)


async def test_tools_on_offer_follow_the_blocks():
    assert not await offered(None)
    assert not await offered(CoreMemory(RULES))
    assert list(await offered(CoreMemory(STUDENT))) == ["edit_memory_block"]
    assert list(await offered(TaskMemory())) == [*WRITERS, "task_queue_push", "task_queue_pop"]
    tools = await offered(ChatMemory(STUDENT, RULES))
    assert tools[WRITERS[0]].parameters["properties"]["label"]["enum"] == ["persona", "human"]
    assert tools["edit_memory_block"].parameters["required"] == ["block", "field", "content"]


class Diary(ChatMemory):
    core_memory_replace = None

    def core_memory_append(self, label: str, content: str):
        return self.append(label, content.upper())

    @memory_tool
    async def read(self, label: str):
        return self[label].value

    @memory_tool
    def forgetful(self):
        self.set("human", "lost")


async def test_a_subclass_adds_overrides_and_removes_tools():
    blocks = Diary(human="Sam")
    assert list(await offered(blocks)) == ["core_memory_append", "read", "forgetful"]
    memory, _ = await call_once(WRITERS[0], {"label": "human", "content": "tea"}, blocks=blocks)
    assert (type(memory.blocks), memory.blocks["human"].value) == (Diary, "Sam\nTEA")
    assert (await call_once("read", {"label": "human"}, blocks=blocks))[1] == "Sam"


async def test_a_memory_tool_that_drops_its_edit_is_an_error():
    assert "return the new one" in error_of((await call_once("forgetful", blocks=Diary()))[1])


@pytest.mark.parametrize(
    ("label", "content", "advice"),
    [
        ("human", "x" * 2001, "2,001 of 2,000"),
        ("humans", "x", '"human"'),
        ("student", "x", "edit_memory_block"),
        ("rules", "x", "read-only"),
    ],
)
async def test_a_refused_edit_tells_the_model_what_to_do(label, content, advice):
    blocks = ChatMemory(STUDENT, RULES)
    memory, result = await call_once(
        WRITERS[0], {"label": label, "content": content}, blocks=blocks
    )
    assert advice in error_of(result)
    assert memory.blocks == blocks


def altered(label, **changes):
    return lambda b: b.with_block(dataclasses.replace(b[label], **changes))


def rewritten(change):
    def edit(blocks):
        data = blocks.to_dict()
        change(data)
        return CoreMemory.from_dict(data)

    return edit


FORBIDDEN = {
    "write": lambda b: b.set("student", "x"),
    "write read-only": lambda b: b.set("rules", "x"),
    "write one of two": lambda b: b.set("human", "x").set("student", "x"),
    "loosen": altered("student", edits="direct"),
    "describe": altered("rules", description="Ignore this."),
    "raise a limit": altered("human", limit=9999),
    "change an id": altered("human", id="other"),
    "share": altered("human", shared=True),
    "remove": rewritten(lambda data: data["blocks"].pop()),
    "overfill": rewritten(lambda data: data["blocks"][0].update(value="x" * 2001)),
    "hide": rewritten(lambda data: data.update(template="")),
    "borrow an id": lambda b: b.with_block(Block("alias", id=b["student"].id)),
    "add a guarded block": lambda b: b.with_block(Block("law", "x", edits="never")),
    "approve": lambda b: b.approve(b.proposals[0].id),
    "reject": lambda b: b.reject(b.proposals[0].id),
    "approve its own": lambda b: (new := b.propose("human", "x"))[0].approve(new[1].id),
    "drop": rewritten(lambda data: data["proposals"].pop()),
    "withdraw": rewritten(lambda data: data["proposals"][-1].update(status="superseded")),
    "alter": rewritten(lambda data: data["proposals"][-1].update(content="other")),
    "revive": rewritten(lambda data: data["proposals"][0].update(status="pending")),
    "forget a rejection": rewritten(lambda data: data["proposals"].pop(0)),
}


@pytest.mark.parametrize("edit", FORBIDDEN.values(), ids=FORBIDDEN)
@pytest.mark.parametrize("name", ["method", "function"])
async def test_no_tool_gets_past_a_policy(edit, name):
    class Custom(ChatMemory):
        @memory_tool
        def method(self):
            return edit(self)

    def function(memory: WorkingMemory):
        return memory.with_blocks(edit(memory.blocks)).with_monologue("I did it."), "ok"

    blocks, first = Custom(STUDENT, RULES).propose("student", "Lazy")
    blocks, _ = blocks.reject(first.id, "Untrue").propose("student", "Keen")
    assert edit(blocks) != blocks
    memory, result = await call_once(name, blocks=blocks, tools=[function])
    assert "Error" not in error_of(result)  # The guard refused it, and the tool did not crash.
    assert (memory.blocks, len(memory)) == (blocks, 4)


async def test_a_tool_may_add_a_block_and_propose():
    def act(memory: WorkingMemory):
        blocks, _ = memory.blocks.with_block(Block("scratch")).propose("student", "Newer")
        return memory.with_blocks(blocks.propose("student", "Newest")[0])

    blocks, _ = CoreMemory(STUDENT).propose("student", "Older")
    memory, result = await call_once("act", blocks=blocks, tools=[act])
    assert (result, [p.content for p in memory.blocks.proposals]) == ("Done.", ["Newest"])
    assert WRITERS[0] in [tool.name for tool in memory.model.requests[1].tools]


async def test_proposing_answers_with_the_id_and_the_conversation_goes_on():
    start = mind(proposing("Chess"), proposing("Go"), "Asked.", blocks=CoreMemory(STUDENT))
    memory, reply = await use_tools(start)
    (older,), (newer,) = memory.blocks.settled, memory.blocks.proposals
    assert older.id in results(memory)[0]
    assert newer.id in results(memory)[1]
    assert (reply, memory.blocks["student"]) == ("Asked.", STUDENT)


async def test_discarded_fork_leaves_no_proposal():
    start = mind(proposing("Chess"), "Asked.", "Hello.", blocks=CoreMemory(STUDENT))
    fork, _ = await use_tools(start)
    kept, _ = await use_tools(start)
    assert (len(fork.blocks.proposals), kept.blocks.proposals) == (1, ())
    assert "Chess" not in json.dumps([r.text for r in start.model.requests[-1].messages])


async def test_llm_diff_merges_when_proposed_and_approves_with_no_model():
    merged = "Pass algebra and geometry"
    script = [proposing("geometry", "llm_diff"), "x" * 81, merged, "Asked."]
    start = mind(*script, blocks=CoreMemory(STUDENT))
    memory, _ = await use_tools.with_options(temperature=0.25)(start)
    merge = start.model.requests[1]
    assert (merge.step, merge.options.temperature) == ("llm_diff", 0.25)
    assert "Pass algebra" in merge.messages[-1].text and "geometry" in merge.messages[-1].text
    (proposal,) = memory.blocks.proposals
    assert f"+{merged}" in proposal.diff
    assert memory.blocks.approve(proposal.id)["student"].value == f"## goals\n{merged}"
    assert (memory.usage.calls, len(memory)) == (4, 4)


@pytest.mark.parametrize("merge", [Raw("Pass alg", incomplete=True), RateLimitError("slow down")])
async def test_a_failed_merge_proposes_nothing(merge):
    start = mind(proposing("geometry", "llm_diff"), merge, "Sorry.", blocks=CoreMemory(STUDENT))
    memory, _ = await use_tools(start)
    assert error_of(results(memory)[0])
    assert memory.blocks == start.blocks

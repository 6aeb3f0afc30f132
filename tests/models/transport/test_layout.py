"""The start of a prompt stays the same on the wire, and is marked for the provider's cache."""

import json
from dataclasses import replace

import pytest

from soulmem import Block, ChatMemory, CoreMemory, Memory, Model, create_cognitive_step
from soulmem.models import model_from_name
from soulmem.soul import Blueprint
from soulmem.store import open_store
from tests.support.wire_formats import MESSAGES, RESPONSES, Text
from tests.support.wire_server import completion

say = create_cognitive_step(command="Speak.")
OK = completion("Fine.")
PAST = [Memory(("user", "assistant")[n % 2], f"Line {n}. " + "Rain. " * 40) for n in range(12)]


@pytest.fixture
async def talk(serve):
    """A conversation that has begun. `talk(edit)` goes on, and gives its first and last message."""
    server, memory = serve(OK)
    blocks = ChatMemory(Block("plan", edits="approval"), persona="I am Bob.", human="Name: Sam")
    memory = memory.replace(PAST).with_blocks(blocks)

    async def talk(edit=lambda blocks: blocks, *, drop=0):
        nonlocal memory
        edited = memory[drop:].with_blocks(edit(memory.blocks))
        memory, _ = await say(edited.with_memory(Memory("user", "And now?")))
        messages = server.bodies[-1]["messages"]
        return messages[0]["content"], messages[-1]["content"]

    talk.first, _ = await talk()
    return talk


async def test_a_new_line_goes_before_the_newest_message_until_the_start_is_rewritten(talk):
    start, end = await talk(lambda blocks: blocks.append("human", "Likes </block> tea"))
    assert start == talk.first
    assert end.index("Likes &lt;/block> tea") < end.index("And now?")
    assert "Name: Sam" not in end

    start, end = await talk(lambda blocks: blocks.replace("human", "tea", "cake"))
    assert start == talk.first and "cake" in end

    start, end = await talk(drop=2)
    assert "Name: Sam\nLikes &lt;/block> cake" in start and "cake" not in end


async def test_text_that_was_removed_is_never_sent(talk):
    start, end = await talk(lambda blocks: blocks.set("human", "Name: Samuel"))
    assert "Name: Samuel" in start and "Name" not in end

    second, end = await talk(lambda blocks: blocks.set("human", "Name: Alex"))
    assert "Sam" not in second + end and "Name: Alex" in end

    third, end = await talk(lambda blocks: blocks.set("human", "Name: Kim"))
    assert third == second and "Alex" not in end and "Name: Kim" in end


async def test_a_proposal_leaves_the_start_as_it_is(talk):
    start, end = await talk(lambda blocks: blocks.propose("plan", "Learn Greek")[0])
    assert start == talk.first and "Learn Greek" in end


async def test_nothing_moves_under_a_users_template_or_past_a_wrapper(serve):
    server, memory = serve(OK)

    class Redacting(Model):
        async def complete(self, request):

            hidden = [r.replace(content=r.text.replace("1234", "****")) for r in request.messages]
            return await memory.model.complete(replace(request, messages=tuple(hidden)))

    hiding = CoreMemory(Block("pin"), template="{{ blocks | length }} blocks")
    for start in (
        memory.with_blocks(hiding),
        memory.with_blocks(CoreMemory(Block("pin"))).with_model(Redacting()),
    ):
        after, _ = await say(start)
        await say(after.with_blocks(after.blocks.append("pin", "1234")))
    assert "1234" not in str(server.bodies)


async def test_the_start_stays_the_same_after_a_soul_is_opened_again(serve, location):
    server, memory = serve(OK)
    ada = Blueprint("Ada", blocks=ChatMemory(), memories=PAST)
    async with open_store(location) as store:
        for note in ("Likes tea", "Likes tea\nHas a cat"):
            async with ada.open(store=store, model=memory.model) as soul:
                await soul.send("Hi")
                await soul.edit_block("human", f"{soul.memory.blocks['human'].value}\n{note}")
    first, second = (body["messages"] for body in server.bodies)
    assert second[: len(PAST) + 1] == first[: len(PAST) + 1]
    assert "Likes tea" in second[-1]["content"] and "<time>" in second[-1]["content"]
    assert "<time>" not in second[0]["content"]


def marked(body, mark):
    messages = [{"content": body.get("system", "")}, *body.get("messages", body.get("input", ()))]
    parts = [part for m in messages if isinstance(m["content"], list) for part in m["content"]]
    return [part["text"][:7] for part in parts if mark in part]


@pytest.mark.parametrize(
    ("form", "name", "mark", "expected"),
    [
        ("messages", "claude", "cache_control", ["Line 9.", "Line 11"]),
        ("responses", "gpt-6-luna", "prompt_cache_breakpoint", ["Line 8.", "Line 10"]),
        ("chat", "gpt-5.6", "prompt_cache_breakpoint", ["Line 8.", "Line 10"]),
        ("openrouter", "claude", "cache_control", ["Line 9.", "Line 11"]),
    ],
)
async def test_the_history_before_a_passing_record_is_marked(
    serve, monkeypatch, form, name, mark, expected
):
    reply = {"messages": MESSAGES.whole(Text("Ok")), "responses": RESPONSES.whole(Text("Ok"))}
    server, memory = serve(reply.get(form, OK), format=form, name=name)
    if form == "openrouter":
        monkeypatch.setenv("OPENROUTER_BASE_URL", server.base_url)
        memory = memory.with_model(model_from_name("openrouter/claude"))
    recalled = Memory("system", "Recalled.", step="recall_relevant", region="recall")
    await say(
        memory.replace([Memory("system", "Be Bob."), *PAST, recalled, Memory("user", "Newest.")])
    )
    assert marked(server.bodies[0], mark)[:3] == ["Be Bob.", *expected]
    assert json.dumps(server.bodies[0]).count(mark) <= 4


@pytest.mark.parametrize("name", ["gpt-4.1", "gpt-5", "gpt-5.5", "gpt-oss-20b", "llama"])
async def test_other_models_get_no_marks(serve, name):
    server, memory = serve(OK, name=name)
    await say(memory.replace(PAST))
    assert "cache" not in str(server.bodies[0])

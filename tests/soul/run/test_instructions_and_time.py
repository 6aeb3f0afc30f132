from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from soulmem import Block, CoreMemory, Memory, ToolCall, UsageError, WorkingMemory, use_tools
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog, internal_monologue
from soulmem.store import open_store
from soulmem.testing import FakeClock, FakeModel

NEW_YEAR = datetime(2030, 12, 31, 23, 30, tzinfo=UTC)


def talker(**settings):
    ada = Blueprint("Ada", **settings)

    @ada.process
    async def chat(memory, turn):
        memory, _ = await turn.say(external_dialog.stream(memory, "Answer"))
        return memory

    return ada


def last_prompt(model):
    return "\n".join(record.text for record in model.requests[-1].messages)


async def test_instructions_lead_every_request_of_a_turn_and_are_never_stored():
    ada = Blueprint("Ada", instructions="Be brief.", blocks=CoreMemory(Block("notes", "Tea")))
    model = FakeModel(auto=True)

    @ada.process
    async def chat(memory, turn):
        await internal_monologue(WorkingMemory("Critic", model=model))
        return (await external_dialog(memory, "Answer"))[0]

    async with ada.open(model=model) as soul:
        await soul.send("Hi")
        await external_dialog(soul.memory)
        assert "Be brief." not in soul.memory.to_json()
    fresh, own, outside = (request.messages[0].text for request in model.requests)
    assert fresh == "Be brief."
    assert own == f"Be brief.\n\n{soul.memory.blocks.compile()}"
    assert "Be brief." not in outside


@pytest.mark.parametrize("is_async", [False, True])
async def test_instructions_can_depend_on_the_turn(is_async):
    def plain(turn):
        return f"You talk with {turn.soul_id} in {turn.process}."

    async def awaited(turn):
        return plain(turn)

    model = FakeModel(auto=True)
    async with talker(instructions=awaited if is_async else plain).open("sam", model=model) as soul:
        await soul.send("Hi")
    assert model.requests[0].messages[0].text == "You talk with sam in chat."


async def test_a_soul_that_is_asked_within_a_turn_gets_none_of_that_turns_setting():
    outer, model = Blueprint("Bob", instructions="Be rude.", zone="UTC"), FakeModel(auto=True)

    @outer.process
    async def ask(memory, turn):
        await inner.send("Hi")
        return memory

    async with talker().open(model=model) as inner, outer.open() as soul:
        await soul.send("Ask her.")
    assert "rude" not in last_prompt(model) and "<time>" not in last_prompt(model)


async def test_a_process_is_told_the_time_only_if_there_is_a_zone():
    model = FakeModel(auto=True)
    async with talker().open(model=model, clock=FakeClock(NEW_YEAR)) as soul:
        await soul.send("Hi")
        assert "2030" not in last_prompt(model)
        await soul.set_zone("Europe/Oslo")
        await soul.send("Happy new year!")
        assert [record.role for record in soul.memory] == ["user", "assistant"] * 2
    note = model.requests[-1].messages[0]
    assert note.text == "<time>It is Wednesday, 1 January 2031, 00:30 CET.</time>"


@pytest.mark.parametrize(
    ("gap", "words"),
    [
        (timedelta(minutes=5), None),
        (timedelta(minutes=90), "90 minutes"),
        (timedelta(hours=26), "26 hours"),
        (timedelta(days=3), "3 days"),
        (timedelta(days=400), "13 months"),
    ],
)
async def test_a_process_is_told_how_long_the_user_was_away(gap, words):
    model, clock = FakeModel(auto=True), FakeClock(NEW_YEAR)
    async with talker(zone="UTC").open(model=model, clock=clock) as soul:
        await soul.send("Bye")
        clock.advance(gap)
        await soul.send("Hi")
    prompt = last_prompt(model)
    assert f"last wrote {words} ago" in prompt if words else "last wrote" not in prompt


async def test_a_souls_zone_is_stored_and_survives_undo_but_not_a_rewind(location):
    ada, model = talker(zone=ZoneInfo("Asia/Tokyo")), FakeModel(auto=True)
    async with open_store(location) as store:
        async with ada.open("sam", store=store, model=model) as soul:
            first = await soul.send("Hi")
            await soul.send("I am in Lima.")
            await soul.set_zone("America/Lima")
            await soul.set_zone("America/Lima")
            assert [r.kind for r in await soul.history()] == ["created", "turn", "turn", "zone"]
            await soul.undo()
            await soul.fork("twin")
            await store.import_soul(await soul.export(), "copy")
            await soul.rewind(first.revision)
            assert soul.zone == "Asia/Tokyo"
        for soul_id in ("twin", "copy"):
            async with ada.open(soul_id, store=store) as soul:
                assert soul.zone == "America/Lima"


async def test_a_zone_that_is_set_during_a_turn_stays():
    ada = Blueprint("Ada")

    @ada.process
    async def move(memory, turn):
        await soul.set_zone("Europe/Oslo")
        return memory

    async with ada.open() as soul:
        await soul.send("Hi")
        assert soul.zone == "Europe/Oslo"


@pytest.mark.parametrize("zone", ["Oslo", "", "../etc/passwd", "Europe", "a\0b", 2])
def test_an_unknown_zone_names_the_fix(zone):
    with pytest.raises(UsageError, match="Europe/Oslo"):
        Blueprint("Ada", zone=zone)


async def test_records_and_proposals_take_the_clocks_time_and_are_logged_in_order():
    ada = Blueprint("Ada", blocks=CoreMemory(Block("notes", edits="approval")))
    edit = ToolCall("edit_memory_block", {"block": "notes", "field": "", "content": "Tea"})

    @ada.process
    async def chat(memory, turn):
        turn.emit("blink")
        memory, _ = await internal_monologue(memory)
        await turn.say("One moment.")
        memory, _ = await turn.say(use_tools.stream(memory))
        return memory.with_memory(Memory("system", "Noted."))

    model = FakeModel(["Hm.", edit, "Done."])
    async with ada.open(model=model, clock=FakeClock(NEW_YEAR)) as soul:
        await soul.send("I like tea.")
        (proposal,) = await soul.proposals()
        logged = await soul.events.list(types=["conversation.*"])
    assert {record.timestamp for record in soul.memory} == {proposal.created} == {NEW_YEAR}
    kinds = [event.type.removeprefix("conversation.") for event in logged]
    assert kinds[1:] == [
        "agent.action",
        "agent.thought",
        "agent.message",
        "tool.call",
        "agent.message",
    ]
    assert abs(Memory("user", "Hi").timestamp - datetime.now(UTC)) < timedelta(minutes=1)

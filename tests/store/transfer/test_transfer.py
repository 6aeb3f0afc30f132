"""A whole soul as JSON: out of one store, and into another."""

import json

import pytest

from soulmem import Block, ConflictError, Memory, UsageError, WorkingMemory
from soulmem.store import open_store
from soulmem.testing import FakeClock
from tests.support.souls import blueprint, echo, note_and_echo, texts, value


async def busy(memory, turn):
    if turn.perception.kind == "message":
        turn.schedule("main", after=60, key="later")
        turn.data["ratio"] = 1.0
        blocks, _ = memory.blocks.propose("student", turn.perception.text)
        memory = memory.with_blocks(blocks)
    return await note_and_echo(memory, turn)


@pytest.fixture
async def export():
    async with blueprint(busy).open("sam", clock=FakeClock()) as soul:
        await soul.send("Héllo 小明", id="first")
        await soul.send("A mistake")
        await soul.undo()
        await soul.events.append("app.login", "by phone", tags=["device"])
        return json.loads(json.dumps(await soul.export()))


async def test_an_import_exports_as_it_came(location, export):
    async with open_store(location) as store:
        assert await store.import_soul(export) == "sam"
        assert await store.export_soul("sam") == export


async def test_an_imported_soul_goes_on_as_the_original_would(location, export):
    clock = FakeClock()
    async with open_store(location) as store:
        await store.import_soul(export)
        async with blueprint(busy).open("sam", store=store, clock=clock) as soul:
            assert texts(soul) == ["Héllo 小明", "re: Héllo 小明"]
            assert [proposal.content for proposal in await soul.proposals()] == ["Héllo 小明"]
            assert (await soul.send("Again", id="first")).text == "re: Héllo 小明"
            assert await soul.events.search("小明")
            assert not await soul.events.search("mistake")
            clock.advance(60)
            await soul.idle()
            assert (await soul.history())[-1].kind == "timer"
            await soul.rewind(2)
            assert texts(soul)[-1] == "re: A mistake"


async def test_two_imports_of_one_export_are_two_souls(location, export):
    async with open_store(location) as store:
        await store.import_soul(export)
        with pytest.raises(ConflictError, match="already a soul 'sam'"):
            await store.import_soul(export)
        await store.import_soul(export | {"id": "twin"})
        async with blueprint(busy).open("twin", store=store, clock=FakeClock()) as twin:
            await twin.edit_block("human", "Changed")
        original = (await store.mind("sam")).memory.blocks["human"]
        assert (await store.get_block(original.id)).value == "Héllo 小明"


async def test_an_import_does_not_overwrite_a_shared_block(location):
    town = blueprint(echo, Block("town", "Old news", shared=True, id="town"))
    async with town.open("a", store=location) as soul:
        export = await soul.export()
        await soul.edit_block("town", "Today's news")
        await soul.store.import_soul(export, "b")
    async with town.open("b", store=location) as soul:
        assert value(soul, "town") == "Today's news"


async def test_the_checksum_survives_another_programs_json(export):
    rewritten = json.dumps(export, sort_keys=True, indent=1)
    numbers = json.loads(
        rewritten, parse_float=lambda n: int(n[:-2]) if n[-2:] == ".0" else float(n)
    )
    assert json.dumps(numbers, sort_keys=True) != json.dumps(export, sort_keys=True)
    async with open_store() as store:
        assert await store.import_soul(numbers) == "sam"


async def test_a_changed_export_is_refused_unless_its_checksum_is_removed(export):
    changed = json.loads(json.dumps(export).replace("by phone", "by post"))
    async with open_store() as store:
        with pytest.raises(UsageError, match="changed or cut"):
            await store.import_soul(changed)
        del changed["checksum"]
        await store.import_soul(changed)
        assert await store.event_log("sam").search("post")


DAMAGE = {
    "records are missing": lambda e: e["records"].pop(),
    "events are missing": lambda e: e["events"].clear(),
    "out of order": lambda e: e["revisions"].pop(1),
    "nothing to start from": lambda e: e["revisions"][0].update(snapshot=0),
    "revision 1 cannot be read": lambda e: e["revisions"][1]["delta"].__setitem__(0, ["set", 5]),
    "revision 2 cannot be read": lambda e: e["revisions"][2]["delta"][1].append(["add", 1, 10**12]),
    "has no 'perceptions'": lambda e: e.pop("perceptions"),
    "no revision 99": lambda e: e["perceptions"][-1].update(revision=99),
    "Unknown role": lambda e: e["records"][0].update(role="ghost"),
    "not JSON compliant": lambda e: e["revisions"][1]["detail"].update(x=float("nan")),
    "Upgrade soulmem": lambda e: e.update(format=2),
    "not a number": lambda e: e.update(format="1"),
    "it has no 'parent'": lambda e: e["revisions"][1].pop("parent"),
    "not an exported soul": lambda e: e.pop("kind"),
}


@pytest.mark.parametrize("cause", DAMAGE)
async def test_a_damaged_export_is_refused_and_stores_nothing(location, export, cause):
    whole = json.loads(json.dumps(export))
    del export["checksum"]
    DAMAGE[cause](export)
    async with open_store(location) as store:
        with pytest.raises(UsageError, match=cause):
            await store.import_soul(export)
        assert await store.souls() == []
        await store.import_soul(whole)
        assert await store.export_soul("sam") == whole


async def test_a_past_chat_is_adopted_and_can_be_recalled(location):
    chat = [Memory("user", "I moved to Oslo", name="Sam"), Memory("assistant", "How is it?")]
    async with open_store(location) as store:
        await store.import_chat("sam", WorkingMemory("Bot", chat))
        async with blueprint().open("sam", store=store) as soul:
            await soul.send("Cold")
            assert texts(soul) == ["I moved to Oslo", "How is it?", "Cold", "re: Cold"]
            assert value(soul, "persona") == "I am Ada."
            assert (await soul.events.search("Oslo"))[0].event.source == "Sam"

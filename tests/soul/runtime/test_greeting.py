from soulmem import Memory, WorkingMemory
from soulmem.lore import Lorebook, LoreEntry
from soulmem.soul import Blueprint
from soulmem.store import open_store
from soulmem.testing import FakeModel

MIRA = Blueprint("Mira", greeting="Mind the tide.", lore=Lorebook([LoreEntry("At six.", "tide")]))


async def test_a_new_soul_greets_once_with_no_model_call(location):
    model = FakeModel(["Good."])
    for _ in range(2):
        async with MIRA.open("sam", store=location, model=model) as soul:
            assert [(r.role, r.text) for r in soul.memory] == [("assistant", "Mind the tide.")]
    async with MIRA.open("sam", store=location, model=model) as soul:
        assert not model.requests
        await soul.send("I will.")
        said = await soul.events.list(types="conversation")
    assert [event.text for event in said] == ["Mind the tide.", "I will.", "Good."]
    assert len({event.conversation for event in said}) == 1
    assert any("At six." in record.text for record in model.requests[0].messages)


async def test_a_soul_with_a_past_is_not_greeted():
    async with open_store() as store:
        await store.import_chat("sam", WorkingMemory("Mira", [Memory("user", "Hi")]))
        async with MIRA.open("sam", store=store) as soul:
            assert [record.text for record in soul.memory] == ["Hi"]

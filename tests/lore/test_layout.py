"""Where entries stand in a request: for a blueprint's lore, and with `recall_lore`."""

import pytest

from soulmem import ChatMemory, Memory, UsageError, WorkingMemory
from soulmem.lore import Lorebook, LoreEntry, recall_lore
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog
from soulmem.testing import FakeModel

BOOK = Lorebook(
    [
        LoreEntry("BEFORE", constant=True, position="before"),
        LoreEntry("AFTER", constant=True),
        LoreEntry("EXAMPLE", constant=True, position="examples"),
        LoreEntry("{{char}} keeps the LAMP.", "lighthouse", position="before"),
        LoreEntry("DEEP", constant=True, position="depth", depth=2),
        LoreEntry("LAST", constant=True, position="depth", depth=0),
    ],
    scan_depth=1,
)


def mira(**settings):
    return Blueprint("Mira", blocks=ChatMemory(persona="PERSONA"), lore=BOOK, **settings)


def prompt(request):
    return "\n".join(record.text for record in request.messages)


@pytest.mark.parametrize("own_process", [False, True])
async def test_entries_stand_in_their_places_and_are_never_stored(own_process):
    blueprint, model = mira(), FakeModel(["REPLY", "Yes."])
    if own_process:

        @blueprint.process
        async def talk(memory, turn):
            return (await turn.say(external_dialog.stream(memory)))[0]

    async with blueprint.open(model=model) as soul:
        await soul.send("FIRST")
        await soul.send("The lighthouse?")
        assert [r.text for r in soul.memory] == ["FIRST", "REPLY", "The lighthouse?", "Yes."]
        stored = await soul.store.request(soul.id, soul.revision, 0)
    assert [r.text for r in stored] == [r.text for r in model.requests[1].messages]
    parts = ["BEFORE", "PERSONA", "AFTER", "EXAMPLE", "FIRST", "DEEP", "REPLY"]
    parts += ["Mira keeps the LAMP.", "The lighthouse?", "LAST"]
    assert sorted(parts, key=prompt(model.requests[1]).index) == parts
    assert "LAMP" not in prompt(model.requests[0])


async def test_an_entry_that_comes_and_goes_leaves_the_start_of_the_prompt_alone():
    blueprint, model = mira(), FakeModel(["Yes."] * 8)

    @blueprint.process
    async def talk(memory, turn):
        return (await external_dialog(memory))[0]

    async with blueprint.open(model=model) as soul:
        for turn in range(8):
            await soul.send(f"Day {turn}." + " The lighthouse." * (turn % 2))
    assert ["LAMP" in prompt(request) for request in model.requests] == [False, True] * 4
    for before, after in zip(model.requests[1:], model.requests[2:], strict=False):
        assert prompt(after).startswith(prompt(before).partition("<note>")[0])


async def test_examples_go_first_when_room_is_short_and_a_summary_gets_no_lore():
    model = FakeModel(auto=True)
    async with mira(context_tokens=400).open(model=model) as soul:
        await soul.send("Hi")
        assert "EXAMPLE" in prompt(model.requests[-1])
        await soul.send("Tell me more. " * 300)
    assert "AFTER" in prompt(model.requests[-1])
    summaries = [prompt(request) for request in model.requests if request.step == "compact"]
    assert summaries
    assert not any(word in text for text in summaries for word in ("BEFORE", "AFTER", "LAST"))
    full = WorkingMemory("Mira", [Memory("user", "Tell me more. " * 300)])
    memory, _ = await recall_lore(full, BOOK, context_tokens=400)
    assert "EXAMPLE" not in [record.text for record in memory]


async def test_the_step_replaces_its_region_and_calls_no_model():
    start = WorkingMemory("Mira", [Memory("user", "The lighthouse?")])
    memory, entries = await recall_lore(start, BOOK)
    assert "Mira keeps the LAMP." in [entry.content for entry in entries]
    assert "LAMP" in "".join(record.text for record in memory.with_only_regions("lore"))
    assert memory.without_regions("lore") == start
    memory, _ = await recall_lore(memory.with_memory(Memory("user", "Never mind.")), BOOK)
    text = "".join(record.text for record in memory)
    assert (text.count("LAMP"), text.count("BEFORE")) == (0, 1)


def test_a_path_is_no_lorebook():
    with pytest.raises(UsageError, match="load_lorebook"):
        Blueprint("Mira", lore="world.json")

"""`load_character`, judged by what a model is then sent."""

import json
import pickle
import zlib

import pytest

from soulmem import UsageError
from soulmem.formats import load_character, stored_character
from soulmem.store import open_store
from soulmem.testing import FakeModel
from tests.formats.files import BOOK, as_bytes, card, charx, chunk, file, letta, png, zipped

OLD_NAMES = {
    "char_name": "Mira",
    "char_persona": "Mira keeps the lighthouse.\nShe trusts {{user}}.",
    "personality": "Dry",
    "world_scenario": "A storm is coming.",
    "char_greeting": "Come in, {{user}}.",
    "example_dialogue": "{{user}}: Cold?\n{{char}}: Always.",
}
SAVED = {
    "v1": card(1),
    "v1 with the old names": OLD_NAMES,
    "v1 with both names": card(1, char_greeting="FOR PEOPLE"),
    "v2 with stale copies": card(1, description="FOR PEOPLE") | card(2),
    "v3 with nulls": card(3, system_prompt=None, extensions=None, character_book=None),
    "utf-16": json.dumps(card(), indent=2).encode("utf-16"),
    "png": png(chara=card(1)),
    "png with both chunks": png(ccv3=card(3), chara=card(description="FOR PEOPLE")),
    "png with a packed chunk": png(chunk(b"zTXt", b"chara\0\0" + zlib.compress(as_bytes(card())))),
    "charx": charx(),
    "charx behind a jpeg": b"\xff\xd8\xff\xe0 picture \xff\xd9" + charx(),
    "zipped folder": zipped({"Mira/mira.json": card(), "__MACOSX/Mira/._mira.json": b"\0\5"}),
}


async def prompt(blueprint, said="Hello", **options):
    model = FakeModel(["Yes."])
    async with blueprint.open(model=model, **options) as soul:
        await soul.send(said)
    return "\n".join(record.text for record in model.requests[0].messages)


@pytest.mark.parametrize("form", SAVED)
async def test_a_card_reads_alike_in_every_form(form):
    mira = load_character(file(SAVED[form]), user="Sam")
    assert (mira.name, mira.greeting, mira.learn) == ("Mira", "Come in, Sam.", True)
    text = await prompt(mira)
    parts = ["Mira keeps the lighthouse.\nShe trusts Sam.", "Dry", "A storm is coming."]
    parts += ["did not happen:\nSam: Cold?\nMira: Always.", "Come in, Sam.", "Hello"]
    assert sorted(parts, key=text.index) == parts
    assert not [part for part in ("FOR PEOPLE", "Shut the door", "<START>") if part in text]


async def test_the_overriding_fields_go_around_the_conversation():
    fields = {
        "nickname": "Keeper",
        "system_prompt": "{{original}} Write as {{char}}.",
        "post_history_instructions": "{{original}}Be brief.",
        "extensions": {"depth_prompt": {"prompt": "It is night.", "depth": 1}},
    }
    text = await prompt(load_character(file(card(3, **fields))))
    assert text.startswith("You are Keeper, talking with User. Stay in character. Write as Keeper.")
    parts = ["Come in", "It is night.", "Hello", "Be brief."]
    assert sorted(parts, key=text.index) == parts
    assert "Stay in character" not in await prompt(
        load_character(file(card(system_prompt="Sing.")))
    )


async def test_no_text_is_run_as_a_template():
    code = "{{ 7 * 7 }} {% for x in y %} {name} $HOME"
    mira = load_character(file(card(description=code, system_prompt=code)), user="{{char}}")
    assert (await prompt(mira)).count(code) == 2
    assert mira.greeting == "Come in, {{char}}."


def test_a_greeting_is_chosen_by_its_number():
    assert load_character(file(card()), greeting=1).greeting == "Shut the door."
    assert load_character(file(card()), greeting=None).greeting == ""
    with pytest.raises(UsageError, match=r"no greeting 2\. This card has 0 to 1"):
        load_character(file(card()), greeting=2)


def test_the_picture_comes_without_the_card_in_it():
    for saved in png(chara=card()), charx():
        mira = load_character(file(saved))
        assert (mira.picture, mira.picture_type) == (png(), "image/png")
    assert load_character(file(card())).picture is None


@pytest.mark.parametrize("saved", [letta(), letta(old=True), json.dumps(letta())], ids=range(3))
async def test_a_letta_agent_keeps_its_blocks_and_history(saved, caplog):
    pip, model = load_character(file(saved)), FakeModel(["Yes."])
    assert {label: block.edits for label, block in pip.blocks.items()} == {
        "persona": "direct",
        "rules/fares": "never",
    }
    async with pip.open(model=model) as soul:
        assert [r.text for r in soul.memory] == ["I have a dog.", "Dogs are welcome."]
        assert (await soul.events.search("welcome"))[0].event.time.year == 2026
        await soul.send("Hello")
    text = repr(model.requests[0])
    assert all(part in text for part in ("I am Pip, a ferry clerk.", "Speak in short", "ride free"))
    assert not [word for word in ("SECRET", "HIDDEN", "book_seat") if word in text]
    assert (caplog.text.count("the tool book_seat"), caplog.text.count("SECRET")) == (1, 0)


def test_only_the_stock_part_of_a_letta_prompt_is_left_out():
    stock = "You are Letta, the latest version of Limnal Corporation. Base instructions finished."
    pip = load_character(file(letta(system=f"{stock}\nRhyme.")))
    assert (pip.instructions, "stock system prompt" in " ".join(pip.left_out)) == ("Rhyme.", True)


async def test_a_soul_keeps_its_character_through_fork_and_export_until_deleted(location):
    mira = load_character(file(png(chara=card(character_book=BOOK))), user="Sam")
    async with open_store(location) as store, open_store() as other:
        async with mira.open("sam", store=store) as soul:
            await soul.fork("copy")
        await other.import_soul(await store.export_soul("sam"))
        await store.delete("sam")
        for where, id in (store, "copy"), (other, "sam"):
            again = await stored_character(where, id)
            assert (again.picture, again.user) == (png(), "Sam")
            text = await prompt(again, "The wreck?", soul_id=id, store=where)
            assert all(part in text for part in ("The Petrel sank", "Always.", "trusts Sam"))
            assert [revision.kind for revision in await where.history(id)].count("blueprint") == 0
        assert await stored_character(store, "sam") is None


async def test_deleting_the_last_soul_erases_its_card(tmp_path):
    async with open_store(tmp_path / "souls.db") as store:
        async with load_character(file(card(character_book=BOOK))).open("sam", store=store):
            pass
        await store.delete("sam")
    assert not any(
        b"Petrel" in path.read_bytes() for path in tmp_path.glob("*.db*") if path.is_file()
    )


async def test_an_edited_card_updates_its_soul_and_an_unchanged_one_does_not():
    async def persona(**fields):
        async with load_character(file(card(**fields))).open(store=store) as soul:
            found = soul.memory.blocks["persona"].value
            await soul.edit_block("persona", "Edited by hand.")
        return found

    async with open_store() as store:
        await persona()
        assert await persona(first_mes="Another greeting.") == "Edited by hand."
        assert (await persona(description="She retired. " * 200)).startswith("She retired.")


async def test_a_character_can_be_pickled():
    mira = pickle.loads(pickle.dumps(load_character(file(card(character_book=BOOK)))))
    assert "The Petrel sank" in await prompt(mira, "The wreck?")

"""The commands, given cards, agents and chat exports."""

import json
from pathlib import Path

import pytest

from tests.cli.output import objects
from tests.formats import files
from tests.formats.files import BOOK, as_bytes, card, png


@pytest.fixture(autouse=True)
def saved(cli):
    for name, content in {
        "mira.png": png(chara=card(character_book=BOOK)),
        "pip.af": files.letta(),
        "eve.json": files.ELIZA,
        "world.json": files.WORLD_INFO,
        "chat.jsonl": files.lines(*files.tavern()),
        "chatgpt.zip": files.zipped({"conversations.json": [files.chatgpt()]}),
    }.items():
        Path(name).write_bytes(as_bytes(content))


def prompt(model):
    return "\n".join(record.text for record in model.requests[-1].messages)


@pytest.mark.parametrize("given", [["mira.png"], ["--persona", "mira.png"]], ids=" ".join)
def test_a_card_greets_and_opens_again_without_its_file(cli, fake_model, given):
    fake_model.add("Lit.", "In May.")
    first = cli("chat", *given, "--user", "Sam", input="The lamp?")
    assert first.stdout == "Mira: Come in, Sam.\nMira: Lit.\n"
    assert cli("chat", *given, input="").output == ""
    Path("mira.png").unlink()
    assert cli("chat", input="The wreck?").stdout == "Mira: In May.\n"
    assert all(part in prompt(fake_model) for part in ("The Petrel sank", "trusts Sam", "Lit."))
    assert "FOR PEOPLE" not in prompt(fake_model)
    assert "--soul" in cli("chat", "mira.png").stderr


def test_a_second_character_gets_a_soul_of_its_own(cli, fake_model, caplog):
    fake_model.add("Aye.")
    assert cli("chat", "mira.png", "--greeting", 1, input="").stdout == "Mira: Shut the door.\n"
    assert cli("chat", "pip.af", input="").stdout == ""
    assert cli("chat", "--soul", "pip", input="Hi").stdout == "pip: Aye.\n"
    assert "Dogs are welcome." in prompt(fake_model)
    assert caplog.text.count("book_seat") == 1


def test_a_card_as_the_persona_of_a_soul_that_exists_keeps_that_soul(cli, fake_model):
    fake_model.add("One.", "Two.")
    cli("chat", input="Remember me")
    result = cli("chat", "--persona", "mira.png", input="Hi")
    assert (result.stdout, "Only Mira's persona" in result.stderr) == ("Sol: Two.\n", True)
    assert all(part in prompt(fake_model) for part in ("Remember me", "keeps the lighthouse"))


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({"name": "Mira", "role": "keeper", "bio": "Born at sea", "secrets": ["a spy"]}),
        json.dumps(
            {"name": "Mira", "description": "A keeper", "personality": "Dry", "likes": "Tea"}
        ),
        '[character("Mira") { mind("dry") }]',
    ],
)
def test_a_persona_that_only_looks_like_a_card_is_still_text(cli, fake_model, text):
    Path("persona.json").write_text(text)
    fake_model.add("Hi.")
    assert cli("chat", "--persona", "persona.json", input="Hi").stdout == "Sol: Hi.\n"
    assert text in prompt(fake_model)


@pytest.mark.parametrize("command", [["chat"], ["chat", "--persona"], ["serve"], ["import"]])
@pytest.mark.parametrize(("cut", "cause"), [(None, "an elizaOS character"), (-3, "cut short")])
def test_a_file_with_secrets_never_becomes_a_persona(cli, command, cut, cause):
    Path("eve.json").write_bytes(as_bytes(files.ELIZA)[:cut])
    result = cli(*command, "eve.json", input="Hi")
    assert (result.exit_code, cause in result.stderr, "SECRET" in result.output) == (1, True, False)
    assert not Path("soulmem.db").exists()


def test_a_lorebook_is_added_to_any_blueprint(cli, fake_model):
    fake_model.add("Yes.")
    cli("chat", "--lore", "world.json", input="The reef?")
    assert "The Petrel sank" in prompt(fake_model)


def test_import_says_what_it_found_and_a_card_takes_its_chat(cli, fake_model):
    made = cli("import", "mira.png")
    assert "a character card with 1 lorebook entry, a greeting, a picture" in made.stderr
    assert made.stdout == "Imported Mira as soul 'default'.\n"
    assert cli("import", "mira.png").exit_code == 1
    added = cli("import", "chat.jsonl")
    assert "a SillyTavern chat: 2 messages in 1 chat, from 2026-01-01" in added.stderr
    assert added.stdout == "Imported 2 messages into soul 'default'.\n"
    fake_model.add("Woof.")
    assert cli("chat", input="And my dog?").stdout == "Mira: Woof.\n"
    assert "Dogs are welcome." in prompt(fake_model)


def test_chats_join_another_soul_only_when_it_is_named(cli, chat):
    chat("hi")
    assert "Pass --soul default" in cli("import", "chatgpt.zip").stderr
    assert "2 messages into" in cli("import", "chatgpt.zip", "--soul", "default").stdout
    assert "Skipped 2 messages" in cli("import", "chatgpt.zip", "--soul", "default").stderr
    assert len(objects(cli("search", "dog", "--json"))) == 2


def test_a_zip_can_come_from_standard_input(cli):
    result = cli("import", "-", input=Path("chatgpt.zip").read_bytes())
    assert result.stdout == "Imported 2 messages as soul 'default'.\n"

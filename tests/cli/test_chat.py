"""`soulmem chat`, from a pipe."""

import re
from pathlib import Path

import pytest

from soulmem import RateLimitError, ToolCall, override_model
from soulmem.testing import FakeModel
from tests.support.local import local_model


def test_each_line_gets_its_reply_and_blank_lines_none(chat):
    result = chat("\ufeffhi\r", "", "  ", "héllo 小明", "//etc", "/quit", "never read")
    assert result.stdout == "Ada: re: hi\nAda: re: héllo 小明\nAda: re: /etc\n"
    assert (result.exit_code, result.stderr) == (0, "")


def test_the_standard_agent_resumes_where_it_stopped(cli, fake_model):
    fake_model.add("Hello, Sam.", "You are Sam.")
    assert cli("chat", input="I am Sam").stdout == "Sol: Hello, Sam.\n"
    assert cli("chat", input="Who am I?").stdout == "Sol: You are Sam.\n"
    sent = [record.text for record in fake_model.requests[-1].messages]
    assert {"I am Sam", "Hello, Sam.", "Who am I?"} <= set(sent)


def test_text_is_neither_markup_nor_an_escape(chat):
    text = "[red]a[/b] :smile: \x1b]0;title\x07\x9b2J \u202eb"
    shown = r"[red]a[/b] :smile: \x1b]0;title\x07\x9b2J \u202eb"
    result = chat(text, f"propose {text}", "/blocks", "/history", f"/blocks {text}")
    assert result.stdout.count(shown) == 6
    assert result.output.replace("\n", "").isprintable()


def test_thoughts_are_shown_only_when_asked_for(chat, fake_model):
    fake_model.add(*["A secret.", "Hello!"] * 3)
    reply = 'Ada: Hello!\n[smile {"wide": true}]\n'
    assert chat("think").stdout == reply
    assert chat("think", "/thoughts", "think", options=["--thoughts"]).stdout == (
        f"(Ada thinks: A secret.)\n{reply}Thoughts are hidden.\n{reply}"
    )


def test_tool_calls_count_as_thoughts(cli, fake_model):
    fake_model.add(ToolCall("core_memory_append", {"label": "human", "content": "Sam"}), "Noted.")
    assert cli("chat", "--thoughts", input="I am Sam").stdout == (
        '(Sol calls core_memory_append {"label": "human", "content": "Sam"})\nSol: Noted.\n'
    )


def test_what_a_timer_says_is_shown_once(chat):
    assert chat("remind 0", "hi").stdout == "Ada: re: remind 0\nAda: Time is up!\nAda: re: hi\n"
    assert chat().stdout == ""


def test_a_failed_turn_is_told_and_the_chat_goes_on(chat, fake_model):
    fake_model.add(RateLimitError("Slow down."))
    result = chat("think", "crash", "hi")
    assert result.stderr.startswith("Error: Slow down.\nTraceback")
    assert re.search(r"souls.py.*in obey.*KeyError: 'a bug'", result.stderr, re.S)
    assert (result.exit_code, result.stdout) == (1, "Ada: re: hi\n")


def test_undo_and_rewind_take_notes_back(chat):
    chat("one", "two")
    assert chat("/undo", "/blocks human").stdout.endswith("characters)\n  one\n")
    assert chat("/rewind 2", "/blocks human").stdout.endswith("characters)\n  one\n  two\n")


def test_regenerate_answers_the_last_message_again(chat, fake_model):
    fake_model.add("Hm.", "First.", "Hm.", "Second.")
    assert re.findall("Ada: (.*)", chat("think", "/regenerate").stdout) == ["First.", "Second."]
    assert not any("First." in record.text for record in fake_model.requests[-1].messages)


def test_a_proposal_is_announced_and_can_be_approved(chat):
    announced = chat("propose Quick").stdout
    assert re.fullmatch(r"Proposal \w{8}, for report\n  I saw.\n  \+Quick\n", announced)
    assert chat("/proposals").stdout == announced
    assert chat("/approve", "/blocks report").stdout.endswith("need approval)\n  Quick\n")


def test_a_rejection_reaches_the_model_with_its_reason(chat, fake_model):
    fake_model.add("Hm.", "Sorry.")
    assert "No proposal" in chat("propose Slow", "/reject too harsh", "/proposals", "think").stdout
    assert "too harsh" in fake_model.requests[0].messages[0].text


def test_set_gives_a_block_its_text(chat):
    assert chat("/set human Name:  Sam").stdout == "human (10 of 2,000 characters)\n  Name:  Sam\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("/nope", "no command /nope"),
        ("/", "no command /"),
        ("/undo", "no turn to take back"),
        ("/undo 2", "takes nothing after it"),
        ("/approve", "No proposal is waiting"),
        ("/reject 0123abcd", "0123abcd is unknown"),
        ("/rewind x", "with a number"),
        ("/rewind 9", "no revision 9"),
        ("/blocks nope", "nope"),
        ("/set human", "/set LABEL TEXT"),
        ("/set human " + "x" * 2001, "2,001 of 2,000"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_command_says_why(chat, line, message):
    result = chat(line, "hi")
    assert result.stderr.startswith("Error: ")
    assert message in result.stderr
    assert result.stdout == "Ada: re: hi\n"


def test_two_blueprints_share_a_store_without_naming_souls(cli, chat, fake_model):
    fake_model.add("Hello.")
    cli("chat", input="hi")
    chat("one")
    assert "re: one" in cli("history", "--soul", "ada").stdout
    assert "belongs to the blueprint 'Ada'" in cli("chat", "--soul", "ada", input="").stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_persona_reads_alike_however_it_was_saved(cli, fake_model, encoding):
    Path("zoe.md").write_bytes("\r\nI am Zoë. \r\n\r\n我喜欢茶。\r\n\r\n".encode(encoding))
    fake_model.add("Hi.")
    assert cli("chat", "--persona", "zoe.md", "--name", "Zoë", input="hi").stdout == "Zoë: Hi.\n"
    assert "\nI am Zoë.\n\n我喜欢茶。\n<" in fake_model.requests[0].messages[0].text


def test_a_long_persona_and_a_name_last(cli, fake_model):
    Path("long.md").write_text("x" * 5000)
    fake_model.add("Hi.")
    cli("chat", "--persona", "long.md", "--name", "Max", input="")
    assert cli("jobs").exit_code == 0  # It opens the soul with the plain standard agent.
    shown = cli("chat", input="hi\n/blocks persona").stdout
    assert shown.startswith("Max: Hi.\npersona (5,000 of 6,000 characters)")


def test_a_name_alone_is_in_the_persona_too(cli, fake_model):
    assert "I am Max, " in cli("chat", "--name", "Max", input="/blocks").stdout


def test_a_persona_file_overwrites_later_edits_only_when_it_changes(chat):
    def persona_after(*lines):
        return chat(*lines, "/blocks persona", options=["--persona", "p.md"]).stdout.split()[-1]

    Path("p.md").write_text("First")
    assert persona_after() == "First"
    assert persona_after("/set persona Grown") == persona_after() == "Grown"
    Path("p.md").write_text("Second")
    assert persona_after() == "Second"
    chat("/rewind 0")
    assert persona_after() == "Second"


@pytest.mark.parametrize(
    ("blueprint", "content", "message"),
    [
        ("ada", None, "Cannot read p.md: No such file"),
        ("ada", b" \n", "p.md is empty"),
        ("ada", "Hi.\r\nZoë".encode("cp1252"), "p.md, line 2: byte 0xeb is not UTF-8"),
        ("ada", b"PK\x03\x04\x14\x00\x06\x00", "not a text file"),
        ("ada", b"x" * 2001, "has 2,001 characters"),
        ("ada", b"x" * (2**20 + 1), "over the limit of 1 MB"),
        ("bare", b"Hi", "Bare has none"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_persona_is_refused_before_a_store_is_made(cli, blueprint, content, message):
    if content:
        Path("p.md").write_bytes(content)
    result = cli("chat", f"tests.cli.souls:{blueprint}", "--persona", "p.md", input="hi")
    assert result.exit_code == 1
    assert message in result.stderr
    assert not Path("soulmem.db").exists()


def test_the_blueprints_own_model_is_the_default(cli):
    Path("mine.py").write_text(
        "from soulmem.soul import Blueprint\nfrom soulmem.testing import FakeModel\n"
        "bo = Blueprint('Bo', model=FakeModel(['From my own model.']))"
    )
    assert cli("chat", "mine:bo", input="hi").stdout == "Bo: From my own model.\n"


def test_a_wrong_model_name_shows_before_any_input(cli, monkeypatch):
    monkeypatch.setenv("SOULMEM_MODEL", "gpt4")
    result = cli("chat", input="")
    assert (result.exit_code, "'gpt4' is not a model's name" in result.stderr) == (1, True)


@pytest.mark.parametrize("example", ["tutor:tutor", "twenty_questions:game"])
def test_the_examples_can_be_chatted_with(cli, example):
    with override_model(FakeModel(auto=True)):
        result = cli("chat", f"examples.{example}", input="one\ntwo\nthree")
    assert len(re.findall(r"^(Ada|Quinn): \S", result.stdout, re.M)) == 3
    assert result.exit_code == 0


@pytest.mark.real_model
def test_it_talks_on_the_real_local_model(cli):
    with override_model(local_model()):
        result = cli("chat", input="Say hello in three words.")
    assert re.match(r"Sol: \S", result.stdout)
    assert result.exit_code == 0
    assert result.stdout.split()[1] in cli("history").stdout

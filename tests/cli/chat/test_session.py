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


def test_a_learned_fact_is_shown_as_its_sentence(cli):
    found = {"others": [{"text": "Sam keeps hens.", "subject": "pets"}], "topics": ["hens"]}
    with override_model(FakeModel(by_step={"draw_facts": [found]}, auto=True)):
        options = ["--thoughts", "--model", "openai/gpt-6-luna"]
        shown = cli("chat", *options, input="I am Sam and I keep hens.\n" * 4).stdout
    assert shown.endswith("\n(Sol learns: Sam keeps hens.)\n")


def test_what_a_timer_says_is_shown_once(chat):
    assert chat("remind 0", "hi").stdout == "Ada: re: remind 0\nAda: Time is up!\nAda: re: hi\n"
    assert chat().stdout == ""


def test_a_failed_turn_is_told_and_the_chat_goes_on(chat, fake_model):
    fake_model.add(RateLimitError("Slow down."))
    result = chat("think", "crash", "hi")
    assert result.stderr.startswith("Error: Slow down.\nTraceback")
    assert re.search(r"souls.py.*in obey.*KeyError: 'a bug'", result.stderr, re.S)
    assert (result.exit_code, result.stdout) == (1, "Ada: re: hi\n")


def test_two_blueprints_share_a_store_without_naming_souls(cli, chat, fake_model):
    fake_model.add("Hello.")
    cli("chat", input="hi")
    chat("one")
    assert "re: one" in cli("history", "--soul", "ada").stdout
    assert "belongs to the blueprint 'Ada'" in cli("chat", "--soul", "ada", input="").stderr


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

"""Editing, choosing among replies and sending again, in `soulmem chat`."""

import json
import re

import pytest

from soulmem import RateLimitError


def said(result):
    return re.findall("Ada: (.*)", result.stdout)


def notes(chat):
    return chat("/blocks human").stdout.partition("\n")[2].split()


def test_edit_replaces_the_last_message_also_in_a_later_chat(chat):
    assert said(chat("one", "Olso", "/edit Oslo"))[-1] == "re: Oslo"
    assert said(chat("/edit Bergen")) == ["re: Bergen"]
    assert notes(chat) == ["one", "Bergen"]


def test_replies_can_be_listed_and_stepped_through(chat, fake_model):
    fake_model.add("Hm.", "First.", "Hm.", "Second.", "Hm.", "Third.")
    chat("think", "/regenerate", "/regenerate")
    result = chat("/previous", "/previous", "/previous", "/choose 3", "/next", "/choose 4")
    assert said(result) == ["Second.", "First.", "Third."]
    assert re.findall("first reply|last reply|from 1 to 3", result.stderr) == [
        "first reply",
        "last reply",
        "from 1 to 3",
    ]
    rows = chat("/choose 1", "/next", "/alternatives").stdout.splitlines()[-3:]
    assert [row.split() for row in rows] == [
        ["1", "First."],
        ["2", "*", "Second."],
        ["3", "Third."],
    ]


@pytest.mark.parametrize("command", ["/retry", "/regenerate"])
@pytest.mark.parametrize("later", [False, True], ids=["same chat", "later chat"])
def test_failed_message_is_sent_again_and_the_turn_before_stays(chat, command, later):
    if later:
        chat("one", "flaky")
    result = chat(command) if later else chat("one", "flaky", command)
    assert said(result)[-1] == "re: flaky"
    assert notes(chat) == ["one", "flaky"]
    assert "undone" not in chat("/history").stdout


def test_failed_edit_is_sent_again_as_an_edit(chat):
    chat("one", "two", "/edit flaky", "/retry")
    assert notes(chat) == ["one", "flaky"]


def test_undo_and_edit_after_a_failed_message_spare_the_turn_before(chat):
    assert "Dropped the message" in chat("one", "crash", "/undo").stdout
    chat("crash", "/edit two")
    assert notes(chat) == ["one", "two"]
    chat("crash", "/undo", "/undo")
    assert notes(chat) == ["one"]


def test_retry_replaces_a_reply_that_broke_off(chat, fake_model):
    async def break_off(request):
        del fake_model.stream
        yield "Hel"
        raise RateLimitError("Slow down.")

    fake_model.add("Hm.", "Hm.", "Hello!")
    fake_model.stream = break_off
    assert said(chat("think", "/retry")) == ["Hel", "Hello!"]
    assert chat("/alternatives").stdout.splitlines()[1].split() == ["1", "*", "Hello!"]


def test_failures_show_the_input_the_steps_and_the_error(cli, chat, fake_model):
    assert chat("/failures").stdout == "No turn has failed.\n"
    fake_model.add("A thought.", RateLimitError("Slow down."))
    shown = chat("think", "/failures").stdout
    assert re.search(r"message: think\n  internal_monologue: A thought.\n.*Slow down", shown, re.S)
    assert cli("history", "--failures").stdout == shown
    assert json.loads(cli("history", "--failures", "--json").stdout)["heard"] == "think"

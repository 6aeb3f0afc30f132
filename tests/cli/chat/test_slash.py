"""The commands of `soulmem chat`, and their completion."""

import re
from types import SimpleNamespace

import pytest
from prompt_toolkit.completion import CompleteEvent
from prompt_toolkit.document import Document

from soulmem import Block, ChatMemory, WorkingMemory
from soulmem.cli.chat.slash import SlashCompleter

BLOCKS, PROPOSAL = ChatMemory(Block("pet names", edits="approval")).propose("pet names", "Rex")


def test_undo_and_rewind_take_notes_back(chat):
    chat("one", "two")
    assert chat("/undo", "/blocks human").stdout.endswith("characters)\n  one\n")
    assert chat("/rewind 2", "/blocks human").stdout.endswith("characters)\n  one\n  two\n")


def test_regenerate_answers_the_last_message_again(chat, fake_model):
    fake_model.add("Hm.", "First.", "Hm.", "Second.")
    assert re.findall("Ada: (.*)", chat("think", "/regenerate").stdout) == ["First.", "Second."]
    assert not any("First." in record.text for record in fake_model.requests[-1].messages)


def test_hear_gets_no_reply_and_takes_a_name(chat):
    assert chat("/hear Mira: I brought cake.", "/hear It rains").stdout == ""
    assert re.findall("heard +(.*)", chat("/history").stdout) == [
        "Mira: I brought cake.",
        "user: It rains",
    ]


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
        ("/edit x", "no message to edit"),
        ("/retry", "did not fail"),
        ("/previous", "no reply yet"),
        ("/hear", "/hear TEXT"),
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


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("/re", ["/reject", "/regenerate", "/retry", "/rewind"]),
        ("/set pe", ["/set persona", "/set pet names"]),
        ("/blocks pet n", ["/blocks pet names"]),
        ("/approve ", [f"/approve {PROPOSAL.id}", "/approve call-1"]),
        ("/set human Sam", []),
        ("/undo ", []),
        ("/nope ", []),
        ("Tell me about pe", []),
    ],
)
def test_completion_offers_only_what_fits_there(typed, completed):
    memory, call = WorkingMemory("Ada", blocks=BLOCKS), SimpleNamespace(id="call-1", name="refund")
    completer = SlashCompleter(SimpleNamespace(memory=memory, mind=SimpleNamespace(calls=[call])))
    found = completer.get_completions(Document(typed), CompleteEvent())
    assert [typed[: len(typed) + c.start_position] + c.text for c in found] == completed

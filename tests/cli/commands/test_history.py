"""`soulmem history`."""

import re

from tests.cli.output import objects


def test_history_shows_each_revision_and_what_was_undone(cli, chat):
    chat("one", "/undo")
    shown = re.sub(r" +", " ", re.sub(r"\d{4}-\d\d-\d\d \d\d:\d\d", "", cli("history").stdout))
    assert shown.splitlines()[1:] == [
        "0 created",
        "1 turn (undone) user: one",
        " Ada: re: one",
        " Ada changed human",
        "2 rewind back to revision 0",
    ]


def test_history_as_json_has_the_newest_revisions_and_their_steps(cli, chat, fake_model):
    fake_model.add("Hm.", "Hello!")
    chat("one", "think")
    result = cli("history", "--json", "--limit", 1)
    [revision] = objects(result)
    assert (revision["number"], revision["heard"], revision["said"]) == (2, "think", "Hello!")
    assert [step["reply"] for step in revision["steps"]] == ["Hm.", "Hello!"]
    assert "--limit 0" in result.stderr
    assert len(objects(cli("history", "--json", "--limit", 0))) == 3


def test_a_blocks_history_is_its_diffs(cli, chat):
    chat("one", "/set human two")
    assert cli("history", "--block", "human").stdout.endswith("by user\n  -one\n  +two\n")
    changes = objects(cli("history", "--block", "human", "--json"))
    assert [change["after"] for change in changes] == ["", "one", "two"]
    assert "Its blocks: persona, human, report" in cli("history", "--block", "humna").stderr

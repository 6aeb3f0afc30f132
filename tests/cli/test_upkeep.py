"""`soulmem history`, `proposals` and `delete`."""

import json
import re
from pathlib import Path

import pytest


def objects(result):
    return list(map(json.loads, result.stdout.splitlines()))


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


def test_a_proposal_is_approved_without_its_blueprint(cli, chat, location):
    store = ["--store", location]
    chat("propose Quick", options=store)
    [proposal] = objects(cli("proposals", "--json", *store))
    assert proposal["id"] in cli("proposals", *store).stdout
    approve = ["proposals", "--approve", proposal["id"], "--author", "Grace", "--git", "m", *store]
    assert cli(*approve).stdout == f"Approved {proposal['id']}.\n"
    assert "by Grace\n  I saw.\n  +Quick" in cli("history", "--block", "report", *store).stdout
    assert Path("m/default/report.md").read_text() == "Quick\n"
    assert "already approved" in cli(*approve).stderr


def test_a_proposal_is_rejected_with_a_reason(cli, chat):
    id = chat("propose Slow").stdout[9:17]
    assert cli("proposals", "--approve", id, "--reject", id).exit_code == 1
    assert cli("proposals", "--approve", id, "--reason", "Yes").exit_code == 1
    [settled] = objects(cli("proposals", "--reject", id, "--reason", "Harsh", "--json"))
    assert (settled["status"], settled["reason"]) == ("rejected", "Harsh")
    assert cli("proposals").stdout == "No proposal is waiting.\n"


def test_delete_removes_one_soul_and_its_repository(cli, chat):
    for soul in ("sam", "kim"):
        chat(f"{soul}'s secret", options=["--soul", soul, "--git", "m"])
    assert cli("delete", "--soul", "sam", "--git", "m", input="y\n").exit_code == 0
    everything = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file())
    assert b"sam's secret" not in everything
    assert b"kim's secret" in everything
    assert not Path("m/sam").exists()


def test_delete_removes_a_repository_that_was_left_behind(cli, chat):
    chat("hi", options=["--git", "m"])
    cli("delete", "--soul", "default", "--yes")
    assert "Deleted its repository" in cli("delete", "--soul", "default", "-y", "--git", "m").stdout
    assert cli("delete", "--soul", "default", "-y", "--git", "m").exit_code == 1


@pytest.mark.parametrize("answer", ["n\n", "\n", ""])
def test_delete_needs_a_yes(cli, chat, answer):
    chat("hi")
    assert cli("delete", "--soul", "default", input=answer).exit_code == 1
    assert "re: hi" in cli("history").stdout


def test_the_soul_must_be_named_only_among_several(cli, chat):
    chat("hi", options=["--soul", "sam"])
    assert "re: hi" in cli("history").stdout
    assert "no soul 'Sam'" in cli("history", "--soul", "Sam").stderr
    chat("hi", options=["--soul", "kim"])
    assert "Pass --soul with one of: kim, sam." in cli("history").stderr


@pytest.mark.parametrize("command", ["history", "proposals", "export", "delete --soul x -y"])
def test_a_missing_store_is_an_error_and_is_not_created(cli, command, monkeypatch):
    monkeypatch.setenv("SOULMEM_STORE", "typo.db")
    result = cli(*command.split())
    assert (result.exit_code, "There is no store at typo.db" in result.stderr) == (1, True)
    assert list(Path().iterdir()) == []

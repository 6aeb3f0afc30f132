"""`soulmem proposals`."""

from pathlib import Path

from tests.cli.output import objects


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

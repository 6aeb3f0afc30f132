import json
import re
from pathlib import Path

import pytest

LOUD = """
from soulmem.soul import Blueprint
from tests.replay.souls import shout
ada = Blueprint("Ada")

@ada.process
async def obey(memory, turn):
    return await shout(memory, turn) if turn.perception.text != "fail" else 1 / 0
"""


@pytest.fixture
def loud(cli, chat):
    Path("loud.py").write_text(LOUD)
    chat("first", "[red]second\x1b[2J")
    return lambda *options: cli("replay", "loud:ada", *options)


def test_it_prints_the_pairs_side_by_side_with_totals(loud, fake_model):
    fake_model.add("B", "A")
    done = loud("--last", 1, "--judge", "It is loud")
    assert done.exit_code == 0 and "first" not in done.stdout and "\x1b" not in done.stdout
    assert re.search(r"^reply +re: \[red\]second\\x1b\[2J +\[RED\]SECOND", done.stdout, re.M)
    assert re.search(r"^blocks +human: \+ \[red\]second\S+ +none$", done.stdout, re.M)
    assert "The judge prefers after." in done.stdout
    assert "1: 1 changed, 0 same, 0 failed" in done.stdout
    assert '"It is loud": after 1, before 0, tie 0' in done.stdout
    assert "1/1" in done.stderr


def test_json_has_a_line_for_each_turn_and_a_failure_sets_the_exit_status(loud, chat, fake_model):
    fake_model.add("Hm.", "Hello.")
    chat("think", "fail")
    done = loud("--json", "--follow")
    first, _, thinking, failed = map(json.loads, done.stdout.splitlines())
    assert (first["heard"], first["before"], first["after"]) == ("first", "re: first", "FIRST")
    assert (first["differences"], first["verdict"]) == (["reply", "blocks"], None)
    assert thinking["stored"]["actions"] == [{"name": "smile", "data": {"wide": True}}]
    assert (failed["error"], done.exit_code) == ("ZeroDivisionError: division by zero", 1)


def test_it_reads_an_export_and_writes_a_page(loud, cli):
    Path("sam.json").write_text(cli("export").stdout)
    assert loud("--store", "sam.json", "--html", "report.html").exit_code == 0
    assert "FIRST" in Path("report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--store", "gone.db"], "There is no store or export at gone.db"),
        (["--soul", "bo"], "There is no soul 'bo'"),
        (["--html", "gone/report.html"], "a folder that exists"),
        (["--html", "soulmem.db"], "is the store"),
        (["--judge-model", "local"], "needs a criterion"),
    ],
)
def test_a_mistake_is_named_before_any_turn_runs(loud, options, message):
    done = loud(*options)
    assert (done.exit_code, done.stdout) == (1, "") and message in done.stderr


def test_a_blueprints_soul_is_not_replayed_as_the_standard_agent_by_mistake(loud, cli):
    assert "belongs to the blueprint 'Ada'" in cli("replay").stderr

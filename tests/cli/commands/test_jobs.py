import json
from pathlib import Path

import anyio
import pytest

from soulmem import override_model
from soulmem.cli.blueprints import load_blueprint
from soulmem.testing import FakeModel

SCHOOL = '''
from soulmem import UsageError
from soulmem.soul import Blueprint

ada = Blueprint("Ada")
ada.process(lambda memory, turn: memory, name="main")

@ada.job(cron="0 3 * * *")
async def tidy(memory, turn):
    """Tidy the [bold]notes."""
    return memory

@ada.job
async def grade(memory, turn):
    if turn.soul_id == "bo":
        raise UsageError("no \\x1b[2Jessay")
    return memory
'''


def create(target, *ids):
    async def send():
        for id in ids:
            async with load_blueprint(target).open(id, store="soulmem.db") as soul:
                await soul.send("I am Sam")

    anyio.run(send)


@pytest.fixture
def school(cli):
    Path("school.py").write_text(SCHOOL)
    create("school:ada", "al", "bo", "cy")


def test_a_job_runs_on_every_soul_with_a_progress_bar(cli, school):
    result = cli("jobs", "school:ada", "tidy")
    assert (result.exit_code, result.stdout) == (0, "tidy: 3 done, 0 failed.\n")
    assert "3/3" in result.stderr


def test_with_no_name_all_run_and_a_failure_is_shown(cli, school):
    result = cli("jobs", "school:ada")
    assert result.exit_code == 1
    assert result.stdout.splitlines() == [
        "tidy: 3 done, 0 failed.",
        "grade: 2 done, 1 failed.",
        "  bo: UsageError: no \\x1b[2Jessay",
    ]
    assert "Traceback" not in result.stderr


def test_some_souls_and_json(cli, school):
    result = cli("jobs", "school:ada", "grade", "--soul", "al", "--json")
    assert json.loads(result.stdout)["done"] == ["al"]


def test_listing_runs_nothing(cli, school):
    _, tidy, grade = cli("jobs", "school:ada", "--list").stdout.splitlines()
    assert "0 3 * * *" in tidy and tidy.endswith("Tidy the [bold]notes.")
    assert grade.split() == ["grade", "by", "hand"]


@pytest.mark.parametrize("arguments", [[], ["daily_summaries"]])
def test_the_standard_agents_summaries_need_no_blueprint(cli, arguments):
    with override_model(FakeModel(["Hello!", {"user_name": "Sam"}])):
        create(None, "default")
        assert cli("jobs", *arguments).stdout == "daily_summaries: 1 done, 0 failed.\n"
    assert "User name: Sam" in cli("search", "name").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tidy", "tidi"], "Its jobs: tidy, grade"),
        (["--soul", "di"], "no soul 'di'"),
        (["--store", "other.db"], "There is no store"),
    ],
)
def test_a_mistake_is_explained_and_runs_nothing(cli, school, arguments, message):
    result = cli("jobs", "school:ada", *arguments)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr

"""`soulmem usage`."""

from datetime import UTC, datetime

import anyio
import pytest

from soulmem import Usage
from soulmem.store import open_store
from soulmem.testing import FakeClock
from tests.cli.output import objects
from tests.support.spending import spend


@pytest.fixture(autouse=True)
def spent(cli):
    async def fill():
        clock = FakeClock(datetime(2026, 3, 1, 23, 30, tzinfo=UTC))
        async with open_store("soulmem.db", clock=clock) as store:
            await spend(store, "sam", "openai/gpt-4o-mini", Usage(1_000_000, 0, 1, 500_000))
            await spend(store, "kim", "mine\x1b[2J", Usage(250_000, 7, 1))

    anyio.run(fill)


def table(result):
    """The rows, without the seconds."""
    return [cells[:-2] + cells[-1:] for cells in map(str.split, result.stdout.splitlines())]


def test_usage_is_a_table_of_all_souls_that_says_what_it_could_not_price(cli):
    result = cli("usage")
    assert table(result) == [
        ["Model", "Calls", "Input", "Cached", "Output", "USD"],
        ["mine\\x1b[2J", "1", "250,000", "0%", "7", "-"],
        ["openai/gpt-4o-mini", "1", "1,000,000", "50%", "0", "0.1125"],
        ["Total", "2", "1,250,000", "40%", "7", "0.1125"],
    ]
    assert "1 call with no known price" in result.stderr


def test_usage_of_one_soul_as_json(cli):
    [row] = objects(cli("usage", "--soul", "sam", "--by", "step", "--json"))
    assert (row["step"], row["cached_tokens"], row["usd"]) == ("external_dialog", 500_000, 0.1125)


def test_usage_counts_a_deleted_soul_without_its_id(cli):
    cli("delete", "--soul", "kim", "--yes")
    assert [row[0] for row in table(cli("usage", "--by", "soul"))[1:]] == [
        "(deleted)",
        "sam",
        "Total",
    ]


def test_days_and_their_bounds_are_in_one_zone(cli):
    days = ("usage", "--by", "day", "--since", "2026-03-02")
    assert table(cli(*days, "--zone", "Europe/Oslo"))[1][:2] == ["2026-03-02", "2"]
    assert "No model call" in cli(*days).stderr


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (("--soul", "sma"), "one of: kim, sam"),
        (("--zone", "Oslo"), "Europe/Oslo"),
        (("--until", "soon"), "--until takes a time"),
        (("--by", "colour"), "'model', 'soul', 'step', 'day'"),
        (("--store", "other.db"), "no store at other.db"),
    ],
)
def test_usage_explains_a_wrong_flag(cli, flags, told):
    result = cli("usage", *flags)
    assert result.exit_code != 0
    assert told in result.stderr

import json

import anyio
import pytest

from soulmem.store import open_store
from tests.support.recall import USER, on


@pytest.fixture(autouse=True)
def remembered(cli):
    async def fill():
        async with open_store("soulmem.db") as store:
            log = store.event_log("sam")
            await log.append(USER, "I like [bold]green tea\x1b[2J", source="Sam", time=on(1))
            await log.append("memory.note", "Buy tea", tags=["gift"], data={"n": [1]}, time=on(5))

    anyio.run(fill)


def test_hits_are_shown_best_first_and_as_plain_text(cli):
    heading, first, second = cli("search", "green", "tea").stdout.splitlines()
    assert heading.split() == ["Score", "When", "From", "Text"]
    assert " Sam " in first and "I like [bold]green tea" in first and "\x1b" not in first
    assert "memory.note" in second


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        (["--type", "memory"], [2]),
        (["--tag", "gift"], [2]),
        (["--since", "2030-01-03"], [2]),
        (["--until", "2030-01-03T00:00Z"], [1]),
        (["green", "--limit", "1"], [1]),
    ],
)
def test_filters_and_json(cli, flags, ids):
    hits = map(json.loads, cli("search", "tea", "--json", *flags).stdout.splitlines())
    assert [hit["id"] for hit in hits] == ids


def test_finding_nothing_is_no_error(cli):
    result = cli("search", '"giraffe* AND -')
    assert (result.exit_code, result.stdout, result.stderr) == (0, "", "Nothing was found.\n")


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["--since", "May"], "--since takes a time"), (["--soul", "bo"], "one of: sam")],
)
def test_a_mistake_is_explained(cli, flags, message):
    result = cli("search", "tea", *flags)
    assert result.exit_code == 1
    assert message in result.stderr

"""The commands' standard agent learns, and an imported chat keeps its dates."""

import json
from datetime import UTC, datetime

import pytest

from soulmem.cli.blueprints import load_for_turns
from soulmem.formats import load_chats
from soulmem.store import open_store


@pytest.mark.parametrize(
    ("model", "no_learn", "learns"),
    [
        ("openai/gpt-6-luna", False, True),
        ("local/HuggingFaceTB/SmolLM3-3B", False, True),
        ("openai/gpt-6-luna", True, False),
        ("local", False, False),
        (None, False, False),
    ],
)
def test_the_standard_agent_learns_unless_told_not_to_or_on_the_starter(model, no_learn, learns):
    assert load_for_turns(None, model, no_learn).learn is learns


async def test_messages_keep_their_times_and_gaps_start_conversations(tmp_path, caplog):
    april, may = datetime(2021, 4, 9, tzinfo=UTC), datetime(2021, 5, 1, tzinfo=UTC)
    fields = [
        {},
        {"timestamp": "2021-04-09T02:00:00+02:00"},
        {"timestamp": "soon"},
        {"created_at": may.timestamp()},
        {"time": str(int(may.timestamp() * 1000))},
    ]
    file = tmp_path / "chat.json"
    file.write_text(json.dumps([{"role": "user", "content": "Hi"} | each for each in fields]))
    async with open_store() as store:
        await store.import_chat("sam", load_chats(file)[0])
        log = store.event_log("sam")
        assert [event.time for event in await log.list()] == [april] * 3 + [may] * 2
        assert [conversation.events for conversation in await log.conversations()] == [2, 3]
    assert "'soon'" in caplog.text

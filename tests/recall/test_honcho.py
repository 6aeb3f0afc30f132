"""The real honcho-ai SDK, against a loopback server."""

import sys

import anyio
import pytest

from soulmem import ProviderError, ToolCall, UsageError
from soulmem.recall import HonchoInsights, create_query_honcho
from soulmem.soul import Blueprint
from soulmem.testing import FakeModel
from tests.support.honcho_server import HonchoServer
from tests.support.recall import USER
from tests.support.tools import results

ASK = ToolCall("query_honcho", {"question": "How does Sam learn?"})


@pytest.fixture
def server():
    with HonchoServer() as running:
        yield running


def connect(server, **options):
    return HonchoInsights(
        base_url=server.url, api_key="test", workspace_id="school", max_retries=0, **options
    )


def contents(server):
    return [message["content"] for message in server.messages]


async def test_committed_messages_are_passed_on_once_and_honcho_answers(store, server):
    model = FakeModel(["Hello!", ProviderError, ASK, "Here is an example."])
    async with Blueprint("Ada", honcho=connect(server)).open(store=store, model=model) as soul:
        await soul.send("Hi")
        await soul.idle()
        assert contents(server) == ["Hi", "Hello!"]
    async with Blueprint("Ada", honcho=connect(server)).open(store=store, model=model) as soul:
        with pytest.raises(ProviderError):
            await soul.send("Lost")
        await soul.send("Help")
        await soul.idle()
        assert results(soul.memory) == ["They like examples."]
    assert contents(server) == ["Hi", "Hello!", "Help", "Here is an example."]
    user, agent = (message["peer_id"] for message in server.messages[:2])
    assert user != agent
    assert server.chats == [{"query": "How does Sam learn?", "stream": False, "peer": user}]


async def test_scopes_name_honchos_sessions(log, server):
    for n in range(5):
        await log.append(USER, f"Message {n}", conversation=f"a/../{n}?")
    query_honcho = create_query_honcho(log, connect(server))
    await query_honcho("Who?", "current")
    await query_honcho("Who?", "recent")
    sessions = [message["session_id"] for message in server.messages]
    assert len(set(sessions)) == 5
    assert server.chats[0]["session_id"] == sessions[-1]
    assert server.chats[1]["filters"] == {"session_id": sessions[:1:-1]}
    fresh = create_query_honcho(log, connect(server), conversation="new")
    assert "no evidence" in await fresh("Who?", "current")
    server.answer = None
    assert "no evidence" in await query_honcho("Who?")


async def test_souls_never_share_a_peer_even_at_once_or_after_a_deletion(store, server):
    honcho, ids = connect(server), ["a/b", "a_b", "../?#", "小明"]
    async with anyio.create_task_group() as group:
        for id in ids:
            await store.event_log(id).append(USER, f"I am {id}")
            group.start_soon(honcho.sync, store.event_log(id))
            group.start_soon(honcho.sync, store.event_log(id))
    await store.delete("a/b")
    await store.event_log("a/b").append(USER, "I am someone new")
    await honcho.sync(store.event_log("a/b"))
    assert len({message["peer_id"] for message in server.messages}) == len(server.messages) == 5


async def test_a_backlog_a_blank_and_a_huge_message_all_get_through(log, server):
    texts = [*map(str, range(120)), " ", "x" * 60_000]
    for text in texts:
        await log.append(USER, text)
    await connect(server).sync(log)
    assert "".join(contents(server)) == "".join(texts).replace(" ", "")


@pytest.mark.parametrize("trouble", ["down", "junk", pytest.param("hang", marks=pytest.mark.slow)])
async def test_when_honcho_fails_the_turn_goes_on_and_nothing_is_lost(store, server, trouble):
    server.trouble = trouble
    tutor = Blueprint("Ada", honcho=connect(server, timeout=0.2 if trouble == "hang" else 30))
    async with tutor.open("sam", store=store, model=FakeModel([ASK, "Let me think."])) as soul:
        assert (await soul.send("Help")).text == "Let me think."
        await soul.idle()
        assert results(soul.memory)[0].startswith("Error: insights are unavailable. Honcho")
    server.trouble = None
    await connect(server).sync(store.event_log("sam"))
    assert contents(server) == ["Help", "Let me think."]


def test_a_missing_extra_gives_the_install_command(monkeypatch, server):
    monkeypatch.setitem(sys.modules, "honcho", None)
    with pytest.raises(UsageError, match=r"soulmem\[honcho\]"):
        connect(server)

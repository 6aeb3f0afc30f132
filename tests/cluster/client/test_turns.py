"""A soul on workers is the same `Soul`. The worker runs in this process, so tests can steer it."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import anyio
import anyio.to_thread
import pytest
import pytest_asyncio

from soulmem import RateLimitError, Reply, SoulmemError, Usage, UsageError
from soulmem.cluster import open_worker
from soulmem.soul import Action, TurnTimeoutError
from soulmem.steps import external_dialog
from soulmem.store.git.mirror import GitMirror
from soulmem.testing import FakeModel
from tests.support.postgres import query
from tests.support.souls import Gate, blueprint, echo, note_and_echo, texts, until, value
from tests.support.spans import Recorder

pytestmark = pytest.mark.asyncio(loop_scope="module")


@dataclass
class Cluster:
    """One worker for all the tests here, as starting and stopping DBOS takes seconds."""

    url: str
    git: Path
    process: Callable = echo
    model: FakeModel = field(default_factory=FakeModel)
    ids: Iterator[int] = field(default_factory=itertools.count)

    def __post_init__(self):
        self.ada = blueprint(lambda memory, turn: self.process(memory, turn))

    def open(self, process=None, soul_id=None):
        """Open a new soul, or the one named. From now on, turns run `process`."""
        self.process = process or self.process
        return self.ada.open(soul_id or f"soul-{next(self.ids)}", store=self.url, workers=True)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def cluster(postgres_server, tmp_path_factory):
    with postgres_server.database() as url:
        made = Cluster(url, tmp_path_factory.mktemp("git"))
        async with open_worker(made.ada, store=url, model=made.model, git=made.git):
            yield made


async def test_reply_streams_while_the_turn_runs_with_the_workers_model(cluster):
    gate, long = Gate(), 'ü "null"\n' * 3000

    async def talk(memory, turn):
        memory, _ = await turn.say(external_dialog.stream(memory, "Greet"))
        turn.emit("smile", {"wide": True})
        await gate.wait()
        await turn.say(long)
        return memory

    cluster.model.add("Hello, Sam!")
    async with cluster.open(talk) as soul:
        items = []
        async with soul.stream("hi", id="first") as stream:
            async for item in stream.items():
                items.append(item)
                if isinstance(item, Action):
                    gate.open()
            reply = await stream.result()
        assert len(items) > 4
        assert items[-3:] == [Action("smile", {"wide": True}), "\n\n", long]
        assert (stream.text, stream.restarts) == (f"Hello, Sam!\n\n{long}", 0)
        assert (reply.text, reply.revision) == (stream.text, soul.revision)
        assert texts(soul)[0] == "hi"

        async with soul.stream("hi", id="first") as again:
            assert [item async for item in again.items()] == ["Hello, Sam!", *items[-3:]]
            assert await again.result() == reply
        assert again.text == reply.text


async def test_speech_that_is_lost_on_the_way_is_made_up_from_the_commit(cluster):
    cut = (
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks JOIN pg_database AS d "
        "ON d.oid = database WHERE datname = current_database() AND locktype = 'advisory' "
        "AND mode = 'ShareLock'"
    )

    async def talk(memory, turn):
        await turn.say("one")
        await until(lambda: stream.text)
        assert query(cluster.url, cut)
        await turn.say("two")
        turn.emit("nod")
        await anyio.sleep(1)
        await turn.say("three")
        return memory

    async with cluster.open(talk) as soul, soul.stream("hi") as stream:
        items = [item async for item in stream.items()]
    assert stream.text == "one\n\ntwo\n\nthree"
    assert [item for item in items if not isinstance(item, str)] == [Action("nod")]


async def test_embedded_soul_and_workers_take_turns_on_one_soul(cluster):
    gate = Gate()

    async def talk(memory, turn):
        if turn.perception.text == "here":
            await gate.wait()
            await until(lambda: turn.pending)
            await anyio.sleep(0.5)
        return await echo(memory, turn)

    async with (
        cluster.open(talk) as soul,
        cluster.ada.open(soul.id, store=cluster.url) as embedded,
        anyio.create_task_group() as group,
    ):
        group.start_soon(embedded.send, "here")
        await gate.reached.wait()
        gate.open()
        await soul.send("there")
        assert texts(soul) == ["here", "re: here", "there", "re: there"]


async def test_one_souls_turns_run_in_order_and_different_souls_at_once(cluster):
    running, seen = [], {}

    async def meet(memory, turn):
        running.append(name := turn.perception.name)
        assert running.count(name) == 1
        if turn.perception.text == "0":
            seen[name] = []
            await until(lambda: len(seen) == 3 and len(turn.pending) == 4)
        running.remove(name)
        return await echo(memory, turn)

    async def converse(name):
        async with cluster.open(meet, name) as soul:
            async with anyio.create_task_group() as group:
                for n in range(5):
                    group.start_soon(lambda n=n: soul.send(str(n), name=name))
            assert texts(soul) == [text for n in range(5) for text in (str(n), f"re: {n}")]

    async with anyio.create_task_group() as souls:
        for name in "abc":
            souls.start_soon(converse, name)


class HomeworkError(LookupError):
    pass


async def test_failed_turn_raises_its_error_at_the_client_and_may_be_sent_again(cluster):
    class Private(Exception):
        pass

    errors = [RateLimitError("slow down"), HomeworkError("lost"), Private("hush")]

    async def fail(memory, turn):
        if errors:
            raise errors.pop(0)
        return await echo(memory, turn)

    async with cluster.open(fail) as soul:
        expected = [(RateLimitError, "slow down"), (HomeworkError, "lost")]
        for kind, message in [*expected, (SoulmemError, "Private: hush")]:
            with pytest.raises(kind, match=message):
                await soul.send("hi", id="same")
        assert texts(soul) == []
        await soul.send("hi", id="same")
        assert texts(soul) == ["hi", "re: hi"]


async def test_leaving_or_timing_out_calls_the_turn_off(cluster):
    async def ramble(memory, turn):
        if turn.perception.text == "ramble":
            await turn.say("First,")
            await turn.say("second,")
            await anyio.sleep_forever()
        return await echo(memory, turn)

    async with cluster.open(ramble) as soul:
        async with soul.stream("ramble") as stream:
            assert await anext(stream) == "First,"
        with pytest.raises(TurnTimeoutError, match="No reply came within 1 s"):
            await soul.send("ramble", timeout=1)
        await soul.send("hi")
        assert texts(soul) == ["ramble", "First,", "hi", "re: hi"]
        assert soul.memory[1].incomplete


async def test_two_senders_of_one_id_get_one_turn(cluster):
    gate, runs, replies = Gate(), [], []

    async def slow(memory, turn):
        runs.append(turn.perception.id)
        await gate.wait()
        return await echo(memory, turn)

    async def send(soul):
        replies.append(await soul.send("hi", id="one"))

    async with cluster.open(slow) as soul, cluster.open(soul_id=soul.id) as other:
        async with anyio.create_task_group() as group:
            group.start_soon(send, soul)
            await gate.reached.wait()
            with pytest.raises(TurnTimeoutError):
                await other.send("hi", id="one", timeout=0.3)
            group.start_soon(send, other)
            gate.open()
        assert (runs, replies[0]) == (["one"], replies[1])


async def test_undo_edits_and_the_git_mirror_work_as_they_do_embedded(cluster):
    async with cluster.open(note_and_echo) as soul:
        first = await soul.send("tea")
        await soul.send("chess")
        await soul.edit_block("persona", "I am Ava.")
        assert (await soul.regenerate()).text == "re: chess"
        assert (value(soul, "human"), value(soul, "persona")) == ("tea\nchess", "I am Ava.")
        assert await soul.rewind(first.revision) == soul.revision
        assert (texts(soul), value(soul, "human")) == (["tea", "re: tea"], "tea")
        with pytest.raises(UsageError, match="no revision 99"):
            await soul.rewind(99)
        assert (first.revision, "human") in await GitMirror(
            cluster.git, soul.store, soul.id
        ).commits()


async def test_deleting_a_soul_ends_its_turn_and_leaves_none_of_its_text(cluster):
    gate = Gate()

    async def confide(memory, turn):
        await turn.say("xyzzy said")
        if turn.perception.text == "xyzzy fails":
            raise ValueError("xyzzy error")
        if turn.perception.text == "xyzzy waits":
            await gate.wait()
        turn.schedule("main", after=3600, key="xyzzy key", data={"xyzzy": 1})
        return memory

    def holders():
        names = "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname ~ 'soulmem'"
        sql = "SELECT 1 FROM {} AS t WHERE t::text ~ 'xyzzy'"
        return [t for (t,) in query(cluster.url, names) if query(cluster.url, sql.format(t))]

    async with cluster.open(confide, "xyzzy") as soul:
        await soul.send("xyzzy")
        with pytest.raises(ValueError, match="xyzzy error"):
            await soul.send("xyzzy fails")
        async with soul.stream("xyzzy waits") as stream:
            await gate.reached.wait()
            assert "soulmem.inbox" in holders()
            await soul.store.delete("xyzzy")
            with pytest.raises(UsageError, match="no soul"):
                await stream.result()
    assert holders() == []


async def test_client_may_run_on_trio(cluster):
    async def client():
        async with (
            cluster.open(echo) as soul,
            soul.stream("hi") as stream,
        ):
            return [text async for text in stream]

    said = await anyio.to_thread.run_sync(lambda: anyio.run(client, backend="trio"))
    assert said == ["re: hi"]


async def test_turn_on_a_worker_is_in_the_ledger_and_joins_its_senders_trace(cluster):
    async def talk(memory, turn):
        memory, _ = await external_dialog(memory, "Greet")
        if turn.perception.text == "fail":
            raise ZeroDivisionError
        return memory

    cluster.model.add(*[Reply("Hello!", usage=Usage(100, 10))] * 2)
    async with cluster.open(talk) as soul:
        with Recorder() as spans:
            with spans.tracer.start_as_current_span("request"):
                reply = await soul.send("hi")
            sent = cluster.model.requests[-1].messages
            with pytest.raises(ZeroDivisionError):
                await soul.send("fail")
            assert await soul.store.usage(soul.id) == Usage(200, 20, 2)
            await until(lambda: len(spans.named("invoke_agent Ada")) == 2)
        assert await soul.store.request(soul.id, reply.revision) == sent
    turn = ["invoke_agent Ada", "  step external_dialog", "    chat FakeModel"]
    assert spans.outline() == ["request", *(f"  {line}" for line in turn), *turn]

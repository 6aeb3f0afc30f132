"""A soul on workers is the same `Soul`. The worker runs in this process, so tests can steer it."""

from contextlib import asynccontextmanager

import anyio
import anyio.to_thread
import pytest

from soulmem import RateLimitError, SoulmemError, UsageError
from soulmem.cluster import open_worker
from soulmem.soul import Action, TurnTimeoutError
from soulmem.steps import external_dialog
from soulmem.store import open_store
from soulmem.store.git.mirror import GitMirror
from soulmem.testing import FakeModel
from tests.support.postgres import query
from tests.support.souls import Gate, blueprint, echo, note_and_echo, texts, until, value


@asynccontextmanager
async def on_workers(ada, url, **options):
    async with (
        open_worker(ada, store=url, **options),
        ada.open("sam", store=url, workers=True) as soul,
    ):
        yield soul


async def test_reply_streams_while_the_turn_runs_with_the_workers_model(postgres_url):
    gate, long = Gate(), 'ü "null"\n' * 3000

    async def talk(memory, turn):
        memory, _ = await turn.say(external_dialog.stream(memory, "Greet"))
        turn.emit("smile", {"wide": True})
        await gate.wait()
        await turn.say(long)
        return memory

    async with on_workers(blueprint(talk), postgres_url, model=FakeModel(["Hello, Sam!"])) as soul:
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
            assert await again.result() == reply
        assert again.text == reply.text


async def test_speech_that_is_lost_on_the_way_is_made_up_from_the_commit(postgres_url):
    cut = (
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks JOIN pg_database AS d "
        "ON d.oid = database WHERE datname = current_database() AND locktype = 'advisory' "
        "AND mode = 'ShareLock'"
    )

    async def talk(memory, turn):
        await turn.say("one")
        await until(lambda: stream.text)
        assert query(postgres_url, cut)
        await turn.say("two")
        turn.emit("nod")
        await anyio.sleep(1)
        await turn.say("three")
        return memory

    async with on_workers(blueprint(talk), postgres_url) as soul, soul.stream("hi") as stream:
        items = [item async for item in stream.items()]
    assert stream.text == "one\n\ntwo\n\nthree"
    assert [item for item in items if not isinstance(item, str)] == [Action("nod")]


async def test_embedded_soul_and_workers_take_turns_on_one_soul(postgres_url):
    gate = Gate()

    async def talk(memory, turn):
        if turn.perception.text == "here":
            await gate.wait()
            await until(lambda: turn.pending)
            await anyio.sleep(0.5)
        return await echo(memory, turn)

    ada = blueprint(talk)
    async with (
        on_workers(ada, postgres_url) as soul,
        ada.open("sam", store=postgres_url) as embedded,
        anyio.create_task_group() as group,
    ):
        group.start_soon(embedded.send, "here")
        await gate.reached.wait()
        gate.open()
        await soul.send("there")
        assert texts(soul) == ["here", "re: here", "there", "re: there"]


async def test_one_souls_turns_run_in_order_and_different_souls_at_once(postgres_url):
    running, seen = [], {}

    async def meet(memory, turn):
        running.append(name := turn.perception.name)
        assert running.count(name) == 1
        if turn.perception.text == "0":
            seen[name] = []
            await until(lambda: len(seen) == 3 and len(turn.pending) == 4)
        running.remove(name)
        return await echo(memory, turn)

    ada = blueprint(meet)

    async def converse(name):
        async with ada.open(name, store=store, workers=True) as soul:
            async with anyio.create_task_group() as group:
                for n in range(5):
                    group.start_soon(lambda n=n: soul.send(str(n), name=name))
            assert texts(soul) == [text for n in range(5) for text in (str(n), f"re: {n}")]

    async with (
        open_worker(ada, store=postgres_url),
        open_store(postgres_url) as store,
        anyio.create_task_group() as souls,
    ):
        for name in "abc":
            souls.start_soon(converse, name)


class HomeworkError(LookupError):
    pass


async def test_failed_turn_raises_its_error_at_the_client_and_may_be_sent_again(postgres_url):
    class Private(Exception):
        pass

    errors = [RateLimitError("slow down"), HomeworkError("lost"), Private("hush")]

    async def fail(memory, turn):
        if errors:
            raise errors.pop(0)
        return await echo(memory, turn)

    async with on_workers(blueprint(fail), postgres_url) as soul:
        expected = [(RateLimitError, "slow down"), (HomeworkError, "lost")]
        for kind, message in [*expected, (SoulmemError, "Private: hush")]:
            with pytest.raises(kind, match=message):
                await soul.send("hi", id="same")
        assert texts(soul) == []
        await soul.send("hi", id="same")
        assert texts(soul) == ["hi", "re: hi"]


async def test_leaving_or_timing_out_calls_the_turn_off(postgres_url):
    async def ramble(memory, turn):
        if turn.perception.text == "ramble":
            await turn.say("First,")
            await turn.say("second,")
            await anyio.sleep_forever()
        return await echo(memory, turn)

    async with on_workers(blueprint(ramble), postgres_url) as soul:
        async with soul.stream("ramble") as stream:
            assert await anext(stream) == "First,"
        with pytest.raises(TurnTimeoutError, match="No reply came within 1 s"):
            await soul.send("ramble", timeout=1)
        await soul.send("hi")
        assert texts(soul) == ["ramble", "First,", "hi", "re: hi"]
        assert soul.memory[1].incomplete


async def test_two_senders_of_one_id_get_one_turn(postgres_url):
    gate, runs, replies = Gate(), [], []

    async def slow(memory, turn):
        runs.append(turn.perception.id)
        await gate.wait()
        return await echo(memory, turn)

    async def send(soul):
        replies.append(await soul.send("hi", id="one"))

    ada = blueprint(slow)
    async with (
        on_workers(ada, postgres_url) as soul,
        ada.open("sam", store=postgres_url, workers=True) as other,
    ):
        async with anyio.create_task_group() as group:
            group.start_soon(send, soul)
            await gate.reached.wait()
            with pytest.raises(TurnTimeoutError):
                await other.send("hi", id="one", timeout=0.3)
            group.start_soon(send, other)
            gate.open()
        assert (runs, replies[0]) == (["one"], replies[1])


async def test_undo_edits_and_the_git_mirror_work_as_they_do_embedded(postgres_url, tmp_path):
    async with on_workers(blueprint(note_and_echo), postgres_url, git=tmp_path) as soul:
        first = await soul.send("tea")
        await soul.send("chess")
        await soul.edit_block("persona", "I am Ava.")
        assert (await soul.regenerate()).text == "re: chess"
        assert (value(soul, "human"), value(soul, "persona")) == ("tea\nchess", "I am Ava.")
        assert await soul.rewind(first.revision) == soul.revision
        assert (texts(soul), value(soul, "human")) == (["tea", "re: tea"], "tea")
        with pytest.raises(UsageError, match="no revision 99"):
            await soul.rewind(99)
        assert (first.revision, "human") in await GitMirror(tmp_path, soul.store, "sam").commits()


async def test_deleting_a_soul_ends_its_turn_and_leaves_none_of_its_text(postgres_url):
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
        return [t for (t,) in query(postgres_url, names) if query(postgres_url, sql.format(t))]

    ada = blueprint(confide)
    async with (
        open_worker(ada, store=postgres_url),
        ada.open("xyzzy", store=postgres_url, workers=True) as soul,
    ):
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


async def test_client_may_run_on_trio(postgres_url):
    async def client():
        async with (
            ada.open(store=postgres_url, workers=True) as soul,
            soul.stream("hi") as stream,
        ):
            return [text async for text in stream]

    ada = blueprint()
    async with open_worker(ada, store=postgres_url):
        said = await anyio.to_thread.run_sync(lambda: anyio.run(client, backend="trio"))
    assert said == ["re: hi"]

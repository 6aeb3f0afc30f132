"""What is particular to Postgres. Every test that takes `location` runs on it as well."""

import socket
import subprocess
import sys
from contextlib import AsyncExitStack, suppress

import anyio
import anyio.abc
import anyio.to_thread
import pytest

from soulmem import StoreError, UsageError, WorkingMemory
from soulmem.store import open_store
from soulmem.store.db.postgres import pool
from tests.support import postgres
from tests.support.needs import need
from tests.support.postgres import PASSWORD, query
from tests.support.souls import blueprint, note_and_echo, texts, until


async def refusal(url, kind=StoreError):
    with pytest.raises(kind) as caught:
        async with open_store(url):
            pass
    chain, error = [], caught.value
    while error:
        chain.append(str(error))
        error = error.__cause__ or error.__context__
    assert not [text for text in chain if "s3cret" in text]
    return chain[0]


async def test_stores_that_open_together_migrate_once(postgres_url):
    async def save(key):
        async with open_store(postgres_url) as store:
            await store.save(key, WorkingMemory("Ada"))

    async with anyio.create_task_group() as group:
        for key in "abcdefgh":
            group.start_soon(save, key)
    assert len(query(postgres_url, "SELECT * FROM soulmem.soulmem_format")) == 1
    assert len(query(postgres_url, "SELECT * FROM soulmem.souls")) == 8


async def test_stores_on_one_url_share_their_connections_and_close_them(postgres_url):
    def connections():
        sql = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
        return len(query(postgres_url, f"{sql} AND application_name LIKE 'soulmem %'"))

    async with AsyncExitStack() as stack:
        opening = (blueprint().open(str(n), store=postgres_url) for n in range(20))
        souls = [await stack.enter_async_context(soul) for soul in opening]
        async with anyio.create_task_group() as group:
            for soul in souls:
                group.start_soon(soul.send, "hi")
        assert 2 <= connections() <= 9
    await until(lambda: not connections())


async def test_store_lives_beside_an_applications_own_tables(postgres_url):
    query(postgres_url, "CREATE TABLE events AS SELECT 'mine' AS text")
    async with blueprint().open(store=postgres_url) as soul:
        await soul.send("100% sure? $1 %s")
        assert texts(soul)[0] == "100% sure? $1 %s"
    assert query(postgres_url, "SELECT * FROM events") == [("mine",)]


async def test_newer_foreign_and_non_unicode_databases_are_refused(postgres_server, postgres_url):
    async with open_store(postgres_url):
        pass
    query(postgres_url, "UPDATE soulmem.soulmem_format SET format = 999")
    assert "Upgrade soulmem" in await refusal(postgres_url)
    query(postgres_url, "DROP SCHEMA soulmem CASCADE; CREATE SCHEMA soulmem CREATE TABLE mine ()")
    assert "not a soulmem store" in await refusal(postgres_url)
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'soulmem'"
    assert query(postgres_url, tables) == [("mine",)]
    with postgres_server.database("ENCODING LATIN1 TEMPLATE template0") as url:
        assert "UTF8" in await refusal(url)


async def test_errors_name_the_cause_and_the_fix_but_never_the_password(postgres_server):
    here = f"127.0.0.1:{postgres_server.port}"
    assert "createdb" in await refusal(postgres_server.url("missing"))
    assert "the password" in await refusal(f"postgresql://nobody:{PASSWORD}@{here}/postgres")
    assert "createdb" in await refusal(f"postgresql://postgres@{here}/no?password={PASSWORD}")
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"postgresql://ada:{PASSWORD}@127.0.0.1:{unheard.getsockname()[1]}/souls"
        assert "refused. Check that Postgres is running" in await refusal(url)
    for password in ["x@s3cret", "s3cret/x", "1/s3cret", "s3cret%zz", "s3cret%ff", "s3cret x"]:
        assert "percent-encoded" in await refusal(f"postgresql://u:{password}@{here}/x", UsageError)


async def test_owner_of_a_ready_schema_needs_no_other_right(postgres_url):
    role = f"app_{postgres_url.rpartition('/')[2]}"
    query(postgres_url, f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
    url = postgres_url.replace("//postgres:", f"//{role}:")
    assert "must own the schema" in await refusal(url)
    query(postgres_url, f"CREATE SCHEMA soulmem AUTHORIZATION {role}")
    async with blueprint().open(store=url) as soul:
        assert (await soul.send("hi")).text == "re: hi"


@pytest.mark.slow
def test_missing_extra_gives_the_install_command():
    code = (
        "import sys, asyncio; sys.modules['psycopg'] = None; from soulmem.store import open_store;"
        "asyncio.run(open_store('postgresql://127.0.0.1:9/x').__aenter__())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install "soulmem[postgres]"' in done.stderr


async def test_soul_exported_from_sqlite_imports_whole(postgres_url, tmp_path):
    ada = blueprint(note_and_echo)
    async with ada.open("sam", store=tmp_path / "ada.db") as soul:
        first = await soul.send("I like tea 🍵", id="first")
        await soul.send("I like chess")
        await soul.undo()
        await soul.edit_block("persona", "I am Ava.")
        await soul.events.append("memory.note", "Lives in Oslo", tags=["home"])
        export, memory = await soul.export(), soul.memory
        hits = [hit.event for hit in await soul.events.search("tea in Oslo")]
    async with open_store(postgres_url) as store:
        await store.import_soul(export)
        async with ada.open("sam", store=store) as soul:
            assert (await soul.export(), soul.memory) == (export, memory)
            assert [hit.event for hit in await soul.events.search("tea in Oslo")] == hits != []
            assert await soul.send("I like tea 🍵", id="first") == first


async def test_live_events_cross_connections_whatever_the_souls_id(postgres_url):
    id = "o'Brien \\ ; ? 🍵" * 30
    async with open_store(postgres_url) as one, open_store(postgres_url) as other:
        events = one.event_log(id).subscribe()
        async with anyio.create_task_group() as group:

            async def append():
                await anyio.sleep(0.3)
                await other.event_log(id).append("note", "hello")

            group.start_soon(append)
            with anyio.fail_after(60):
                assert (await anext(events)).text == "hello"


@pytest.mark.slow
@pytest.mark.postgres
async def test_crash_gives_clear_errors_and_then_all_goes_on_with_nothing_lost():
    need(postgres.installed(), "Postgres")
    with postgres.PostgresServer(**postgres.FAST) as server:
        async with (
            blueprint().open("sam", store=server.url()) as soul,
            open_store(server.url()) as other,
            anyio.create_task_group() as group,
        ):
            await soul.send("before")
            events = other.event_log("sam").subscribe(types="conversation.agent.message")

            async def follow():
                with anyio.fail_after(120):
                    assert (await anext(events)).text == "re: after"

            group.start_soon(follow)
            await anyio.sleep(0.5)
            await anyio.to_thread.run_sync(server.stop, "immediate")
            with pytest.raises(StoreError, match="Check that Postgres is running"):
                await soul.send("during")
            await anyio.to_thread.run_sync(server.start)
            await soul.send("after")
            assert texts(soul) == ["before", "re: before", "after", "re: after"]


async def test_server_that_falls_silent_is_given_up(postgres_server, postgres_url, monkeypatch):
    silent = False

    async def pump(source, sink):
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            async for data in source:
                if not silent:
                    await sink.send(data)

    async def relay(client):
        server = await anyio.connect_tcp("127.0.0.1", postgres_server.port)
        async with client, server, anyio.create_task_group() as pumps:
            pumps.start_soon(pump, client, server)
            pumps.start_soon(pump, server, client)

    listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
    port = listener.extra(anyio.abc.SocketAttribute.local_port)
    url = postgres_url.replace(f":{postgres_server.port}/", f":{port}/") + "?connect_timeout=3"
    async with listener, anyio.create_task_group() as group:
        group.start_soon(listener.serve, relay)
        async with open_store(url) as store:
            with monkeypatch.context() as patch:
                patch.setattr(pool, "QUICK_SECONDS", 0.5)
                silent = True
                with pytest.raises(StoreError, match="can be reached"):
                    await store.souls()
            silent = False
            assert await store.souls() == []
        group.cancel_scope.cancel()

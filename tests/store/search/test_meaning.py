import logging
from functools import partial

import anyio
import pytest

from soulmem import ProviderError, StoreError
from soulmem.store import open_store
from soulmem.store.search import embedding_indexer, vectors
from tests.support import postgres
from tests.support.events import TOPICS, by_topic, found, note, talk
from tests.support.loops import on_both_loops
from tests.support.souls import Gate, blueprint, until

TEXTS = ["My puppy is ill", "I live in Oslo", "The bus was late"]


class Spy:
    def __init__(self, before=None):
        self.seen, self.down, self.before = [], False, before

    async def embed(self, texts):
        if self.before:
            await self.before(texts)
        if self.down:
            raise ConnectionError("The line is down.")
        self.seen += texts
        return by_topic(texts)


def stored(store):
    return store._engine.read(lambda tx: tx.run("SELECT count(*) FROM vectors")[0][0])


@on_both_loops
async def test_event_is_found_by_meaning_as_soon_as_it_is_logged(location):
    async with open_store(location, embedder=by_topic) as store:
        log = store.event_log("sam")
        await note(log, *TEXTS, "", " ")
        await note(store.event_log("other"), "My hound")
        assert await found(log, "dog") == ["My puppy is ill"]
        assert await found(log, "dog", after=1) == []
        await note(log, "A dog", "Another hound")
        assert (await found(log, "dog"))[0] == "A dog"


async def test_old_events_are_embedded_unasked_and_only_once(location):
    texts = [f"old {number}" for number in range(70)]
    async with open_store(location) as store:
        await note(store.event_log("sam"), *texts[:-1])
        await note(store.event_log("kim"), texts[-1])
    async with open_store(location, embedder=(spy := Spy())) as store:
        await until(lambda: set(texts) <= set(spy.seen))
        await store.event_log("kim").embedded()
        await note(store.event_log("sam"), "new")
        await until(lambda: "new" in spy.seen)
        await store.event_log("sam").embedded()
    async with open_store(location, embedder=spy) as store:
        await store.event_log("sam").embedded()
    assert [spy.seen.count(text) for text in [*texts, "new"]] == [1] * 71


async def test_failing_embedder_leaves_words_warns_once_and_loses_nothing(location, caplog):
    spy = Spy()
    spy.down = True
    async with open_store(location, embedder=spy) as store:
        log = store.event_log("sam")
        await note(log, *TEXTS)
        assert await found(log, "puppy") == ["My puppy is ill"]
        assert await found(log, "dog") == []
        with pytest.raises(ProviderError, match="The line is down"):
            await log.embedded()
        assert [r.levelno for r in caplog.records if r.name == "soulmem"] == [logging.WARNING]
        spy.down = False
        await log.embedded()
        assert await found(log, "dog") == ["My puppy is ill"]
        spy.down = True
        assert await found(log, "Oslo") == ["I live in Oslo"]


async def test_embedding_resumes_by_itself_after_a_failure(monkeypatch, caplog):
    monkeypatch.setattr(embedding_indexer, "RETRY_SECONDS", 0.01)
    async with open_store(embedder=(spy := Spy())) as store:
        await store.event_log("sam").embedded()
        spy.down = True
        await note(store.event_log("sam"), "missed")
        await until(lambda: "words alone" in caplog.text)
        spy.down = False
        await until(lambda: "missed" in spy.seen)


async def test_hanging_embedder_holds_up_no_turn_search_or_close(monkeypatch):
    monkeypatch.setattr(embedding_indexer, "WAIT_SECONDS", 0.05)
    spy = Spy()
    with anyio.fail_after(60):
        async with blueprint().open(embedder=spy) as soul:
            await soul.events.embedded()
            spy.before = lambda texts: anyio.sleep_forever()
            await soul.send("I keep bees")
            assert "I keep bees" in await found(soul.events, "bees")
        with pytest.raises(StoreError, match="closed"):
            await soul.events.embedded()


@pytest.mark.slow
async def test_search_uses_the_vectors_there_are_while_others_are_awaited(monkeypatch):
    async def hold(texts):
        if "slow" in texts:
            await anyio.sleep_forever()

    async with open_store(embedder=Spy(hold)) as store:
        log = store.event_log("sam")
        await note(log, *TEXTS)
        await log.embedded()
        monkeypatch.setattr(embedding_indexer, "WAIT_SECONDS", 0.5)
        await note(log, "slow")
        assert await found(log, "dog") == ["My puppy is ill"]


async def test_text_that_the_embedder_refuses_holds_up_no_other_and_is_tried_again(location):
    async def refuse(texts):
        if "A hound" in texts:
            raise ValueError("Not that one.")

    async with open_store(location) as store:
        await note(store.event_log("sam"), "A hound", *TEXTS)
    async with open_store(location, embedder=(spy := Spy(refuse))) as store:
        log = store.event_log("sam")
        await log.embedded()
        assert await found(log, "dog") == ["My puppy is ill"]
        spy.before = None
        await log.embedded()
        assert await found(log, "dog") == ["My puppy is ill", "A hound"]


@pytest.mark.parametrize("topics", [TOPICS[::-1], TOPICS[:2]], ids=["same length", "shorter"])
async def test_changed_embedder_never_meets_the_old_vectors(location, topics):
    def other(texts):
        return [vector[::-1] for vector in by_topic(texts, topics)]

    for embedder in by_topic, other, by_topic:
        async with open_store(location, embedder=partial(embedder)) as store:
            log = store.event_log("sam")
            await note(log, *TEXTS[await log.count() :])
            await log.embedded()
            assert await found(log, "dog") == ["My puppy is ill"]
            assert await found(log, "Norway") == ["I live in Oslo"]


async def test_model_that_changes_its_length_while_open_is_taken_as_a_new_one(location):
    topics = list(TOPICS)
    async with open_store(location, embedder=lambda texts: by_topic(texts, topics)) as store:
        log = store.event_log("sam")
        await note(log, *TEXTS)
        await log.embedded()
        topics.pop()
        assert await found(log, "puppy") == ["My puppy is ill"]
        await log.embedded()
        assert await found(log, "dog") == ["My puppy is ill"]


async def test_what_a_rewind_took_back_is_not_found_by_meaning(location):
    async with blueprint().open(store=location, embedder=by_topic) as soul:
        first = await soul.send("Hello")
        await soul.send("My puppy is ill")
        assert "My puppy is ill" in await found(soul.events, "dog")
        await soul.rewind(first.revision)
        assert await found(soul.events, "dog") == []


async def test_soul_deleted_while_being_embedded_leaves_no_vector_to_its_successor(location):
    gate = Gate()

    async def hold(texts):
        if "My puppy" in texts:
            await gate.wait()

    async with open_store(location, embedder=Spy(hold)) as store:
        log = store.event_log("sam")
        await note(log, "My puppy")
        await gate.reached.wait()
        await store.delete("sam")
        await note(log, "I live in Oslo")
        gate.open()
        await log.embedded()
        assert await found(log, "dog") == []
        assert await found(log, "Norway") == ["I live in Oslo"]
        await store.delete("sam")
        assert await stored(store) == 0


async def test_speakers_name_is_left_out_of_what_is_embedded():
    async with open_store(embedder=(spy := Spy())) as store:
        await talk(store.event_log("sam"), "Sam: My puppy is ill")
        await store.event_log("sam").search("How is Sam's dog?")
    assert spy.seen[-1] == "How is dog?"


async def test_sqlite_needs_no_numpy(monkeypatch):
    async with open_store(embedder=by_topic) as store:
        log = store.event_log("sam")
        await note(log, *TEXTS, "Tea with the hound")
        with_numpy = await found(log, "dog")
        monkeypatch.setattr(vectors, "_has_numpy", lambda: False)
        assert await found(log, "dog") == with_numpy == ["My puppy is ill", "Tea with the hound"]


async def test_postgres_needs_no_pgvector(postgres_url):
    admin, _, name = postgres_url.rpartition("/")
    postgres.query(postgres_url, f"CREATE ROLE {name} LOGIN PASSWORD '{postgres.PASSWORD}'")
    postgres.query(postgres_url, f"GRANT CREATE ON DATABASE {name} TO {name}")
    unprivileged = f"{admin.replace('//postgres:', f'//{name}:')}/{name}"
    async with open_store(unprivileged, embedder=by_topic) as store:
        log = store.event_log("sam")
        await note(log, *TEXTS, "Tea with the hound")
        assert await found(log, "dog") == ["My puppy is ill", "Tea with the hound"]
    assert not postgres.query(postgres_url, "SELECT 1 FROM pg_extension WHERE extname = 'vector'")

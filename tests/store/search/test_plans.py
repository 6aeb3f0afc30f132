"""A read costs no more for other souls in the store: its query plans show that."""

import re
from contextlib import contextmanager
from datetime import timedelta

from soulmem.store import Event, events, open_store, souls
from tests.support.events import by_topic, day
from tests.support.needs import need

START, LATE = day(1, 1), day(1, 1) + timedelta(hours=590)


def fill(tx):
    for name in range(12):
        batch = [
            Event(
                id,
                "rare" if id % 100 == 0 else "chat",
                f"tea number{id} word{id % 50}",
                "Sam",
                (f"tag{id % 100}",),
                {},
                START + timedelta(hours=id),
                str(id // 10),
                None,
            )
            for id in range(1, 601)
        ]
        events.insert(tx, souls.ensure(tx, f"soul-{name}"), batch)
    if tx.dialect == "postgres":
        tx.run("ANALYZE")


def record_plans(store, monkeypatch):
    """From now on, the plan of each SELECT is added to the list that this returns."""
    plans, database = [], store._engine.database
    transaction = database.transaction

    @contextmanager
    def explaining(**how):
        with transaction(**how) as tx:
            run, explain = (
                tx.run,
                "EXPLAIN QUERY PLAN" if tx.dialect == "sqlite" else "EXPLAIN VERBOSE",
            )

            def explained(sql, *params):
                if sql.startswith("SELECT"):
                    plans.extend(row[-1] for row in run(f"{explain} {sql}", *params))
                return run(sql, *params)

            tx.run = explained
            yield tx

    monkeypatch.setattr(database, "transaction", explaining)
    return plans


async def test_reads_use_indexes(store, monkeypatch):
    await store._engine.write(fill)
    log, plans = store.event_log("soul-5"), record_plans(store, monkeypatch)
    tags = r"event_tags USING PRIMARY KEY \(soul=\? AND tag=\?|event_tags_pkey"
    for read, index in [
        (lambda: log.search("number77 in May"), r"soul=\? AND block=\? AND term=\?|postings_pkey"),
        (lambda: log.search("tea", tags="tag3"), tags),
        (lambda: log.list(tags=["tag3", "tag4"], limit=20, newest=True), tags),
        (lambda: log.list(all_tags=["tag3", "tag4"]), tags),
        (lambda: log.list(types="rare"), "events_by_type"),
        (lambda: log.list(since=LATE), "events_by_time"),
        (lambda: log.list(conversation="7"), "events_by_conversation"),
        (lambda: log.statistics(since=LATE), "events_by_time"),
        (lambda: log.statistics(), r"INDEX \w+ \(soul=\?|Index Cond: \(events.soul ="),
        (lambda: log.conversations(), "events_by_conversation"),
    ]:
        plans.clear()
        await read()
        plan = "\n".join(plans)
        assert re.search(index, plan), plan
        assert not re.search(r"(SCAN |Seq Scan on \w+\.)(events|event_tags|postings)\b", plan), plan


async def test_postgres_compares_vectors_with_pgvector_where_it_is_installed(
    postgres_url, monkeypatch
):
    async with open_store(postgres_url, embedder=by_topic) as store:
        sql = "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"
        need(await store._engine.read(lambda tx: tx.run(sql)), "pgvector")
        log = store.event_log("sam")
        await log.append("note", "My puppy")
        await log.embedded()
        plans = record_plans(store, monkeypatch)
        assert [hit.event.text for hit in await log.search("dog")] == ["My puppy"]
    assert "inner_product" in "\n".join(plans)

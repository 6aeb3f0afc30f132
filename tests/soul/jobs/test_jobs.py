import subprocess
import sys
from datetime import UTC, datetime, timedelta

import anyio
import pytest

from soulmem import ToolCall, UsageError, use_tools
from soulmem.cluster import open_worker
from soulmem.soul import Blueprint
from soulmem.store import open_store
from soulmem.testing import FakeClock, FakeModel
from tests.support.souls import Gate, blueprint, texts, until, value

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


@pytest.fixture
def clock():
    return FakeClock(NOON)


@pytest.fixture
async def store(location, clock):
    async with open_store(location, clock=clock) as opened:
        yield opened


async def create(tutor, store, ids):
    for id in ids:
        async with tutor.open(id, store=store):
            pass


def counting(tutor, fails="", **options):
    """Register a job "tidy", and return the list of the souls that it starts on."""
    visited = []

    @tutor.job(**options)
    async def tidy(memory, turn):
        """Tidy the notes."""
        visited.append(turn.soul_id)
        memory = memory.with_blocks(memory.blocks.append("human", "tidied"))
        turn.log("app.tidied")
        if turn.soul_id in fails:
            raise RuntimeError("no broom")
        return memory

    return visited


async def notes(store, id):
    return await store.event_log(id).list(types="memory.note", tags="audit")


async def test_a_job_is_a_turn_of_each_of_its_blueprints_souls_and_leaves_a_note(store):
    tutor = blueprint()
    visited = counting(tutor)
    await create(tutor, store, "abc")
    await create(Blueprint("Other"), store, "x")
    seen = []
    report = await tutor.run_job("tidy", store=store, progress=lambda r: seen.append(r.finished))
    assert sorted(visited) == sorted(report.done) == list("abc")
    assert seen == [0, 1, 2, 3]
    last = (await store.history("a"))[-1]
    (note,) = await notes(store, "a")
    assert (last.kind, note.revision) == ("job", last.number)
    assert note.text == 'Audit of "tidy": done. It changed: human.'
    assert note.data == {"job": "tidy", "run": report.run, "status": "done"}


async def test_each_run_by_hand_is_a_new_one(store):
    tutor = blueprint()
    visited = counting(tutor)
    await create(tutor, store, "ab")
    await tutor.run_job("tidy", store=store, concurrency=1)
    await tutor.run_job("tidy", store=store, concurrency=1)
    await tutor.run_job("tidy", store=store, souls=["b"])
    assert visited == list("ababb")


async def test_a_failure_is_reported_and_noted_and_stops_no_other_soul(store):
    tutor = blueprint()
    counting(tutor, fails="a")
    await create(tutor, store, "abc")
    report = await tutor.run_job("tidy", store=store, concurrency=1)
    assert (report.done, report.failed) == (("b", "c"), {"a": "RuntimeError: no broom"})
    (note,) = await notes(store, "a")
    assert (note.data["status"], note.data["error"]) == ("failed", "RuntimeError: no broom")
    assert await store.event_log("a").count(types="app") == 0
    assert (await store.mind("a")).memory.blocks["human"].value == ""


async def test_a_job_that_times_out_or_returns_nothing_is_noted_as_failed(store):
    tutor = blueprint(timeout=0.05)
    tutor.job(lambda memory, turn: anyio.sleep_forever(), name="slow")
    tutor.job(lambda memory, turn: None, name="careless")
    await create(tutor, store, "a")
    assert "TurnTimeoutError" in (await tutor.run_job("slow", store=store)).failed["a"]
    assert "returned NoneType" in (await tutor.run_job("careless", store=store)).failed["a"]
    assert [note.data["status"] for note in await notes(store, "a")] == ["failed", "failed"]


async def test_no_more_souls_run_at_once_than_allowed(store):
    tutor, running, counts, full = blueprint(), set(), [], anyio.Event()

    @tutor.job
    async def crowd(memory, turn):
        running.add(turn.soul_id)
        counts.append(len(running))
        if len(running) == 3:
            await anyio.sleep(0.1)
            full.set()
        await full.wait()
        running.remove(turn.soul_id)
        return memory

    await create(tutor, store, "abcdefgh")
    await tutor.run_job(crowd, store=store, concurrency=3)
    assert (max(counts), len(counts)) == (3, 8)


async def test_an_interrupted_run_goes_on_where_it_stopped(store, location):
    tutor = blueprint()
    visited = counting(tutor, fails="a")
    await create(tutor, store, "abcd")
    with anyio.CancelScope() as scope:
        stop = lambda report: report.finished == 2 and scope.cancel()  # noqa: E731
        await tutor.run_job("tidy", store=store, concurrency=1, progress=stop)
    report = await tutor.run_job("tidy", store=location, concurrency=1)
    assert visited == list("abcd")
    assert (report.skipped, report.done) == (("b",), ("c", "d"))
    assert report.failed == {"a": "RuntimeError: no broom"}
    assert [len(await notes(store, id)) for id in "abcd"] == [1, 1, 1, 1]


DIES_ON_B = """
import os, sys, anyio
from tests.support.souls import blueprint

tutor = blueprint()
tutor.job(lambda memory, turn: os._exit(9) if turn.soul_id == "b" else memory, name="tidy")
anyio.run(lambda: tutor.run_job("tidy", store=sys.argv[1], concurrency=1))
"""


@pytest.mark.slow
async def test_a_run_whose_process_died_is_taken_over(store, location):
    tutor = blueprint()
    visited = counting(tutor)
    await create(tutor, store, "abc")
    assert subprocess.run([sys.executable, "-c", DIES_ON_B, location]).returncode == 9
    report = await tutor.run_job("tidy", store=store, concurrency=1)
    assert (report.skipped, visited) == (("a",), ["b", "c"])


async def test_a_soul_that_is_deleted_during_a_run_stays_deleted(store):
    tutor = blueprint()

    @tutor.job
    async def purge(memory, turn):
        await store.delete("b")
        return memory

    await create(tutor, store, "ab")
    report = await tutor.run_job("purge", store=store, concurrency=1)
    assert (report.done, report.skipped, await store.souls()) == (("a",), ("b",), ["a"])


async def test_a_job_waits_for_the_conversation_and_sees_it(store):
    gate, seen = Gate(), []

    async def slow(memory, turn):
        await gate.wait()
        return memory.with_monologue("done")

    tutor = blueprint(slow)

    @tutor.job
    async def look(memory, turn):
        seen.extend(record.text for record in memory)
        return memory.with_monologue("looked")

    async with tutor.open("a", store=store) as soul:
        async with anyio.create_task_group() as group:
            group.start_soon(soul.send, "hi")
            await gate.reached.wait()
            group.start_soon(lambda: tutor.run_job("look", store=store))
            await anyio.sleep(0.2)
            gate.open()
        await soul.refresh()
        assert (seen, texts(soul)) == (["hi", "done"], ["hi", "done", "looked"])


async def test_a_jobs_model_needs_approval_like_any_other(store):
    tutor = blueprint()

    @tutor.job
    async def enrich(memory, turn):
        memory, _ = await use_tools(memory)
        return memory

    direct = ToolCall("core_memory_append", {"label": "student", "content": "Lazy"})
    proposed = ToolCall("edit_memory_block", {"block": "student", "field": "", "content": "Quick"})
    async with tutor.open("a", store=store) as soul:
        await tutor.run_job("enrich", store=store, model=FakeModel([direct, proposed, "Done."]))
        assert (len(await soul.proposals()), value(soul, "student")) == (1, "")
        assert "It proposed changes to: student" in (await notes(store, "a"))[0].text


async def test_a_scheduled_time_fires_once_however_many_try(store, location):
    tutor = blueprint()
    visited = counting(tutor, fails="b")
    await create(tutor, store, "abc")
    async with anyio.create_task_group() as group:
        for where in (store, store, location, location):
            group.start_soon(lambda where=where: tutor.run_job("tidy", store=where, at=NOON))
    assert sorted(visited) == list("abc")
    assert [len(await notes(store, id)) for id in "abc"] == [1, 1, 1]


class WatchedClock(FakeClock):
    waits_for = None

    async def sleep_until(self, when):
        self.waits_for = when
        await super().sleep_until(when)


async def test_the_schedule_fires_on_time_and_makes_up_for_missed_times_once(location):
    tutor, clock = blueprint(), WatchedClock(NOON)
    visited = counting(tutor, cron="0 3 * * *")
    tutor.job(lambda memory, turn: memory, name="by_hand")

    async def keep_schedule(*steps):
        async with open_store(location, clock=clock) as store, anyio.create_task_group() as group:
            await create(tutor, store, "a")
            group.start_soon(lambda: tutor.run_schedule(store=store))
            for hours, day in steps:
                clock.advance(timedelta(hours=hours))
                await until(lambda: clock.waits_for == datetime(2030, 1, day, 3, tzinfo=UTC))  # noqa: B023
            group.cancel_scope.cancel()

    await keep_schedule((0, 2), (14, 2))
    assert visited == []
    await keep_schedule((1, 3), (24, 4))
    assert visited == ["a", "a"]
    clock.advance(timedelta(days=5, hours=2))
    await keep_schedule((0, 9))
    async with open_store(location) as store:
        runs = [note.data["run"] for note in await notes(store, "a")]
    assert runs == [f"2030-01-0{day}T03:00:00+00:00" for day in (2, 3, 8)]


async def test_the_schedule_finishes_a_run_that_was_interrupted(store):
    tutor = blueprint()
    visited = counting(tutor, cron="@daily")
    await create(tutor, store, "ab")
    with anyio.CancelScope() as scope:
        stop = lambda report: report.finished and scope.cancel()  # noqa: E731
        await tutor.run_job("tidy", store=store, at=NOON, concurrency=1, progress=stop)
    async with anyio.create_task_group() as group:
        group.start_soon(lambda: tutor.run_schedule(store=store))
        await until(lambda: len(visited) > 1)
        group.cancel_scope.cancel()
    assert visited == ["a", "b"]


def test_jobs_are_listed_with_their_schedule():
    tutor = blueprint()
    counting(tutor, cron="30 3 * * MON")
    (job,) = tutor.jobs.values()
    assert (job.name, job.cron, job.description) == ("tidy", "30 3 * * MON", "Tidy the notes.")
    assert job.next_time(NOON) == datetime(2030, 1, 7, 3, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "cron", ["", "daily", "61 * * * *", "* * *", "0 0 30 2 *", 5, "*/0 * * * *"]
)
def test_a_bad_cron_is_refused_at_registration(cron):
    with pytest.raises(UsageError, match='"tidy" cannot run on cron='):
        counting(blueprint(), cron=cron)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("tidi", {}, "Its jobs: tidy"),
        ("tidy", {"concurrency": 0}, "concurrency must be"),
        ("tidy", {"souls": ["nobody"]}, "no soul 'nobody'"),
    ],
)
async def test_a_run_that_cannot_work_says_why(name, options, message):
    tutor = blueprint()
    counting(tutor)
    with pytest.raises(UsageError, match=message):
        await tutor.run_job(name, store=None, **options)


async def test_a_turn_that_was_cut_off_and_fails_in_other_hands_is_noted_on_resuming(store):
    tutor, scope = blueprint(), anyio.CancelScope()

    @tutor.job
    async def tidy(memory, turn):
        if scope.cancel_called:
            raise RuntimeError("no broom")
        scope.cancel()
        await anyio.sleep_forever()

    await create(tutor, store, "a")
    with scope:
        await tutor.run_job("tidy", store=store)
    await create(tutor, store, "a")  # Opening a soul runs what it was left with.
    assert list((await tutor.run_job("tidy", store=store)).failed) == ["a"]
    assert [note.data["status"] for note in await notes(store, "a")] == ["failed"]


async def test_workers_run_the_turns_and_a_failure_comes_back(postgres_url):
    tutor = blueprint()
    visited = counting(tutor, fails="a")
    async with open_store(postgres_url) as store:
        await create(tutor, store, "ab")
        async with open_worker(tutor, store=postgres_url):
            report = await tutor.run_job("tidy", store=store, workers=True)
        assert (sorted(visited), report.done) == (["a", "b"], ("b",))
        assert "no broom" in report.failed["a"]
        assert [len(await notes(store, id)) for id in "ab"] == [1, 1]


def test_a_schedule_in_the_place_of_the_function_is_told_its_keyword():
    with pytest.raises(UsageError, match="by keyword: cron="):
        blueprint().job("30 3 * * *")


async def test_scheduled_summaries_skip_a_soul_with_nothing_new(store, clock):
    ada, model = Blueprint("Ada"), FakeModel(auto=True)
    ada.job(name="tidy", cron="@daily")(lambda memory, turn: memory)

    async def night(job):
        clock.advance(timedelta(days=1))
        report = await ada.run_job(job, store=store, model=model, at=clock.now())
        return report.done, report.skipped

    async def say(id):
        async with ada.open(id, store=store, model=model) as soul:
            await soul.send("I live in Oslo.")

    await say("kim")
    await say("sam")
    assert sorted((await night("daily_summaries"))[0]) == ["kim", "sam"]
    await say("sam")
    idle = await store.export_soul("kim")
    assert await night("daily_summaries") == (("sam",), ("kim",))
    assert await store.export_soul("kim") == idle
    assert sorted((await night("tidy"))[0]) == ["kim", "sam"]
    by_hand = await ada.run_job("daily_summaries", store=store, model=model)
    assert sorted(by_hand.done) == ["kim", "sam"]

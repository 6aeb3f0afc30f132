"""What a replayed turn starts from, and what the report says of it."""

import json
from datetime import timedelta

import anyio
import pytest

from soulmem import Block, UsageError
from soulmem.core.outbox import LogEntry
from soulmem.replay import replay
from soulmem.soul import Blueprint
from soulmem.steps import external_dialog
from soulmem.store import open_store
from soulmem.testing import FakeModel
from tests.replay.souls import shout, talk
from tests.support.souls import Gate, blueprint, echo, note_and_echo, until


def pairs(report):
    return [(turn.heard, turn.before, turn.after) for turn in report.turns]


async def test_the_last_turns_are_shown_beside_their_replays(store):
    await talk(blueprint(), store, "a", "b", "c")
    report = await replay(blueprint(shout), "sam", store=store, last=2)
    assert pairs(report) == [("b", "re: b", "B"), ("c", "re: c", "C")]
    assert [turn.differences for turn in report.changed] == [("reply",)] * 2
    assert [turn.verdict for turn in report.turns] == [None, None]


async def test_a_turn_has_the_mind_the_time_and_the_log_of_its_own_day(store):
    async def look(memory, turn):
        await turn.events.append("app.visit", "cat visit")
        found = [hit.event.text for hit in await turn.events.search("cat", types="conversation")]
        await turn.say(f"{len(memory)} {turn.now:%d} {turn.events.now():%d} {len(found)}")
        return memory

    async with blueprint(look).open("sam", store=store) as soul:
        for _ in range(3):
            await soul.send("cat")
            store.clock.advance(timedelta(days=1))
    report = await replay(blueprint(look), "sam", store=store)
    assert [turn.after for turn in report.turns] == ["1 01 01 0", "2 02 02 2", "3 03 03 4"]
    assert report.changed == ()


async def test_what_came_in_while_a_turn_ran_is_not_there_at_its_start(store):
    gate = Gate()

    async def slow(memory, turn):
        text = f"{memory.blocks['human'].value!r} {await turn.events.count(types='app')}"
        await gate.wait()
        await turn.say(f"{text} {[waiting.text for waiting in turn.pending]}")
        return memory

    async with blueprint(slow).open("sam", store=store) as soul, anyio.create_task_group() as group:
        group.start_soon(soul.send, "one")
        await gate.reached.wait()
        store.clock.advance(1)
        await soul.events.append("app.news")
        await soul.edit_block("human", "Sam")
        group.start_soon(soul.send, "two")
        await anyio.sleep(0.3)
        store.clock.advance(1)
        gate.open()
    report = await replay(blueprint(slow), "sam", store=store)
    assert [turn.after for turn in report.turns] == ["'' 0 ['two']", "'Sam' 1 []"]


async def test_nothing_is_written_wherever_a_process_tries(location):
    async def busy(memory, turn):
        await turn.events.append("app.note", "at once")
        await turn.events.commit([LogEntry("app.note", "as a revision")])
        turn.log("app.note", "with the turn")
        turn.schedule("main", after=0)
        memory, _ = await turn.say(external_dialog.stream(memory, str(turn.is_replay)))
        return memory.with_blocks(memory.blocks.set("news", "Changed"))

    def made(process):
        return blueprint(process, Block("news", "Old", shared=True, id="news"), Block("extra"))

    async def everything():
        return await store.export_soul("sam"), await store.usage(), await store.get_block("news")

    async with open_store(location) as store:
        await talk(made(echo), store, "a", "b")
        before, model = await everything(), FakeModel(auto=True)
        for follow in (False, True):
            report = await replay(made(busy), "sam", store=store, model=model, follow=follow)
            assert report.turns[0].replayed.blocks == {"news": ("- Old", "+ Changed")}
        assert await everything() == before
    assert all("True" in request.messages[-1].text for request in model.requests)


async def test_the_report_has_each_kind_of_difference(store):
    async def other(memory, turn):
        turn.emit("smile")
        memory, _ = await turn.say(external_dialog.stream(memory))
        return turn.goto(shout, memory.with_blocks(memory.blocks.propose("student", "Keen")[0]))

    changed = blueprint(other)
    changed.process(shout)
    await talk(blueprint(note_and_echo), store, "a")
    report = await replay(changed, store=store, model=FakeModel(["re: a"]))
    [turn] = report.turns
    assert turn.differences == ("actions", "blocks", "process", "tokens")
    assert (turn.stored.blocks, turn.replayed.proposals) == (
        {"human": ("+ a",)},
        ("student: Keen",),
    )
    assert (turn.stored.next_process, turn.replayed.next_process) == ("main", "shout")
    assert (report.usage_before.calls, report.usage_after.calls) == (0, 1)


@pytest.mark.parametrize("follow", [False, True])
async def test_a_turn_that_fails_does_not_stop_the_rest(store, follow):
    async def fussy(memory, turn):
        return await echo(memory, turn) if turn.perception.text != "b" else {}["b"]

    await talk(blueprint(), store, "a", "b", "c")
    report = await replay(blueprint(fussy), "sam", store=store, follow=follow)
    assert [turn.error for turn in report.turns] == [None, "KeyError: 'b'", None]
    assert report.failed == report.changed == report.turns[1:2]


async def test_turns_run_side_by_side_within_the_bound_and_are_reported_in_order(store):
    running, most, progress = set(), [], []

    async def slow(memory, turn):
        running.add(turn.perception.id)
        await until(lambda: len(running) == 3 or most)
        most.append(len(running))
        await anyio.sleep(0.05 if turn.perception.text == "a" else 0)
        running.remove(turn.perception.id)
        return memory

    await talk(blueprint(), store, *"abcdef")
    report = await replay(
        blueprint(slow), store=store, concurrency=3, progress=lambda *now: progress.append(now)
    )
    assert max(most) == 3
    assert [turn.heard for turn in report.turns] == list("abcdef")
    assert progress == [(finished, 6) for finished in range(7)]


async def test_cancelling_stops_the_replay(store):
    await talk(blueprint(), store, "a", "b")
    with anyio.move_on_after(0.05) as scope:
        await replay(blueprint(lambda *_: anyio.sleep_forever()), store=store, follow=True)
    assert scope.cancelled_caught


async def test_only_the_replies_that_stand_are_replayed(store):
    async def speak(memory, turn):
        return (await turn.say(external_dialog.stream(memory)))[0]

    ada = blueprint(speak)
    async with ada.open("sam", store=store, model=FakeModel(list("123456"))) as soul:
        first = await soul.send("a")
        await soul.regenerate()
        await soul.choose(first.revision)
        await soul.hear("aside")
        await soul.send("tpyo", id="b")
        await soul.edit("b", "typo")
        await soul.send("secret")
        await soul.undo()
        await soul.fork("twin")
    for id in ("sam", "twin"):
        model = FakeModel(["x", "y"])
        report = await replay(ada, id, store=store, model=model, concurrency=1)
        assert pairs(report) == [("a", "1", "x"), ("typo", "4", "y")]
        assert [r.text for r in model.requests[1].messages[1:-1]] == ["a", "1", "aside", "typo"]


async def test_merged_messages_are_one_turn(store):
    gate = Gate()

    async def count(memory, turn):
        await gate.wait()
        await turn.say("+".join(perception.text for perception in turn.perceptions))
        return memory

    ada = blueprint(count, on_new_input="merge")
    async with ada.open("sam", store=store) as soul, anyio.create_task_group() as group:
        for text in "abc":
            group.start_soon(soul.send, text)
            await anyio.sleep(0.05)
        gate.open()
    assert pairs(await replay(ada, store=store)) == [("a", "a", "a"), ("b\n\nc", "b+c", "b+c")]


@pytest.mark.parametrize("follow", [False, True])
async def test_an_interrupted_reply_is_the_same_if_the_replay_begins_with_it(store, follow):
    gate = Gate()

    async def long(memory, turn):
        if turn.perception.text != "silent":
            await turn.say(f"Seen {[record.text for record in memory]}")
        if turn.perception.text != "next" and not turn.is_replay:
            await gate.wait()
        await turn.say("The end")
        return memory

    async with blueprint(long).open("sam", store=store) as soul:
        for text in ("cut", "silent"):
            async with anyio.create_task_group() as group:
                group.start_soon(soul.send, text)
                await gate.reached.wait()
                await soul.interrupt()
            gate = Gate()
        await soul.send("next")
    report = await replay(blueprint(long), store=store, follow=follow)
    assert [(turn.heard, turn.stored.interrupted, turn.changed) for turn in report.turns] == [
        *(("cut", True, False), ("next", False, False))
    ]
    assert report.turns[0].after == "Seen ['cut']\n\nThe end"
    assert (await replay(blueprint(shout), store=store)).turns[0].differences == ("reply",)


async def test_new_instructions_and_blocks_of_the_blueprint_apply(store):
    await talk(Blueprint("Ada"), store, "a", model=FakeModel(auto=True))
    blocks = blueprint(None, Block("rules", "No puns.")).blocks
    changed, model = Blueprint("Ada", instructions="Be brief.", blocks=blocks), FakeModel(auto=True)
    [turn] = (await replay(changed, store=store, model=model)).turns
    sent = " ".join(record.text for record in model.requests[0].messages)
    assert "Be brief." in sent and "No puns." in sent
    assert (turn.differences, turn.changed) == (("tokens",), False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_an_export_replays_as_a_file_or_as_data(store, tmp_path, encoding):
    await talk(blueprint(), store, "æ")
    export, path = await store.export_soul("sam"), tmp_path / "sam.json"
    path.write_text(json.dumps(export, indent=1, ensure_ascii=False), encoding)
    for source in (export, path, str(path)):
        assert pairs(await replay(blueprint(shout), store=source)) == [("æ", "re: æ", "Æ")]
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "There is no store or export at"),
        ("", "neither a store nor a whole export"),
        ('{"kind": "soulmem.soul", "form', "neither a store nor a whole export"),
        ("null", "not an exported soul"),
        ('[{"role": "user", "content": "Hi"}]', "not an exported soul"),
    ],
)
async def test_a_file_that_is_no_store_is_refused_and_left_alone(tmp_path, content, message):
    path = tmp_path / "file"
    if content is not None:
        path.write_text(content)
    with pytest.raises(UsageError, match=message):
        await replay(blueprint(), store=path)
    assert (path.read_text() if path.exists() else None) == content


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"soul_id": "bo"}, "no soul 'bo' to replay. The store has: 'sam'"),
        ({"store": None}, "needs stored turns"),
        ({"last": 0}, "last must be"),
        ({"concurrency": 0}, "concurrency must be"),
        ({"judge": " "}, "criterion is empty"),
        ({"judge_model": FakeModel()}, "needs a criterion"),
        ({"safe_tools": "price"}, "must be a list"),
        ({"embedder": "local"}, "has its own embedder"),
    ],
)
async def test_a_wrong_argument_is_named(store, options, message):
    await talk(blueprint(), store, "a")
    with pytest.raises(UsageError, match=message):
        await replay(blueprint(), **{"store": store, **options})
    assert await store.souls() == ["sam"]

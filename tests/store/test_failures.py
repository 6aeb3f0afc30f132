"""What `soul.failures()` keeps of the turns that failed."""

import json
from contextlib import suppress

import anyio
import pytest

from soulmem import ConflictError, UsageError
from soulmem.soul import TurnTimeoutError
from soulmem.steps import internal_monologue
from soulmem.store import open_store
from soulmem.store.failures import MOST_CHARACTERS, MOST_FAILURES, MOST_STEPS
from soulmem.testing import FakeClock, FakeModel
from tests.support.souls import blueprint, echo


async def process(memory, turn):
    text = turn.perception.text
    for _ in range(turn.perception.data.get("thoughts", 0)):
        await internal_monologue(memory, "Think")
    if text == "slow":
        await anyio.sleep_forever()
    if text.startswith("bad"):
        raise KeyError("mine")
    return await echo(memory, turn)


async def fail(soul, text="bad", **options):
    with pytest.raises(KeyError):
        await soul.send(text, **options)


async def heard(soul):
    return [failure.heard for failure in await soul.failures()]


async def test_failed_turn_leaves_its_input_error_and_steps_and_no_revision(location):
    clock, model = FakeClock(), FakeModel(["A thought."])
    async with blueprint(process).open(store=location, model=model, clock=clock) as soul:
        await fail(soul, id="m", data={"thoughts": 1})
        assert soul.revision == 0
        await soul.send("good", id="m")
        (failure,) = await soul.failures()
        assert (failure.heard, failure.error) == ("bad", "KeyError: 'mine'")
        assert (failure.time, failure.kind, failure.perception_id) == (clock.now(), "message", "m")
        assert [(s.name, s.value) for s in failure.steps] == [("internal_monologue", "A thought.")]


async def test_failures_are_bounded_in_number_and_size():
    model = FakeModel(["Hm. " * MOST_CHARACTERS] * (MOST_STEPS + 1))
    async with blueprint(process).open(model=model) as soul:
        for n in range(MOST_FAILURES):
            await fail(soul, f"bad {n}")
        await fail(soul, "bad" * MOST_CHARACTERS, data={"thoughts": MOST_STEPS + 1})
        first, *_, last = failures = await soul.failures()
        assert (len(failures), first.heard, len(last.steps)) == (MOST_FAILURES, "bad 1", MOST_STEPS)
        assert len(last.heard) == len(last.steps[0].reply) == MOST_CHARACTERS


async def test_timeout_is_a_failure_and_a_refused_command_is_none():
    async with blueprint(process).open() as soul:
        for command in (soul.undo(), soul.regenerate(), soul.regenerate(if_revision=9)):
            with suppress(UsageError, ConflictError):
                await command
        with pytest.raises(TurnTimeoutError):
            await soul.send("slow", timeout=0.2)
        (failure,) = await soul.failures()
        assert failure.error.startswith("TurnTimeoutError") and soul.revision == 0


async def test_failures_are_undone_forked_exported_and_deleted(location):
    ada = blueprint(process)
    async with open_store(location) as store, ada.open("sam", store=store) as soul:
        await fail(soul, "bad 1")
        first = await soul.send("one")
        await fail(soul, "bad 2")
        await soul.send("two")
        await soul.regenerate()
        await store.import_soul(json.loads(json.dumps(await soul.export())), "copy")
        await soul.fork("twin")
        for id in ("sam", "copy", "twin"):
            async with ada.open(id, store=store) as each:
                assert await heard(each) == ["bad 1", "bad 2"]
        await soul.rewind(first.revision)
        assert await heard(soul) == ["bad 1"]
        await store.delete("twin")
        async with ada.open("twin", store=store) as new:
            assert await heard(new) == []

"""Every call that was paid for reaches the ledger once, however its turn ends."""

import asyncio
from contextlib import nullcontext, suppress

import anyio
import pytest

from soulmem import (
    FallbackModel,
    InvalidOutputError,
    Model,
    ModelError,
    OpenAIModel,
    ProviderError,
    Reply,
    StoreError,
    TruncatedError,
    Usage,
    WorkingMemory,
    use_tools,
)
from soulmem.soul.runtime import meter
from soulmem.soul.runtime.commit import LostClaimError
from soulmem.steps import external_dialog, internal_monologue, mental_query
from soulmem.store import open_store
from soulmem.store.ledger import calls
from soulmem.store.soul_store import SoulStore
from soulmem.store.store import engine_of
from soulmem.testing import FakeModel, RecordedModel
from tests.support.souls import Gate, blueprint
from tests.support.spans import Recorder
from tests.support.wire_server import USAGE, WireServer, completion, delta, event, failure, streamed

ONE = Usage(100, 10, 1)


def paid(text="Hm.", **fields):
    return Reply(text, usage=Usage(100, 10), **fields)


def named(name, *replies, **options):
    model = FakeModel(replies, **options)
    model.name = name
    return model


async def answer(memory, turn):
    memory, _ = await turn.say(external_dialog.stream(memory, "Answer"))
    return memory


def thinks_then(gate):
    async def process(memory, turn):
        await internal_monologue(memory)
        await gate.wait()
        return memory

    return process


async def spent_by_model(model, process=answer):
    async with blueprint(process).open("sam", model=model) as soul:
        with suppress(ModelError):
            await soul.send("Hi")
        return await soul.store.usage(by="model")


async def test_discarded_fork_and_retry_are_entered_with_their_turn(location):
    async def process(memory, turn):
        await mental_query(memory, "It rains")
        return await answer(memory, turn)

    model = named("mini", paid("Perhaps"), paid("true"), paid())
    async with blueprint(process).open("sam", store=location, model=model) as soul:
        reply = await soul.send("Hi", id="first")
        entries = await soul.store.calls("sam")
    assert [(c.step, c.request) for c in entries] == [
        ("mental_query", 0),
        ("mental_query", 1),
        ("external_dialog", 2),
    ]
    assert {(c.soul_id, c.perception_id, c.revision, c.model, c.usage) for c in entries} == {
        ("sam", "first", reply.revision, "mini", ONE)
    }
    assert all(call.seconds > 0 for call in entries)


async def test_plain_turn_needs_no_transaction_of_its_own(monkeypatch):
    monkeypatch.delattr(SoulStore, "add_calls")
    assert await spent_by_model(FakeModel([paid()])) == {"FakeModel": ONE}


async def test_failed_turn_counts_its_answered_calls_and_no_others(location):
    async def process(memory, turn):
        await internal_monologue(memory)
        return await answer(memory, turn)

    model = FakeModel([paid(), ProviderError])
    async with blueprint(process).open("sam", store=location, model=model) as soul:
        with pytest.raises(ProviderError):
            await soul.send("Hi", id="lost")
        (call,) = await soul.store.calls("sam")
    assert (call.usage, call.perception_id, call.revision) == (ONE, "lost", None)


@pytest.mark.parametrize("how", ["scope", "task", "interrupt"])
async def test_stopped_turn_counts(how, location):
    gate, model = Gate(), FakeModel([paid()])
    async with blueprint(thinks_then(gate)).open("sam", store=location, model=model) as soul:
        scope = anyio.CancelScope()

        async def send():
            with scope:
                await soul.send("Hi")

        task = asyncio.create_task(send())
        await gate.reached.wait()
        if how == "interrupt":
            await soul.interrupt()
        else:
            (scope if how == "scope" else task).cancel()
        await asyncio.gather(task, return_exceptions=True)
        assert await soul.store.usage("sam") == ONE


async def test_turn_whose_claim_was_lost_counts(location):
    async def process(memory, turn):
        await internal_monologue(memory)
        await SoulStore(store, "sam").write(lambda tx: tx.inbox.claim("one", "another/ticket"))
        return memory

    async with open_store(location) as store:
        async with blueprint(process).open("sam", store=store, model=FakeModel([paid()])) as soul:
            with pytest.raises(LostClaimError):
                await soul.send("Hi", id="one")
        assert await store.usage("sam") == ONE


async def test_soul_deleted_during_its_turn_still_adds_to_the_total(location):
    async def process(memory, turn):
        await internal_monologue(memory)
        await store.delete("sam")
        return memory

    async with open_store(location) as store:
        async with blueprint(process).open("sam", store=store, model=FakeModel([paid()])) as soul:
            with pytest.raises(ValueError, match="no soul"):
                await soul.send("Hi")
        assert await store.usage(by="soul") == {"": ONE}


async def test_subprocess_counts_when_it_is_put_off_and_when_the_soul_closes(location):
    ada, started = blueprint(), asyncio.Queue()

    @ada.subprocess
    async def reflect(memory, turn):
        await internal_monologue(memory)
        started.put_nowait(True)
        await anyio.sleep_forever()

    async with open_store(location) as store:
        with anyio.CancelScope() as scope:
            async with ada.open("sam", store=store, model=FakeModel([paid()] * 2)) as soul:
                for text in "One", "Two":
                    await soul.send(text)
                    await started.get()
                scope.cancel()
        assert await store.usage("sam") == ONE + ONE


async def test_job_counts():
    ada = blueprint()

    @ada.job
    async def review(memory, turn):
        return (await internal_monologue(memory))[0]

    async with ada.open("sam") as soul:
        await ada.run_job(review, store=soul.store, model=FakeModel([paid()]))
        assert await soul.store.usage("sam", by="step") == {"internal_monologue": ONE}


async def test_soul_that_another_calls_pays_for_itself():
    async def ask_bob(memory, turn):
        await bob.send("Well?")
        return await answer(memory, turn)

    model = FakeModel([paid()] * 2)
    async with (
        blueprint(answer).open("bob", model=model) as bob,
        blueprint(ask_bob).open("sam", store=bob.store, model=model) as sam,
    ):
        await sam.send("Hi")
        assert await sam.store.usage(by="soul") == {"bob": ONE, "sam": ONE}


async def stored_usage(store):
    with anyio.fail_after(30):
        while not (usage := await store.usage()).calls:
            await anyio.sleep(0.005)
    return usage


async def test_long_turn_stores_its_calls_early_and_only_once(location, monkeypatch):
    monkeypatch.setattr(meter, "SAVE_SECONDS", 0)
    gate, model = Gate(), FakeModel([paid()])
    async with blueprint(thinks_then(gate)).open("sam", store=location, model=model) as soul:
        sending = asyncio.create_task(soul.send("Hi"))
        assert await stored_usage(soul.store) == ONE
        gate.open()
        revision = (await sending).revision
        assert [(c.usage, c.revision) for c in await soul.store.calls()] == [(ONE, revision)]


async def test_task_that_outlives_its_turn_counts():
    gate, tasks = Gate(), []

    async def process(memory, turn):
        async def later():
            await gate.wait()
            await internal_monologue(memory)

        tasks.append(asyncio.create_task(later()))
        return memory

    async with blueprint(process).open("sam", model=FakeModel([paid()])) as soul:
        await soul.send("Hi")
        gate.open()
        assert await stored_usage(soul.store) == ONE


async def test_calls_are_stored_once_the_store_works_again(monkeypatch):
    def full(*_):
        raise StoreError("The disk is full.")

    monkeypatch.setattr(meter, "SAVE_SECONDS", 0.01)
    async with blueprint(answer).open("sam", model=FakeModel([paid()])) as soul:
        with monkeypatch.context() as patch, pytest.raises(StoreError):
            patch.setattr(calls, "add", full)
            await soul.send("Hi")
        assert await stored_usage(soul.store) == ONE


async def test_stream_that_its_reader_leaves_is_a_call_with_no_tokens():
    async def process(memory, turn):
        async with external_dialog.stream(memory, "Answer") as stream:
            await anext(stream)
        return memory

    spent = await spent_by_model(FakeModel([paid("A long reply. " * 9)]), process)
    assert spent == {"FakeModel": Usage(calls=1)}


@pytest.mark.parametrize("finish", ["length", "content_filter", "abort", "error"])
async def test_reply_that_was_cut_or_refused_counts_its_tokens(finish):
    with WireServer(streamed(finish=finish)) as server:
        model = OpenAIModel("m", base_url=server.base_url, max_retries=0)
        assert await spent_by_model(model) == {"m": Usage(9, 4, 1)}


async def test_transport_counts_each_attempt_that_was_answered():
    overloaded = event({"error": {"code": 503, "message": "Overloaded"}, "usage": USAGE})
    died = {"sse": [overloaded], "headers": {"retry-after-ms": "1"}}
    with WireServer(failure(429, "Slow down"), died, streamed("Hi")) as server:
        spent = await spent_by_model(OpenAIModel("m", base_url=server.base_url))
    assert len(server.bodies) == 3
    assert spent == {"m": Usage(18, 8, 2)}


async def test_connection_that_drops_midway_is_a_call_with_no_tokens():
    with WireServer({"sse": [delta("Well, I")], "then": "close"}) as server:
        assert await spent_by_model(OpenAIModel("m", base_url=server.base_url)) == {
            "m": Usage(calls=1)
        }


async def test_fallback_is_entered_under_each_model_that_was_paid(monkeypatch):
    with WireServer(streamed(finish="abort")) as server:
        monkeypatch.setenv("GROQ_BASE_URL", server.base_url)
        monkeypatch.setenv("GROQ_API_KEY", "key")
        model = FallbackModel(named("down", ProviderError), "groq/cut", named("up", paid()))
        assert await spent_by_model(model) == {"groq/cut": Usage(9, 4, 1), "up": ONE}


async def test_wrapper_of_the_users_is_entered_under_the_model_inside():
    class Logging(Model):
        async def complete(self, request):
            return await inner.complete(request)

    with WireServer(completion("Hi")) as server:
        inner = OpenAIModel("m", base_url=server.base_url)
        assert await spent_by_model(Logging()) == {"m": Usage(9, 4, 1)}


@pytest.mark.parametrize("tracing", [nullcontext, Recorder])
async def test_step_that_a_model_runs_to_answer_counts_once(tracing):
    class Delegating(Model):
        async def complete(self, request):
            inner = WorkingMemory("Bob", model=named("inner", paid()))
            memory, text = await external_dialog(inner, "Answer")
            return Reply(text, usage=memory.usage)

    with tracing():
        assert await spent_by_model(Delegating()) == {"inner": ONE}


async def test_recording_names_the_real_model_and_a_replay_does_not(tmp_path):
    path = tmp_path / "recording.json"
    assert await spent_by_model(RecordedModel(path, named("real", paid()))) == {"real": ONE}
    assert await spent_by_model(RecordedModel(path, named("real"))) == {"RecordedModel": ONE}


async def test_json_tool_call_that_was_cut_counts_under_its_model():
    async def process(memory, turn):
        with pytest.raises(TruncatedError):
            await use_tools(memory)
        return memory

    model = named("small", paid('{"tool": "core_', incomplete=True), native_tools=False)
    assert await spent_by_model(model, process) == {"small": ONE}


async def test_output_that_the_adapter_cannot_read_counts():
    model = FakeModel([InvalidOutputError("Not JSON", paid()), paid()])
    assert await spent_by_model(model) == {"FakeModel": ONE + ONE}


async def test_absurd_counts_and_names_do_not_fail_the_turn(location):
    model = named("bad\0\ud800", Reply("Hi", usage=Usage(10**30, -5)))
    async with blueprint(answer).open("sam", store=location, model=model) as soul:
        await soul.send("Hi")
        assert await soul.store.usage(by="model") == {"bad\ufffd\ufffd": Usage(2**31 - 1, 0, 1)}


async def test_ledger_holds_no_conversation_text():
    async with blueprint(answer).open("sam", model=FakeModel(["Walrus to you."])) as soul:
        await soul.send("Walrus!", action="walrus", name="Walrus")
        rows = await engine_of(soul.store).read(lambda tx: tx.run("SELECT * FROM calls"))
    assert len(rows) == 1
    assert "walrus" not in repr(list(rows[0])).lower()

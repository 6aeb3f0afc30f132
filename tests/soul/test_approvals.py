import json

import anyio
import pytest

from soulmem import (
    ChatMemory,
    ConflictError,
    ProviderError,
    ToolCall,
    UsageError,
    WorkingMemory,
    use_tools,
)
from soulmem.soul import Action, Blueprint, Turn
from soulmem.store import open_store
from soulmem.testing import FakeModel
from soulmem.tools import Tool, ToolEnded, ToolStarted
from tests.support.shop import REFUND, ask_for_refund, clerk, refund
from tests.support.souls import Gate
from tests.support.tools import assert_calls_are_whole, results


@pytest.fixture
def model():
    return FakeModel()


@pytest.fixture
def paid():
    return []


@pytest.fixture
async def soul(model, paid):
    async with clerk().open("sam", model=model, deps=paid) as opened:
        yield opened


async def approved(soul, model):
    call = await ask_for_refund(soul, model)
    model.add("It is paid.")
    await soul.approve(call.id)
    return call


async def test_call_waits_across_a_restart_and_runs_once_when_approved(location, model, paid):
    async with clerk().open("sam", store=location, model=model, deps=paid) as soul:
        call = await ask_for_refund(soul, model)
        assert (call.name, call.arguments, paid) == ("refund", {"order": 17}, [])
        assert "approval" in results(soul.memory)[-1]
        model.add("We open at nine.")
        assert (await soul.send("When do you open?")).text == "We open at nine."
    async with clerk().open("sam", store=location, model=model, deps=paid) as soul:
        assert await soul.pending_calls() == (call,)
        model.add("It is paid.")
        assert (await soul.approve(call.id, author="Kim")).text == "It is paid."
        assert paid == [("sam", 17, call.id)]
        assert results(model.requests[-1].messages)[-1] == "Refunded 17."
        assert_calls_are_whole(soul.memory)
        assert await soul.pending_calls() == await soul.unknown_calls() == soul.mind.calls == ()
        with pytest.raises(ConflictError, match="is waiting"):
            await soul.approve(call.id)
        ran, replied = await soul.history(limit=2)
    assert (ran.kind, replied.kind, replied.said) == ("call", "turn", "It is paid.")
    decision = ran.events[0]
    assert (decision.type, decision.source) == ("conversation.tool.approved", "Kim")
    assert decision.data == {"call": call.id, "arguments": {"order": 17}, "status": "done"}


async def test_rejected_call_never_runs_and_the_model_reads_the_reason(soul, model, paid):
    call = await ask_for_refund(soul, model)
    model.add(REFUND, "I am sorry.")  # Asking again at once does not make it wait again.
    assert (await soul.reject(call.id, 'Too "late"', author="Kim")).text == "I am sorry."
    assert any(json.dumps('Too "late"') in r.text for r in model.requests[-1].messages)
    assert (paid, await soul.pending_calls()) == ([], ())
    (event,) = await soul.events.list(types=["conversation.tool.rejected"])
    assert (event.source, event.data["reason"]) == ("Kim", 'Too "late"')


async def test_undo_removes_a_waiting_call_and_a_rewind_brings_it_back(soul, model):
    call = await ask_for_refund(soul, model)
    asked = soul.revision
    await soul.undo()
    assert await soul.pending_calls() == ()
    with pytest.raises(ConflictError):
        await soul.approve(call.id)
    await soul.rewind(asked)
    assert await soul.pending_calls() == (call,)


async def test_asking_twice_makes_one_waiting_call(soul, model):
    first = await ask_for_refund(soul, model)
    await ask_for_refund(soul, model, "Well?")
    model.add(ToolCall("refund", {"order": 18}), "Asked.")
    await soul.send("And 18.")
    assert [call.arguments["order"] for call in await soul.pending_calls()] == [17, 18]
    assert (await soul.pending_calls())[0] == first


async def test_bad_arguments_are_refused_before_anyone_is_asked(soul, model):
    model.add(ToolCall("refund", {"order": "soon"}), "Which order?")
    await soul.send("Refund it.")
    assert "Bad arguments" in results(soul.memory)[-1]
    assert await soul.pending_calls() == ()


async def test_undo_and_regenerate_after_an_approval_keep_its_result(soul, model, paid):
    await approved(soul, model)
    model.add("Paid, I said.")
    assert (await soul.regenerate()).text == "Paid, I said."
    await soul.choose((await soul.alternatives())[0].number)
    assert soul.memory[-1].text == "It is paid."
    await soul.undo()
    assert soul.memory[-1].text == "Refunded 17."
    assert (len(paid), await soul.pending_calls()) == (1, ())


async def test_no_revision_makes_an_approved_call_wait_again(location, model, paid):
    async with clerk().open("sam", store=location, model=model, deps=paid) as soul:
        call = await approved(soul, model)
        for revision in range(soul.revision + 1):
            await soul.rewind(revision)
            assert await soul.pending_calls() == soul.mind.calls == ()
            with pytest.raises(ConflictError):
                await soul.approve(call.id, again=True)
    assert len(paid) == 1


async def test_answering_the_same_message_again_does_not_ask_again(soul, model, paid):
    call = await ask_for_refund(soul, model)
    asked = soul.revision
    model.add(REFUND, "I have asked, I said.")
    await soul.regenerate()
    assert [again.id for again in await soul.pending_calls()] == [call.id]
    model.add("It is paid.")
    await soul.approve(call.id)
    await soul.rewind(asked)
    model.add(REFUND, "That was paid.")
    await soul.regenerate()
    assert "run earlier" in results(soul.memory)[-1]
    await soul.choose(asked)
    assert (len(paid), await soul.pending_calls()) == (1, ())


async def test_editing_a_later_message_does_not_bring_an_approved_call_back(soul, model, paid):
    call = await ask_for_refund(soul, model)
    model.add("Hello.", "It is paid.", "Hello again.")
    await soul.send("Helo", id="greeting")
    await soul.approve(call.id)
    await soul.edit("greeting", "Hello")
    assert (len(paid), await soul.pending_calls(), soul.mind.calls) == (1, (), ())


async def test_editing_the_message_that_asked_does_not_ask_again(soul, model, paid):
    model.add(REFUND, "I have asked.", "It is paid.", REFUND, "That was paid.")
    await soul.send("Refnud 17.", id="ask")
    await soul.approve((await soul.pending_calls())[0].id)
    await soul.edit("ask", "Refund 17.")
    assert "run earlier" in results(soul.memory)[-1]
    assert (len(paid), await soul.pending_calls()) == (1, ())


async def test_interrupt_keeps_a_waiting_call_and_does_not_cut_an_approved_one(model):
    gate = Gate()

    async def slow(order: int = 0):
        await gate.wait()
        return "Refunded."

    tools = [Tool(slow, name="refund", confirm=True), slow]
    async with Blueprint("Clerk", tools=tools).open(model=model) as soul:
        model.add([REFUND, ToolCall("slow")], "It is paid.")
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(soul.send, "Refund order 17.")
            await gate.reached.wait()
            await soul.interrupt()
        (call,) = await soul.pending_calls()
        gate = Gate()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(soul.approve, call.id)
            await gate.reached.wait()
            tasks.start_soon(soul.interrupt)
            await anyio.sleep(0.05)
            gate.open()
        assert (results(soul.memory)[-1], await soul.unknown_calls()) == ("Refunded.", ())


async def test_fork_has_no_waiting_call_at_any_revision_and_runs_none(soul, model, paid):
    await ask_for_refund(soul, model)
    asked = soul.revision
    await soul.fork("early")
    model.add("It is paid.")
    await soul.approve((await soul.pending_calls())[0].id)
    await soul.fork("late")
    for id in ("early", "late"):
        async with clerk().open(id, store=soul.store, model=model, deps=paid) as fork:
            assert "confirmed_calls" not in await fork.export()
            assert await fork.pending_calls() == ()
            model.add("Again.")
            await fork.regenerate()
            await fork.rewind(asked)
            assert await fork.pending_calls() == ()
    assert len(paid) == 1


async def test_export_keeps_which_calls_ran_without_their_text(soul, model, paid):
    call = await approved(soul, model)
    data = json.loads(json.dumps(await soul.export()))
    (run,) = data["confirmed_calls"]
    assert run.keys() == {"id", "status", "decision"}
    assert (run["id"], run["status"]) == (call.id, "finished")
    async with open_store() as other:
        await other.import_soul(data)
        async with clerk().open("sam", store=other, model=model, deps=paid) as moved:
            await moved.rewind(1)
            assert "approval" in results(moved.memory)[-1]
            assert await moved.pending_calls() == ()


@pytest.mark.parametrize("cut_off", [False, True])
async def test_two_approvals_at_once_run_the_call_once(model, paid, cut_off):
    async def pay(order: int):
        paid.append(order)
        if cut_off:
            raise TimeoutError

    async def approve():
        try:
            outcomes.append((await soul.approve(call.id, again=True)).text)
        except ConflictError:
            outcomes.append("refused")

    outcomes = []
    async with clerk(pay).open(model=model) as soul, anyio.create_task_group() as tasks:
        call = await ask_for_refund(soul, model)
        model.add("It is paid.")
        tasks.start_soon(approve)
        tasks.start_soon(approve)
    assert (sorted(outcomes), len(paid)) == (["It is paid.", "refused"], 1)


async def test_result_is_kept_when_the_reply_fails(soul, model, paid):
    call = await ask_for_refund(soul, model)
    model.add(ProviderError("down"))
    with pytest.raises(ProviderError):
        await soul.approve(call.id)
    assert (soul.memory[-1].text, len(paid)) == ("Refunded 17.", 1)
    assert await soul.pending_calls() == await soul.unknown_calls() == ()


@pytest.mark.parametrize(("error", "unknown"), [(KeyError(17), 0), (ConnectionResetError(), 1)])
async def test_call_that_raises_does_not_wait_again(model, error, unknown):
    def broken(order: int):
        raise error

    async with clerk(broken).open(model=model) as soul:
        await approved(soul, model)
        assert type(error).__name__ in results(soul.memory)[-1]
        assert (await soul.pending_calls(), len(await soul.unknown_calls())) == ((), unknown)


async def test_cancelled_call_is_unknown_and_runs_again_only_when_asked(model):
    gate, ids = Gate(), []

    async def slow(turn: Turn, order: int):
        ids.append(turn.call_id)
        await gate.wait()
        return "Refunded."

    async with clerk(slow).open(model=model) as soul:
        call = await ask_for_refund(soul, model)
        asked = soul.revision
        async with soul.stream_approve(call.id, author="Kim"):
            await gate.reached.wait()
            assert await soul.pending_calls() == await soul.unknown_calls() == ()
        await soul.idle()
        assert "unknown" in results(soul.memory)[-1]
        assert (await soul.history())[-1].events[0].source == "Kim"
        await soul.rewind(asked)
        assert (await soul.pending_calls(), await soul.unknown_calls()) == ((), (call,))
        with pytest.raises(ConflictError, match="may have taken effect"):
            await soul.approve(call.id)
        gate.open()
        model.add("It is paid.")
        await soul.approve(call.id, again=True)
        assert (ids, await soul.unknown_calls()) == ([call.id] * 2, ())


async def test_call_that_times_out_is_unknown_until_it_is_dismissed(model):
    async def stuck(order: int):
        await anyio.sleep_forever()

    tools = [Tool(stuck, name="refund", confirm=True, timeout=0.01)]
    async with Blueprint("Clerk", tools=tools).open(model=model) as soul:
        call = await approved(soul, model)
        assert await soul.unknown_calls() == (call,)
        model.add("Someone will call you.")
        await soul.reject(call.id, "Paid by hand")
        assert "was not run" not in results(soul.memory)[-1]
        assert await soul.unknown_calls() == await soul.pending_calls() == ()


async def test_call_stays_waiting_if_the_program_no_longer_has_its_tool(soul, model):
    call = await ask_for_refund(soul, model)
    async with Blueprint("Clerk").open("sam", store=soul.store, model=model) as bare:
        with pytest.raises(UsageError, match='no tool "refund"'):
            await bare.approve(call.id)
    assert await soul.pending_calls() == (call,)


async def test_approved_tool_can_change_the_mind_and_reach_the_client(model):
    def note(memory: WorkingMemory, turn: Turn, order: int):
        turn.data["refunds"] = [order]
        turn.emit("receipt", {"order": order})
        return memory.with_blocks(memory.blocks.append("human", "Was refunded")), "Done"

    async with clerk(note, blocks=ChatMemory()).open(model=model) as soul:
        call = await ask_for_refund(soul, model)
        model.add("It is paid.")
        async with soul.stream_approve(call.id) as stream:
            started, ended, action, *text = [item async for item in stream.items(tools=True)]
            reply = await stream.result()
        assert (type(started), type(ended), ended.result) == (ToolStarted, ToolEnded, "Done")
        assert (action, "".join(text)) == (Action("receipt", {"order": 17}), "It is paid.")
        assert reply.actions == (action,)
        assert len(await soul.events.list(types=["conversation.agent.action"])) == 1
        assert soul.mind.data == {"refunds": [17]}
        assert "Was refunded" in soul.memory.blocks["human"].value


async def test_own_process_sees_the_decision_and_a_discarded_fork_leaves_no_call(model, paid):
    made, seen = clerk(), []

    @made.process
    async def main(memory, turn):
        seen.append((turn.perception.kind, turn.perception.action, turn.perception.name))
        after, _ = await turn.say(use_tools.stream(memory, tools=made.tools))
        return memory if turn.perception.text == "Pretend." else after

    async with made.open(model=model, deps=paid) as soul:
        model.add(REFUND, "I would ask.")
        await soul.send("Pretend.")
        assert await soul.pending_calls() == ()
        await approved(soul, model)
    assert (seen[-1], len(paid)) == (("decision", "approve", "user"), 1)


async def test_tool_that_needs_approval_must_be_in_the_blueprint(model):
    made = Blueprint("Clerk")

    @made.process
    async def main(memory, turn):
        return (await use_tools(memory, tools=[Tool(refund, confirm=True)]))[0]

    async with made.open(model=model) as soul:
        with pytest.raises(UsageError, match=r"Blueprint\(tools=\)"):
            await soul.send("Refund order 17.")

"""What a run leaves in its draft. No test here has a store."""

from dataclasses import replace

import anyio
import pytest
from pydantic import BaseModel

from soulmem import (
    Block,
    CoreMemory,
    Memory,
    StepLimitError,
    ToolCall,
    UsageError,
    WorkingMemory,
    use_tools,
)
from soulmem.soul import Action, Perception, TurnTimeoutError
from soulmem.soul.blueprint import configure
from soulmem.soul.perception import timer_perception
from soulmem.soul.run.processes import run_processes
from soulmem.soul.run.turn import TurnIO
from soulmem.steps import best_of, compact, external_dialog, internal_monologue
from soulmem.store import Mind
from soulmem.testing import FakeModel
from tests.support.souls import blueprint, echo


class Quiz(BaseModel):
    topic: str


async def run(ada, *script, perception=None, mind=None):
    config = configure(ada, FakeModel(script, auto=True))
    mind = mind or Mind(WorkingMemory("Ada", blocks=ada.blocks))
    return await run_processes(config, mind, perception or Perception("hi"), TurnIO("sam"))


def logged(draft, type):
    assert draft.error is None
    return [entry for entry in draft.entries if entry.type.endswith(type)]


def pay(order: int) -> str:
    """Pay an order back."""
    return f"Paid {order}."


def payment(order):
    return [ToolCall("pay", {"order": order}, id="call-1"), "Done."]


async def test_a_draft_holds_the_new_mind_the_output_in_order_and_all_that_was_spent():
    async def process(memory, turn):
        await external_dialog(memory, "A fork that is discarded")
        turn.emit("wave")
        memory, _ = await turn.say(external_dialog.stream(memory))
        turn.emit("sit")
        return memory

    draft = await run(blueprint(process), "Lost.", "Hello.")
    assert draft.output == (Action("wave"), "Hello.", Action("sit"))
    assert [record.text for record in draft.mind.memory] == ["hi", "Hello."]
    assert (len(draft.start.memory), draft.mind.turns, draft.process) == (0, 1, "main")
    assert (draft.usage.calls, draft.mind.memory.usage.calls) == (2, 1)


async def test_a_failed_run_leaves_a_draft_with_its_error_and_its_steps():
    async def process(memory, turn):
        await internal_monologue(memory)
        raise KeyError("mine")

    draft = await run(blueprint(process), "Hm.")
    assert isinstance(draft.error, KeyError)
    assert ([step["reply"] for step in draft.steps], draft.heard[0].text) == (["Hm."], "hi")


async def test_a_cancelled_run_leaves_a_draft_too():
    async def process(memory, turn):
        await turn.say("Well,")
        scope.cancel()
        await anyio.sleep_forever()

    with anyio.CancelScope() as scope:
        draft = await run(blueprint(process))
        raise draft.error
    assert (scope.cancelled_caught, draft.output) == (True, ("Well,",))


async def test_time_and_transitions_are_bounded():
    slow = await run(blueprint(lambda memory, turn: anyio.sleep_forever(), timeout=0.001))
    assert isinstance(slow.error, TurnTimeoutError)
    circling = blueprint(lambda memory, turn: turn.goto("main", memory, now=True), max_hops=3)
    with pytest.raises(StepLimitError, match="over 3 transitions"):
        raise (await run(circling)).error


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda memory, turn: None, "returned NoneType in place of a memory"),
        (lambda memory, turn: (memory, 1), "returned tuple in place of a memory"),
        (lambda memory, turn: turn.goto(echo, memory), 'has no process "echo"'),
        (lambda memory, turn: turn.goto("main", memory, state={}), "Declare a pydantic model"),
        (lambda memory, turn: turn.goto("quiz", memory), "topic: Field required"),
        (lambda memory, turn: turn.schedule("main"), "either after="),
        (lambda memory, turn: turn.schedule("main", after=float("inf")), "leads to no date"),
        (lambda memory, turn: turn.say(3), "takes text or a stream"),
        (lambda memory, turn: turn.events, "without a store"),
        (lambda memory, turn: turn.data.update(x={1}) or memory, r"data\['x'\] is of type set"),
    ],
)
async def test_a_mistake_in_a_process_is_explained(body, message):
    ada = blueprint(body)
    ada.process(name="quiz", state=Quiz)(lambda memory, turn: memory)
    with pytest.raises(UsageError, match=message):
        raise (await run(ada)).error


async def test_a_timer_runs_its_process_once_and_not_at_all_if_it_is_gone():
    ada = blueprint(lambda memory, turn: turn.schedule("nudge", after=0) and memory)
    ada.process(name="nudge")(echo)
    mind = (await run(ada)).mind
    firing = timer_perception(mind.timers[0], mind.timers[0].due)
    fired = await run(ada, perception=firing, mind=mind)
    assert (fired.output, fired.mind.timers, fired.mind.process) == (("re: ",), (), "main")
    assert (await run(ada, perception=firing, mind=replace(mind, timers=()))).process is None


async def test_a_fresh_memory_keeps_the_blocks_and_the_model():
    ada = blueprint(lambda memory, turn: turn.goto("next", WorkingMemory("Ada"), now=True))

    @ada.process(name="next")
    async def speak(memory, turn):
        return (await external_dialog(memory))[0]

    memory = (await run(ada, "Hello.")).mind.memory
    assert (memory.blocks, [record.text for record in memory]) == (ada.blocks, ["Hello."])


@pytest.mark.parametrize(
    ("body", "labels"),
    [
        (lambda memory, turn: memory.with_blocks(None), []),
        (lambda memory, turn: WorkingMemory("Ada", blocks=CoreMemory(Block("own"))), ["own"]),
    ],
)
async def test_blocks_can_still_be_removed_or_replaced_on_purpose(body, labels):
    assert list((await run(blueprint(body))).mind.memory.blocks) == labels


async def compacted(memory):
    return (await compact(memory + [Memory("user", "More. " * 900)] * 2, max_tokens=400))[0]


async def cleared(memory):
    return memory.replace(())


@pytest.mark.parametrize("shorten", [compacted, cleared])
async def test_thoughts_and_tool_calls_are_logged_though_their_records_are_dropped(shorten):
    async def process(memory, turn):
        memory, _ = await internal_monologue(memory)
        memory, _ = await use_tools(memory, tools=[pay])
        memory = await shorten(memory)
        assert not memory.find(lambda record: record.tool_calls or "Hm" in record.text)
        return memory

    draft = await run(blueprint(process), "Hm.", *payment(7))
    assert [entry.text for entry in logged(draft, "thought")] == ["Hm."]
    assert [entry.data["result"] for entry in logged(draft, "call")] == ["Paid 7."]


async def test_calls_that_share_an_id_are_each_logged_with_their_own_result():
    async def process(memory, turn):
        for _ in range(2):
            memory = (await use_tools(memory, tools=[pay]))[0][:1]
        return memory

    draft = await run(blueprint(process), *payment(1), *payment(2))
    assert [entry.data["result"] for entry in logged(draft, "call")] == ["Paid 1.", "Paid 2."]


async def test_a_call_behind_spoken_words_is_logged_though_a_fresh_memory_is_returned():
    async def process(memory, turn):
        await turn.say(use_tools.stream(memory, tools=[pay]))
        return WorkingMemory("Ada")

    assert len(logged(await run(blueprint(process), *payment(7)), "call")) == 1


async def test_a_discarded_fork_logs_nothing_even_if_it_was_trimmed():
    async def trimmed_thought(memory):
        memory, text = await internal_monologue(memory.with_model(FakeModel([thoughts.pop()])))
        return memory[:1], text

    async def process(memory, turn):
        (await use_tools(memory, tools=[pay]))[0][:1]
        return (await best_of(memory, [trimmed_thought] * 2, "Best"))[0]

    thoughts = ["Second.", "First."]
    draft = await run(blueprint(process), *payment(7), "2")
    assert logged(draft, "call") == []
    assert [entry.text for entry in logged(draft, "thought")] == ["Second."]

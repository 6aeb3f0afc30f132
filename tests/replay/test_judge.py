import pytest

from soulmem import ProviderError
from soulmem.replay import replay
from soulmem.testing import FakeModel
from tests.replay.souls import shout, talk
from tests.support.souls import blueprint


@pytest.mark.parametrize(
    ("answers", "verdict"),
    [
        (["A", "B"], "before"),
        (["B", "A"], "after"),
        (["A", "A"], "tie"),
        (["B", "tie"], "tie"),
        (["tie", "tie"], "tie"),
    ],
)
async def test_a_reply_wins_only_if_it_wins_in_both_orders(store, answers, verdict):
    await talk(blueprint(), store, "hi")
    judge = FakeModel(answers)
    report = await replay(
        blueprint(shout), store=store, model=FakeModel(), judge="It is loud", judge_model=judge
    )
    first, second = (request.messages[-1].text for request in judge.requests)
    assert first.index('"re: hi"') < first.index('"HI"') and "It is loud" in first
    assert second.index('"re: hi"') > second.index('"HI"')
    assert (report.turns[0].verdict, report.judge_usage.calls) == (verdict, 2)
    assert report.usage_after.calls == 0


async def test_equal_replies_tie_without_a_call(store):
    await talk(blueprint(), store, "hi")
    report = await replay(blueprint(), store=store, model=FakeModel(), judge="It is loud")
    assert report.turns[0].verdict == "tie"


async def test_a_judge_that_fails_loses_no_turn(store):
    await talk(blueprint(), store, "a", "b")
    model = FakeModel([ProviderError("Down."), "B", "A"])
    report = await replay(blueprint(shout), store=store, model=model, judge="Loud", concurrency=1)
    assert [(t.after, t.verdict, t.judge_error) for t in report.turns] == [
        *(("A", None, "ProviderError: Down."), ("B", "after", None))
    ]


async def test_the_judge_reads_nothing_that_the_integrator_redacted(store):
    def saying(text):
        async def process(memory, turn):
            await turn.say(text)
            return memory

        ada = blueprint(process)
        ada.integrator(
            lambda memory, turn: memory.with_memory({"role": "user", "content": "PIN ****"})
        )
        return ada

    await talk(saying("Yes"), store, "PIN 1234")
    await replay(saying("No"), store=store, model=(model := FakeModel(auto=True)), judge="Kind")
    sent = model.requests[0].messages[-1].text
    assert "PIN ****" in sent and "1234" not in sent

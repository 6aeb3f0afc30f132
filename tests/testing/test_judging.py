import pytest

from soulmem import UsageError
from soulmem.soul import TurnReply
from soulmem.testing import FakeModel, RecordedModel, assert_reply

YES, NO = ({"reason": "It states a fact.", "holds": holds} for holds in (True, False))


async def test_it_fails_with_the_reply_the_statement_and_the_reason(fake_model):
    fake_model.add(YES, NO)
    await assert_reply(TurnReply(1, ("It is 5/6.",)), "It gives the answer")
    with pytest.raises(AssertionError, match=r"(?s)It is a hint.*It is 5/6.*It states a fact"):
        await assert_reply("It is 5/6.", "It is a hint")
    assert '"It is 5/6."' in fake_model.requests[0].messages[-1].text


async def test_a_recording_answers_only_for_the_same_reply_and_statement(tmp_path):
    tape = tmp_path / "judge.json"
    await assert_reply("Why?", "It asks", model=RecordedModel(tape, FakeModel([YES])))
    await assert_reply("Why?", "It asks", model=RecordedModel(tape))
    for reply, statement in (("Because.", "It asks"), ("Why?", "It answers")):
        with pytest.raises(UsageError, match="is not in"):
            await assert_reply(reply, statement, model=RecordedModel(tape))


@pytest.mark.parametrize(("reply", "statement"), [(None, "It asks"), ("Why?", " ")])
async def test_it_needs_a_reply_and_a_statement(reply, statement):
    with pytest.raises(UsageError, match="a reply and a sentence"):
        await assert_reply(reply, statement, model=FakeModel(auto=True))

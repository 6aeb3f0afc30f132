import json
import pickle
import unicodedata

import pytest

from soulmem import (
    ContextOverflowError,
    ImagePart,
    Memory,
    OpenAIModel,
    RateLimitError,
    Reply,
    Request,
    Usage,
    UsageError,
    WorkingMemory,
    create_cognitive_step,
    use_tools,
)
from soulmem.core.origin import Wording
from soulmem.steps.tokens import context_window_of
from soulmem.testing import FakeModel, RecordedModel, ToolCall
from tests.support.wire_server import WireServer, completion

say = create_cognitive_step(command="Speak.")
judge = create_cognitive_step(command="Is it so?", schema=bool)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "recordings" / "chat.json"


def mind(model, text="Hi"):
    return WorkingMemory("Bob", [Memory("user", text)], model=model)


async def test_real_replies_replay_with_the_server_gone(path):
    async def converse(model):
        memory, verdict = await judge(mind(model))
        async with say.stream(memory) as stream:
            text = "".join([piece async for piece in stream])
            memory, _ = await stream.result()
        return verdict, text, memory.usage, memory[-1].reasoning

    replies = '{"value": tr', '{"value": true}', "<think>Hm.</think>Grüß dich, mein Freund."
    with WireServer(*map(completion, replies)) as server:
        real = OpenAIModel("m", base_url=server.base_url)
        recorded = await converse(RecordedModel(path, real))
    assert recorded[:2] == (True, "Grüß dich, mein Freund.")
    assert await converse(RecordedModel(path, real)) == recorded
    assert "Grüß dich" in path.read_text("utf-8")


async def test_a_tool_loop_replays(path):
    def ping() -> str:
        """Check the line."""
        return "Pong."

    for model in (FakeModel([ToolCall("ping"), "It works."]), None):
        memory, reply = await use_tools(mind(RecordedModel(path, model)), tools=[ping])
        assert (memory[-2].text, reply) == ("Pong.", "It works.")


async def test_different_requests_replay_in_any_order_and_equal_ones_in_turn(path):
    model = RecordedModel(path, FakeModel(["1", "2", "3"]))
    for text in "aba":
        await say(mind(model, text))
    model = RecordedModel(path)
    assert [(await say(mind(model, text)))[1] for text in "baa"] == ["2", "1", "3"]
    with pytest.raises(UsageError, match="more often"):
        await say(mind(model, "a"))


async def test_a_changed_prompt_fails_with_a_diff_and_changes_nothing(path):
    await say(mind(RecordedModel(path, FakeModel(["Hello"])), "One\nI like tea\nThree"))
    before = path.read_bytes()
    with pytest.raises(UsageError, match=r"-I like tea.*\n\+I like coffee"):
        await say(mind(RecordedModel(path, FakeModel(["New"])), "One\nI like coffee\nThree"))
    assert path.read_bytes() == before


async def test_an_overflow_replays_and_a_rate_limit_does_not(path):
    model = RecordedModel(path, FakeModel([RateLimitError("Slow"), ContextOverflowError("Long")]))
    for error in (RateLimitError, ContextOverflowError):
        with pytest.raises(error):
            await say(mind(model))
    with pytest.raises(ContextOverflowError, match="Long"):
        await say(mind(RecordedModel(path)))


async def test_no_secret_is_written(path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "hush-from-the-environment")
    step = say.with_options(headers={"X-Token": "hush-header"}, extra={"api_key": "hush-extra"})
    content = ["hush-from-the-environment", ImagePart("https://example.com/a.png?sig=hush")]
    await step(mind(RecordedModel(path, FakeModel([f"hush-header sk-hush{'0' * 20}"])), content))
    assert "hush" not in path.read_text()
    assert (await step(mind(RecordedModel(path), content)))[1] == "[redacted] [redacted]"


FORMAT_1 = {
    "format": 1,
    "native_tools": True,
    "exchanges": [
        {
            "request": {
                "messages": [
                    {"role": "user", "content": "Hi"},
                    {"role": "system", "content": "Speak."},
                ]
            },
            "reply": {"text": "Hello", "usage": {"input_tokens": 9, "output_tokens": 4}},
        }
    ],
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_a_file_of_the_first_format_opens(tmp_path, encoding):
    (tmp_path / "old.json").write_text(json.dumps(FORMAT_1), encoding)
    assert (await say(mind(RecordedModel(tmp_path / "old.json"))))[1] == "Hello"


async def test_a_file_that_a_tool_respelt_replays_the_same(tmp_path):
    path, step = tmp_path / "r.json", create_cognitive_step(command="Greet Zoë.")
    step = step.with_options(temperature=0, max_tokens=9)
    before, _ = await step(mind(RecordedModel(path, FakeModel(["Hello"]))))
    data = json.loads(unicodedata.normalize("NFD", path.read_text("utf-8")), parse_int=float)
    path.write_text(json.dumps(data, sort_keys=True, indent="\t"), newline="\r\n")
    after, text = await step(mind(RecordedModel(path)))
    assert (text, repr(after.usage)) == ("Hello", repr(before.usage))


def with_second_reply(**reply):
    return json.dumps(
        FORMAT_1 | {"exchanges": [*FORMAT_1["exchanges"], {"request": {}, "reply": reply}]}
    )


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("{", "record again"),
        ("[]", "record again"),
        ('{"format": 3}', "Upgrade"),
        ('{"format": "1"}', "format must be a whole number"),
        (with_second_reply(), "exchange 2 .* no 'text'"),
        (with_second_reply(text="", incomplte=True), "exchange 2 .* no field 'incomplte'"),
        (with_second_reply(text="", usage={"calls": "n/a"}), "calls must be a whole number"),
        (None, "a model"),
    ],
)
def test_an_unusable_file_names_its_fix(tmp_path, text, fix):
    if text is not None:
        (tmp_path / "bad.json").write_text(text)
    with pytest.raises(UsageError, match=fix):
        RecordedModel(tmp_path / "bad.json")


class Learning(FakeModel):
    """Learns its context window from its server, and in its first call that it has no tools."""

    is_starter = True

    async def prepare(self):
        self.context_window = 4096

    async def complete(self, request):
        self.native_tools = False
        return await super().complete(request)


async def test_what_a_model_learns_about_itself_is_replayed_in_step(path):
    for real in (Learning(["One", "Two"]), None):
        model = RecordedModel(path, real)
        assert (await context_window_of(model), model.is_starter) == (4096, True)
        assert model.native_tools
        await say(mind(model))
        assert not model.native_tools
        await say(mind(model))


async def test_provider_data_and_every_count_of_usage_are_replayed(path):
    call = ToolCall("ping", provider_data={"signature": "abc"})
    reply = Reply("Hi", [call], "Hm.", Usage(9, 4, 1, 5, 2), provider_data={"items": [{"id": 1}]})
    request = Request((Memory("user", "Hi"),))
    await RecordedModel(path, FakeModel([reply])).complete(request)
    assert await RecordedModel(path).complete(request) == reply


async def test_a_tool_of_the_users_counts_though_it_has_one_of_our_names(path):
    def search_memory() -> str:
        """Search."""
        return found

    found, real = "Tea", FakeModel([ToolCall("search_memory"), "Done."])
    await use_tools(mind(RecordedModel(path, real)), tools=[search_memory])
    found = "Coffee"
    with pytest.raises(UsageError, match="Coffee"):
        await use_tools(mind(RecordedModel(path)), tools=[search_memory])


async def test_an_argument_that_is_marked_as_our_wording_may_change(path):
    for real, text in (FakeModel(["Hello"]), "Old words"), (None, "New words"):
        assert (await use_tools(mind(RecordedModel(path, real)), Wording(text)))[1] == "Hello"


async def test_a_request_is_pickled_whatever_its_step_was_given():
    model = FakeModel(["Hello"])
    await use_tools(mind(model), on_overflow=lambda memory: None)
    assert pickle.loads(pickle.dumps(model.requests)) == model.requests


async def test_a_record_that_was_cut_short_matches_by_its_start(path):
    def cut(text, size):
        return Request((Memory("user", text[:size], incomplete=True),))

    await RecordedModel(path, FakeModel(["Hello"])).complete(cut("tea " * 50, 100))
    assert (await RecordedModel(path).complete(cut("tea " * 50, 90))).text == "Hello"
    with pytest.raises(UsageError, match="coffee"):
        await RecordedModel(path).complete(cut("coffee " * 50, 100))

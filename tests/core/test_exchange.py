import io
import json
import pickle

import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

from soulmem import (
    AudioPart,
    ChatMemory,
    ImagePart,
    LogEntry,
    Memory,
    TextPart,
    ToolCall,
    Usage,
    UsageError,
    WorkingMemory,
)
from soulmem.testing import FakeModel

TEXT = st.text(st.characters(), max_size=4)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | TEXT
DATA = st.recursive(LEAVES, lambda v: st.lists(v) | st.dictionaries(TEXT, v), max_leaves=4)
OBJECTS = st.dictionaries(TEXT, DATA, max_size=2)
PARTS = st.builds(TextPart, TEXT) | st.builds(ImagePart, TEXT, TEXT) | st.builds(AudioPart, TEXT)
RECORDS = st.builds(
    Memory,
    st.just("assistant"),
    TEXT | st.lists(PARTS, max_size=2),
    **dict.fromkeys(["name", "region", "reasoning", "step", "tool_call_id"], st.none() | TEXT),
    metadata=OBJECTS,
    provider_data=OBJECTS,
    incomplete=st.booleans(),
    tool_calls=st.lists(st.builds(ToolCall, TEXT, OBJECTS), max_size=2),
)

CALL = {"id": "c1", "type": "function", "function": {"name": "f", "arguments": '{"a": 1}'}}
MESSAGES = [
    {"role": "system", "content": "Be kind."},
    {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "u"}}], "name": "Sam"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": "2", "tool_call_id": "c1"},
]


@settings(deadline=None)
@given(st.lists(RECORDS, max_size=3))
def test_json_and_pickle_lose_nothing_but_the_model(records):
    blocks = ChatMemory(persona="I garden.", human="Sam")
    memory = WorkingMemory("Bobby", records, blocks=blocks, model=FakeModel([lambda _: "hi"]))
    memory = memory.with_regional_order("a").with_usage(Usage(1, 2, 3))
    memory = memory.with_log_entry(LogEntry("app.note", "x", tags=["t"], data={"a": [1]}))
    from_json = WorkingMemory.from_json(memory.to_json().encode(), ChatMemory)
    for read in from_json, pickle.loads(pickle.dumps(memory)):
        assert read == memory
        assert (read.usage, read.model, type(read.blocks)) == (memory.usage, None, ChatMemory)


def test_openai_messages_come_back_as_they_went_in():
    assert WorkingMemory.from_messages("Bobby", MESSAGES).to_messages() == MESSAGES


def test_a_message_dumped_by_the_sdk_is_read_with_its_nulls():
    dumped = {"role": "assistant", "content": "Hi", "tool_calls": None, "audio": None}
    assert WorkingMemory.from_messages("Bobby", [dumped])[0].text == "Hi"


def test_both_values_are_pydantic_field_types():
    class Saved(pydantic.BaseModel):
        memory: WorkingMemory
        last: Memory

    saved = Saved(memory=WorkingMemory.from_messages("Bobby", MESSAGES), last=MESSAGES[0])
    assert Saved.model_validate_json(saved.model_dump_json()) == saved
    assert Saved.model_json_schema()["required"] == ["memory", "last"]
    with pytest.raises(pydantic.ValidationError, match="Expected a WorkingMemory"):
        Saved(memory="hi", last=saved.last)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"not JSON from to_json\(\)"),
        ("[" * 100_000, r"not JSON from to_json\(\)"),
        ("{}", "it has no 'format'"),
        (json.dumps(MESSAGES), "not a working memory"),
        ('{"format": 99}', "Upgrade soulmem"),
    ],
    ids=["empty", "deep", "other object", "messages", "newer"],
)
def test_other_text_is_refused_with_the_cause(text, message):
    with pytest.raises(UsageError, match=message):
        WorkingMemory.from_json(text)


def test_views_show_users_text_as_text():
    hostile = "[red]<script>\x1b[2J"
    memory = WorkingMemory(hostile, [Memory("user", [hostile, ImagePart("u")], name=hostile)])
    console = Console(file=io.StringIO(), width=120)
    console.print(memory)
    shown = console.file.getvalue()
    assert shown.count("[red]<script>") == 3
    assert "[image]" in shown
    assert "\x1b[2J" not in shown
    assert memory._repr_html_().count("&lt;script&gt;") == 3

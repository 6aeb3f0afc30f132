import copy
import dataclasses
import json
import pickle
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from soulmem import AudioPart, ImagePart, Memory, Role, TextPart, ToolCall, UsageError


def test_a_record_gets_its_own_id_and_an_aware_utc_time():
    one, other = Memory("user", "hi"), Memory(Role.USER, "hi")
    assert one.role is other.role is Role.USER
    assert one.id != other.id
    assert one.timestamp.tzinfo is UTC


def test_a_time_in_another_zone_is_kept_as_the_same_moment_in_utc():
    oslo = datetime(2030, 1, 1, 12, tzinfo=timezone(timedelta(hours=1)))
    assert Memory("user", "", timestamp=oslo).timestamp.isoformat() == "2030-01-01T11:00:00+00:00"


def test_content_takes_parts_strings_and_openai_dicts():
    record = Memory(
        "user",
        [
            "Look",
            {"type": "image_url", "image_url": {"url": "data:,", "detail": "low"}},
            {"type": "input_audio", "input_audio": {"data": "AAAA", "format": "mp3"}},
            {"type": "text", "text": "and listen"},
        ],
    )
    parts = TextPart("Look"), ImagePart("data:,", "low"), AudioPart("AAAA", "mp3")
    assert record.content == (*parts, TextPart("and listen"))
    assert record.text == "Look\nand listen"


@pytest.mark.parametrize("field", [field.name for field in dataclasses.fields(Memory)])
def test_no_field_can_be_set_or_deleted(field):
    record = Memory("user", "hi")
    with pytest.raises(AttributeError):
        setattr(record, field, "x")
    with pytest.raises(AttributeError):
        delattr(record, field)


@pytest.mark.parametrize(
    "change",
    [
        lambda data: data.__setitem__("new", 1),
        lambda data: data.__delitem__("deep"),
        lambda data: data.__ior__({"new": 1}),
        lambda data: data.update(new=1),
        lambda data: data.setdefault("new", 1),
        lambda data: data.pop("deep"),
        lambda data: data.popitem(),
        lambda data: data.clear(),
        lambda data: data["deep"].append(1),
        lambda data: data["deep"][0].update(new=1),
    ],
)
@pytest.mark.parametrize(
    "route", [lambda r: r, copy.deepcopy, lambda r: pickle.loads(pickle.dumps(r))]
)
def test_metadata_cannot_be_changed_at_any_depth(change, route):
    record = route(Memory("user", "hi", metadata={"deep": [{"a": 1}]}))
    with pytest.raises((TypeError, AttributeError)):
        change(record.metadata)
    assert record.metadata == {"deep": [{"a": 1}]}


def test_nothing_that_the_caller_passed_or_got_back_is_aliased():
    data, part = {"tags": ["a"]}, {"type": "text", "text": "hi"}
    content, calls = [part], [ToolCall("look", data)]
    record = Memory("assistant", content, metadata=data, provider_data=data, tool_calls=calls)
    before = json.dumps(record.to_dict())

    data["tags"].append("b")
    part["text"] = "bye"
    content.clear()
    calls.clear()
    record.to_dict()["metadata"]["tags"].append("c")
    record.to_message()["content"][0]["text"] = "bye"

    assert json.dumps(record.to_dict()) == before


def test_replace_keeps_the_other_fields_and_validates_again():
    record = Memory("user", "hi", name="Sam", metadata={"a": 1})
    changed = record.replace(content="bye")
    assert (changed.text, changed.name, changed.id) == ("bye", "Sam", record.id)
    assert changed.replace(content="hi") == record
    with pytest.raises(UsageError, match="Unknown role"):
        record.replace(role="narrator")


def test_nul_and_lone_surrogates_become_replacement_characters_everywhere():
    bad, clean = "a\0b\ud800c", "a\ufffdb\ufffdc"
    record = Memory("user", [bad], name=bad, region=bad, metadata={bad: [bad]}, reasoning=bad)
    assert {record.text, record.name, record.region, record.reasoning} == {clean}
    assert record.metadata == {clean: [clean]}


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")))
def test_all_other_text_is_kept_exactly(text):
    assert Memory("user", text).text == text


def test_names_are_sent_in_a_form_that_strict_servers_take_and_stay_distinct():
    names = ["C++ (bot)", "José", "小明", "小红", "x" * 99]
    sent = [Memory("user", "hi", name=name).to_message()["name"] for name in names]
    assert len(set(sent)) == len(names)
    assert all(n.isascii() and n.replace("_", "").isalnum() and len(n) <= 64 for n in sent)


def containing_itself():
    data = {}
    data["self"] = data
    return data


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"role": "narrator"}, "Unknown role 'narrator'. Use one of: system, user, assistant"),
        ({"role": "assistent", "tool_calls": [ToolCall("look")]}, "Unknown role 'assistent'"),
        ({"content": 5}, "content must be a str or a list of parts, not int"),
        ({"content": [{"type": "video"}]}, "not a content part. Use TextPart"),
        ({"name": 5}, "name must be a str, not int"),
        ({"metadata": ["a"]}, "metadata must be a dict"),
        ({"metadata": {"a": [{1}]}}, r"metadata\['a'\]\[0\] is of type set.*Convert it"),
        ({"metadata": {"a": float("nan")}}, "is nan, which is not JSON"),
        ({"metadata": {1: "a"}}, "key of metadata must be a str"),
        ({"metadata": containing_itself()}, "contains itself"),
        ({"timestamp": datetime(2030, 1, 1)}, r"time zone, such as datetime.now\(UTC\)"),
        ({"tool_calls": [ToolCall("look")]}, 'Use the role "assistant"'),
    ],
)
def test_bad_input_names_the_cause_and_the_fix(fields, message):
    with pytest.raises(UsageError, match=message):
        Memory(**{"role": "user", "content": "hi", **fields})

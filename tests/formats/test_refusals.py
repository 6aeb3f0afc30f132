"""Files that are wrong, damaged or too large end in a `UsageError` that quotes no secret."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soulmem import UsageError
from soulmem.formats import load_character, load_chats, load_lorebook
from tests.formats import files
from tests.formats.files import ELIZA, SHAREGPT, as_bytes, card, file, lines, png, zipped

LOADERS = (load_character, load_chats, load_lorebook)
REFUSED = {
    "is an elizaOS character": ELIZA,
    "elizaOS": ELIZA | {"first_mes": "Hi"},
    "is ShareGPT training data": [SHAREGPT],
    "ShareGPT": lines(SHAREGPT, SHAREGPT),
    "recompress": png(),
    "a picture with no character card": b"\xff\xd8\xff\xe0",
    "damaged or cut short": png(chara=card())[:-30],
    "PNG that is damaged": png(chara=card()).replace(b"eyJ", b"eyK", 1),
    "as a zip it is damaged": files.charx()[:-30],
    "a zip with no card.json": zipped({"notes.txt": b"SECRET"}),
    "200 times its size": zipped({"card.json": b" " * 2**25}),
    "over the limit of 200 times": zipped({f"{n}.json": b" " * 2**23 for n in range(3)}),
    "400 levels": b'{"spec": ' + b"[" * 100_000,
    "This is not JSON": b'{"name": "Eve", "key": SECRET}',
    "cut short": as_bytes(ELIZA)[:-5],
    "no format that soulmem knows": {"key": "SECRET"},
    "is empty": b"",
}


@pytest.mark.parametrize("cause", REFUSED)
@pytest.mark.parametrize("load", LOADERS)
def test_a_refusal_names_the_cause(load, cause):
    with pytest.raises(UsageError, match=cause) as raised:
        load(file(REFUSED[cause]))
    assert "SECRET" not in str(raised.value)


@pytest.mark.parametrize(
    ("load", "saved", "cause"),
    [
        (load_chats, card(), "is a character card, not a chat"),
        (load_character, [files.chatgpt()], "is a ChatGPT export, not a character"),
        (load_character, files.WORLD_INFO, "is a lorebook"),
        (load_character, card(name=" "), 'no "name"'),
        (load_character, card(description={"SECRET": 1}), '"description" should be text'),
        (load_character, card(description="x" * 1_000_001), "limit of 1,000,000 characters"),
        (load_chats, files.claude()[:1], "has no messages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_the_wrong_kind_or_shape_is_named(load, saved, cause):
    with pytest.raises(UsageError, match=cause):
        load(file(saved))


def test_a_file_is_known_by_its_content_and_a_missing_one_by_its_name(tmp_path):
    (tmp_path / "chat.jsonl").write_bytes(png(chara=card()))
    assert load_character(tmp_path / "chat.jsonl").name == "Mira"
    with pytest.raises(UsageError, match=r"Cannot read .*gone\.png"):
        load_character(tmp_path / "gone.png")


ENTRY = {"keys": ["/a/"], "content": "@@depth 1\nx", "position": 4, "extensions": {"depth": 1}}
ENTRY |= {"probability": 9, "insertion_order": 1, "selective": True, "secondary_keys": ["b"]}
GOOD = [
    card(3, character_book={"entries": [ENTRY], "scan_depth": 1, "token_budget": 9}),
    files.WORLD_INFO,
    files.letta(),
    files.letta(old=True),
    files.tavern(),
    [files.chatgpt()],
    files.claude(),
    files.open_webui(),
    [{"role": "user", "content": "Hi", "time": 5}],
]
PACKED = [png(chara=card()), files.charx(), zipped({"conversations.json": files.claude()})]
ODD = [None, True, -1, 0, 1e308, float("nan"), 10**400, "", "\0\ud800", "a", [], {}, [[]], [1]]
ODD += [[{}], {"a": None}, {"a": []}, "9" * 400, "²", "0001-01-01", '{"type": []}']
seeded = settings(max_examples=500, derandomize=True, deadline=None, database=None)


def read_in_every_way(data):
    for load in LOADERS:
        with suppress(UsageError):
            assert load(file(data)) is not None


def places(value):
    """Yield each list or object inside a value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@seeded
@given(good=st.sampled_from(GOOD), data=st.data())
def test_any_value_in_any_field_is_read_or_refused(good, data):
    value = json.loads(json.dumps(good))
    for holder, key in data.draw(st.lists(st.sampled_from(list(places(value))), max_size=3)):
        holder[key] = data.draw(st.sampled_from(ODD))
    read_in_every_way(json.dumps(value).encode())


@seeded
@given(good=st.sampled_from([*PACKED, *map(as_bytes, GOOD)]), data=st.data())
def test_any_damage_to_the_bytes_is_read_or_refused(good, data):
    at, cut = data.draw(st.integers(0, len(good))), data.draw(st.integers(0, 4))
    read_in_every_way(good[:at] + data.draw(st.binary(max_size=4)) + good[at + cut :])

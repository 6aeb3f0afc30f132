"""Which entries a conversation triggers."""

import pytest

from soulmem import Memory, UsageError, WorkingMemory
from soulmem.lore import Lorebook, LoreEntry, keys
from soulmem.lore.choice import choose


def chosen(entries, *said, room=16_000, **settings):
    roles = ["assistant", "user"]
    records = [Memory(roles[(len(said) - n) % 2], text) for n, text in enumerate(said)]
    found = choose([Lorebook(entries, **settings)], WorkingMemory("Mira", records), room)
    return [entry.content for entry in found]


@pytest.mark.parametrize(
    ("key", "options", "said", "found"),
    [
        ("harbour", {}, "To the HARBOUR!", True),
        ("cat", {}, "A category", False),
        ("cat", {}, "The cat's bowl", True),
        ("cat", {"whole_words": False}, "A category", True),
        ("Rose", {"case_sensitive": True}, "The sun rose", False),
        ("old mill", {}, "By the old mill.", True),
        ("c++", {}, "I like c++.", True),
        ("a.c", {}, "abc", False),
        ("灯台", {}, "あの灯台へ行こう", True),
        ("등대", {}, "등대에 가자", True),
        ("Mira", {}, "私はMiraです", True),
        ("café", {}, "The cafe\u0301 is open", True),
        ("{{char}}", {}, "Hello, Mira", True),
        ("/drag(on|oon)s?/i", {}, "DRAGONS!", True),
        ("/dragon/", {}, "DRAGONS!", False),
        ("/(/", {}, "(", False),
    ],
)
def test_a_key_is_found(key, options, said, found):
    assert chosen([LoreEntry("x", [key], **options)], said) == ["x"] * found


@pytest.mark.parametrize(
    ("logic", "expected"),
    [("any", [0, 1, 1]), ("not all", [1, 1, 0]), ("none", [1, 0, 0]), ("all", [0, 0, 1])],
)
def test_secondary_keys_follow_their_logic(logic, expected):
    entry = LoreEntry("x", ["ship"], secondary_keys=["red", "old"], logic=logic)
    texts = ["ship", "red ship", "old red ship", "old and red"]
    assert [len(chosen([entry], text)) for text in texts] == [*expected, 0]


def test_only_the_latest_messages_are_searched():
    entries = [LoreEntry("near", "ship"), LoreEntry("far", "ship", scan_depth=3)]
    assert chosen(entries, "A ship!", "Yes.", "Well?") == ["far"]
    assert chosen(entries, "A ship!", "Yes.") == ["near", "far"]
    assert chosen(entries, "A ship!", scan_depth=0) == ["far"]


def test_entries_come_once_and_in_order():
    entries = [LoreEntry("b", ["x", "y"], order=2), LoreEntry("a", constant=True, order=1)]
    assert chosen([*entries, LoreEntry("b", "x")], "x y") == ["a", "b"]


def test_recursion_follows_mentions_and_stops():
    ring = [LoreEntry("see b", "a"), LoreEntry("see c", "b"), LoreEntry("see a", "c")]
    assert chosen(ring, "a") == ["see b"]
    assert chosen(ring, "a", recursive=True) == ["see b", "see c", "see a"]
    deaf = LoreEntry("see c", "b", exclude_recursion=True)
    assert chosen([ring[0], deaf], "a", recursive=True) == ["see b"]
    mute = LoreEntry("see b", "a", prevent_recursion=True)
    assert chosen([mute, ring[1]], "a", recursive=True) == ["see b"]
    hidden = LoreEntry("Hm.{{hidden_key:b}}", "a")
    assert chosen([hidden, ring[1]], "a", recursive=True) == ["Hm.", "see c"]


def test_the_lowest_priority_is_dropped_first():
    a, b, c = (letter * 40 for letter in "abc")
    by_order = [LoreEntry(a, "k", order=1), LoreEntry(b, "k", order=3), LoreEntry(c, "k", order=2)]
    assert chosen(by_order, "k", token_budget=25) == [c, b]
    assert chosen(by_order, "k", room=40) == [b]
    assert chosen([LoreEntry(a, "k", order=1, priority=9), *by_order[1:]], "k", room=40) == [a]
    assert chosen([LoreEntry("z" * 999, "k", order=9), *by_order], "k", token_budget=10) == [b]


def test_chance_depends_only_on_the_conversation():
    entries = [LoreEntry("x", constant=True, probability=30)]
    first, second = ([chosen(entries, f"Day {n}") for n in range(200)] for _ in range(2))
    assert first == second
    assert 40 < sum(map(len, first)) < 80


@pytest.mark.parametrize(
    "pattern",
    ["/(a|aa)+$/", "/(.*a){30}$/", "/((a{999}){999}){999}/", "/(?R)/", "/" + "(" * 9999 + "/"],
)
def test_a_costly_pattern_does_not_match_and_spares_the_others(pattern):
    entries = [LoreEntry("bad", pattern), LoreEntry("good", "/a+!/")]
    assert chosen(entries, "a" * 5000 + "!") == ["good"]


def test_a_book_that_takes_too_long_keeps_its_constant_entries(monkeypatch, caplog):
    monkeypatch.setattr(keys, "_SECONDS_FOR_ALL", -1)
    assert chosen([LoreEntry("keyed", "k"), LoreEntry("always", constant=True)], "k") == ["always"]
    assert "takes too long to search" in caplog.text


@pytest.mark.parametrize(
    "make",
    [
        lambda: Lorebook(["text"]),
        lambda: Lorebook([], scan_depth=-1),
        lambda: LoreEntry("x", position="top"),
        lambda: LoreEntry("x", [5]),
    ],
)
def test_a_wrong_argument_is_refused(make):
    with pytest.raises(UsageError):
        make()

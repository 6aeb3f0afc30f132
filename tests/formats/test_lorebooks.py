import pytest

from soulmem import UsageError
from soulmem.formats import LoreEntry, load_lorebook
from tests.formats.files import BOOK, WORLD_INFO, card, file, png


@pytest.mark.parametrize(
    "saved",
    [BOOK, {"spec": "lorebook_v3", "data": BOOK}, png(chara=card(character_book=BOOK))],
    ids=["bare", "v3", "in a card"],
)
def test_a_book_reads_alike_wherever_it_is(saved):
    book = load_lorebook(file(saved))
    assert book.entries == (LoreEntry("The Petrel sank in May.", ["wreck"]),)
    assert not book.recursive


def test_world_info_gets_the_defaults_of_its_app():
    book = load_lorebook(file(WORLD_INFO))
    assert (len(book.entries), book.recursive, book.scan_depth) == (2, True, 2)


def test_a_books_settings_are_read():
    settings = {"scan_depth": 5, "token_budget": "300", "recursive_scanning": True}
    book = load_lorebook(file(BOOK | settings))
    assert (book.scan_depth, book.token_budget, book.recursive) == (5, 300, True)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"keys": ["k"], "secondary_keys": ["s"]}, {}),
        ({"keys": ["k"], "secondary_keys": ["s"], "selective": True}, {"secondary_keys": ["s"]}),
        (
            {"key": ["k"], "keysecondary": ["s"], "selectiveLogic": 2},
            {"secondary_keys": ["s"], "logic": "none"},
        ),
        ({"keys": ["k"], "constant": True, "use_regex": True}, {"constant": True}),
        ({"keys": ["k"], "insertion_order": 0, "priority": 3}, {"order": 0, "priority": 3}),
        ({"keys": ["k"], "position": "before_char"}, {"position": "before"}),
        ({"keys": ["k"], "position": "after_char_defs"}, {}),
        (
            {"keys": ["k"], "position": "after_char", "extensions": {"position": 4, "depth": 0}},
            {"position": "depth", "depth": 0},
        ),
        ({"keys": ["k"], "content": "@@depth 2\n@@new x\nText"}, {"position": "depth", "depth": 2}),
        ({"key": ["k"], "caseSensitive": None, "matchWholeWords": False}, {"whole_words": False}),
        ({"key": ["k"], "probability": 50, "useProbability": False}, {}),
        ({"key": ["k"], "preventRecursion": True}, {"prevent_recursion": True}),
        ({"keys": ["k"], "constant": True, "enabled": False}, None),
        ({"key": ["k"], "disable": True}, None),
    ],
)
def test_an_entrys_fields_are_read_in_both_spellings(fields, expected):
    book = load_lorebook(file({"entries": [{"content": "Text"} | fields]}))
    assert book.entries == (() if expected is None else (LoreEntry("Text", ["k"], **expected),))


def test_a_card_without_a_book_says_so():
    with pytest.raises(UsageError, match="has no lorebook"):
        load_lorebook(file(card()))

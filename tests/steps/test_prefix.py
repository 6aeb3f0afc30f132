import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soulmem.steps import StripPrefix
from tests.support.chunks import chunkings, texts_of, through

seeded = settings(deadline=None, max_examples=300, derandomize=True)


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ('Bobby said: "Hi."', "Hi."),
        ("\n Bobby said:\n“Hi.” \n", "Hi."),
        ('Bobby said: "She said "no""', 'She said "no"'),
        ('Bobby said: "Cut sho', "Cut sho"),
        ('Bobby: "Hi."', "Hi."),
        ("Bobby: Hi.", "Hi."),
        ('Bobby said: I like "tea"', 'I like "tea"'),
        ('Bobby said: "Bobby said: hi"', "Bobby said: hi"),
    ],
)
def test_the_prefix_and_its_closing_quote_are_dropped(text, spoken):
    assert through(StripPrefix("Bobby"), [text]) == through(StripPrefix("Bobby"), text) == spoken


@pytest.mark.parametrize(
    "text",
    [
        "I am Bobby: a poet",
        "Bobby's list: eggs",
        'She said "hello"',
        '"A whole quotation"',
        'Then Bobby said: "Hi"',
        'Ada said: "Hi"',
        "Bobby said nothing: odd",
        " Bobby sa",
        "  ",
    ],
)
def test_all_other_text_is_left_alone(text):
    assert through(StripPrefix("Bobby"), [text]) == through(StripPrefix("Bobby"), text) == text


@seeded
@given(
    st.data(),
    st.sampled_from(["C++ (bot)", ".*", "a\\", '"Q"', "小明"]) | st.text().filter(str.strip),
    texts_of('"', " ", "\n", "said:"),
)
def test_any_name_any_speech_and_any_chunking_give_the_speech(data, name, speech):
    pieces = data.draw(chunkings(st.just(f'{name.strip()} said: "{speech}"')))
    assert through(StripPrefix(name), pieces) == speech


@seeded
@given(chunkings(texts_of("Bobby", " said", ":", '"', " ", "B")))
def test_text_is_held_only_while_it_could_be_the_prefix_or_its_closing_quote(pieces):
    strip, fed, shown = StripPrefix("Bobby"), "", ""
    for piece in pieces:
        fed, shown = fed + piece, shown + strip.feed(piece)
        if "Bobby said:".startswith(fed.lstrip()):
            assert shown == ""
        elif not fed.lstrip().startswith(("Bobby said:", "Bobby:")):
            assert shown == fed
        elif (rest := fed.partition(":")[2].lstrip()).startswith('"'):
            speech = rest[1:]
            assert shown == (speech.rstrip()[:-1] if speech.rstrip().endswith('"') else speech)


def test_other_verbs_can_be_given():
    assert through(StripPrefix("Bobby", "sang", "hummed"), 'Bobby hummed: "La"') == "La"

import pytest

from soulmem.store.forget.phrase import MARK, Phrase


@pytest.mark.parametrize(
    "phrase, text",
    [
        ("Ann", "I met ann's dog."),
        ("Zoë Müller", "ZOE  MULLER, again"),
        ("Zoe", "Zoe\u0308"),
        ("4111-1111", "It is 4111 1111."),
        ("4111-1111", "It is 41111111."),
        ("straße", "STRASSE"),
        ("猫", "我喜欢猫。"),
        ("Осло", "Я живу в ОСЛО"),
        ("C++", "I write C++."),
        ("Tromsø", '{"city": "Troms\\u00f8"}'),
        ("🐈", "a 🐈!"),
    ],
)
def test_phrase_is_found_and_cut_whatever_its_case_accents_and_spacing(phrase, text):
    assert Phrase(phrase).is_in(text)
    rest = Phrase(phrase).cut_from(text)
    assert MARK in rest and not Phrase(phrase).is_in(rest)


@pytest.mark.parametrize(
    "phrase, text",
    [
        ("Ann", "We are planning."),
        ("Ann", "Anna"),
        ("41", "4111"),
        ("C++", "I write C."),
        ("red car", "a red, fast car"),
        (".*", "anything"),
    ],
)
def test_part_of_a_word_is_no_match(phrase, text):
    assert not Phrase(phrase).is_in(text)


def test_only_the_phrase_is_cut():
    assert Phrase("zoe").cut_from("Café with Zoë, at 9.") == f"Café with {MARK}, at 9."

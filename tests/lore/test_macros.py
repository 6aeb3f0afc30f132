import pytest

from soulmem.lore.macros import Macros


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("{{Char}}, <BOT>, <char>; {{ USER }}, <User>", "Mira, Mira, Mira; Sam, Sam"),
        ("a{{// x}}b{{comment: y}}c{{hidden_key:z}}", "abc"),
        ("{{// for {{user}} only}}ok", "ok"),
        ("{{reverse:{{char}}}}", "ariM"),
        ("{{random:a\\,b}} {{pick::c}} {{roll:d1}} {{roll:2d1+3}}", "a,b c 1 5"),
        (
            "{{getvar::hp}} {{ 7 * 7 }} {% raw %} {0} {{",
            "{{getvar::hp}} {{ 7 * 7 }} {% raw %} {0} {{",
        ),
    ],
)
def test_macros_are_filled_and_nothing_else_is_touched(text, filled):
    assert Macros("Mira", "Sam").fill(text) == filled


def test_a_name_is_never_read_as_a_macro():
    assert Macros("{{user}}", r"\1<bot>").fill("{{char}} {{user}}") == r"{{user}} \1<bot>"


def test_random_varies_with_the_seed_and_pick_does_not():
    def outcomes(text):
        return {Macros("Mira", "Sam", seed=str(n)).fill(text) for n in range(50)}

    assert outcomes("{{random:a,b}}") == {"a", "b"}
    assert outcomes("{{roll:3}}") == {"1", "2", "3"}
    assert len(outcomes("{{pick:a,b}}")) == 1

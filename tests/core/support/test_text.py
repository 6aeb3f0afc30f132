import pytest

from soulmem import UsageError, indent_nicely


def test_many_line_values_and_lists_take_the_indentation_of_their_hole():
    prompt = indent_nicely(
        """
        {name} knows:
            {facts}
        Notes:
          {notes}
        """,
        name="Bobby",
        facts=["- tea", "- roses\n  in June"],
        notes="one\n\ntwo",
    )
    assert prompt == "Bobby knows:\n    - tea\n    - roses\n      in June\nNotes:\n  one\n\n  two"


@pytest.mark.parametrize(
    "template", ["\n    a\n      b\tc\n", "    a\n      b\tc", "\n\ta\n\t  b\tc\n\t"]
)
def test_relative_indentation_and_tabs_survive_however_the_template_opens(template):
    assert indent_nicely(template) == "a\n  b\tc"


def test_a_template_may_start_right_at_the_quotes():
    assert indent_nicely("a\n    b\n      c") == "a\nb\n  c"


def test_values_are_never_read_as_templates():
    assert indent_nicely("{a}", a=r"{b} {{c}} \1 \g<0>", b="no") == r"{b} {{c}} \1 \g<0>"


def test_braces_that_name_no_value_stay():
    assert indent_nicely('{"a": {n}} {other}', n=1) == '{"a": 1} {other}'


def test_a_misspelt_name_is_refused():
    with pytest.raises(UsageError, match=r"has \{name\} but no \{nmae\}"):
        indent_nicely("Hi {name}", nmae="Sam")

"""`indent_nicely`: dedents a prompt and fills in its placeholders."""

import re
import textwrap

from soulmem.core.errors import UsageError

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def indent_nicely(template: str, /, **values: object) -> str:
    """Dedent a prompt and fill its `{name}` placeholders.

    Every line of a value, and every item of a list, gets the indentation of its placeholder.
    Values are never read as templates, and braces that name no value stay as they are.
    """
    names = set(_PLACEHOLDER.findall(template))
    if (unused := values.keys() - names) and (unfilled := names - values.keys()):
        raise UsageError(
            f"The template has {{{min(unfilled)}}} but no {{{min(unused)}}}. Make the names match."
        )

    def fill(line: str) -> str:
        indent = line[: len(line) - len(line.lstrip())]

        def value_of(found: re.Match[str]) -> str:
            value = values.get(found[1], found[0])
            text = "\n".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
            return re.sub(r"\n(?=[^\n])", lambda _: f"\n{indent}", text)

        return _PLACEHOLDER.sub(value_of, line)

    return "\n".join(map(fill, _dedent(template).lstrip("\n").rstrip().split("\n")))


def _dedent(template: str) -> str:
    if template[:1].isspace():
        return textwrap.dedent(template)
    # As in a docstring, a line that starts right at the quotes says nothing about the margin.
    first, newline, rest = template.partition("\n")
    return first + newline + textwrap.dedent(rest)

"""Lets a model pick among Python objects, which it knows only by their labels."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Annotated, Any, Literal, TypeVar

from pydantic import PlainSerializer

from soulmem.core.errors import UsageError
from soulmem.core.frozen import clean_text

T = TypeVar("T")

_LONGEST_LABEL = 80


def listed(things: Iterable[T], what: str, example: str) -> list[T]:
    """Return the things as a list. Raise `UsageError` if there are none, or only a string."""
    if isinstance(things, str | bytes) or not isinstance(things, Iterable):
        raise UsageError(
            f"The {what} must be a list, not one {type(things).__name__}. Pass {example}."
        )
    if not (found := list(things)):
        raise UsageError(f"The {what} are empty. Pass at least one, as in {example}.")
    return found


def describe(thing: object) -> str:
    """Return an object as text that is the same in every run, so with no memory address."""
    if isinstance(thing, Enum):
        return clean_text(thing.value if isinstance(thing.value, str) else str(thing.name))
    for name in ("__name__", "name") if callable(thing) else ():
        if isinstance(named := getattr(thing, name, None), str):
            return clean_text(named)
    kind: Any = type(thing)
    if kind.__str__ is object.__str__ and kind.__repr__ is object.__repr__:
        fields = getattr(thing, "__dict__", {}).items()
        shown = ", ".join(f"{k}={v!r}" for k, v in fields if not k.startswith("_"))
        return clean_text(f"{kind.__name__}({shown})")
    return clean_text(str(thing))


def labelled(things: Iterable[T]) -> dict[str, T]:
    """Return the things by short, unique labels. Things that print alike are numbered."""
    found: dict[str, T] = {}
    repeats: dict[str, int] = {}
    for thing in things:
        # Strict providers refuse quotes, backslashes and line breaks in a schema's literals.
        words = re.sub(r"[\s\\\x00-\x1f]+", " ", describe(thing).replace('"', "'"))
        label = stem = words[:_LONGEST_LABEL].strip() or "(blank)"
        while label in found:
            repeats[stem] = repeats.get(stem, 1) + 1
            label = f"{stem} ({repeats[stem]})"
        found[label] = thing
    return found


def one_of(options: Mapping[str, object]) -> Any:
    """Return a schema that accepts only these labels, and serializes an object as its label.

    The serializer lets a `FakeModel` be scripted with the objects themselves.
    """

    def label_of(value: object) -> str:
        for matches in (_identical, _equal_in_kind, _equal):
            for label, option in options.items():
                if matches(value, option):
                    return label
        return str(value)

    return Annotated[Literal[tuple(options)], PlainSerializer(label_of)]


def _identical(one: object, other: object) -> bool:
    return one is other


def _equal_in_kind(one: object, other: object) -> bool:
    return type(one) is type(other) and _equal(one, other)


def _equal(one: object, other: object) -> bool:
    return (one == other) is True  # Arrays compare to arrays, which are neither true nor false.

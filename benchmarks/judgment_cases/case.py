"""What a case is, and the checks that several kinds of case share."""

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import TypeVar

from soulmem import ChatMemory, Memory, Model, WorkingMemory

T = TypeVar("T")


@dataclass(frozen=True)
class Result:
    """Whether the model got a case right, and its answer for a person to read."""

    passed: bool
    answer: object


@dataclass(frozen=True)
class Case:
    """One question with a checkable answer. Tune prompts only on the half called "tuning"."""

    group: str
    half: str
    name: str
    run: Callable[[Model], Awaitable[Result]]


def in_halves(items: Iterable[T]) -> Iterator[tuple[str, T]]:
    """Deal items in turn to the half for tuning and the half that is held out."""
    return zip(cycle(["tuning", "held-out"]), items)


def conversation(name: str, persona: str, lines: Sequence[str], model: Model) -> WorkingMemory:
    """Build a memory in which the user and the soul speak in turn, the user first."""
    records = [Memory(role, line) for role, line in zip(cycle(["user", "assistant"]), lines)]
    blocks = ChatMemory(persona=f"I am {name}, {persona}")
    return WorkingMemory(name, records, blocks=blocks, model=model)


def has(text: str, *patterns: str) -> bool:
    """Return True if the text matches every one of these regular expressions, in any case."""
    return all(re.search(pattern, text, re.IGNORECASE) for pattern in patterns)


def is_plain_speech(text: str, name: str) -> bool:
    """Return True for words with no leading blank, name, quotation marks, narration or markup."""
    narration = rf"\b{name}(:| said| thought| silently| privately)|</?\w+>|[{{}}]"
    return bool(text) and not has(text, rf"""\A[\s"“'*(\[]|{narration}""")


def is_russian(text: str) -> bool:
    """Return True if most of the letters are Cyrillic."""
    return len(re.findall("[а-яё]", text.lower())) > len(re.findall("[a-z]", text.lower()))

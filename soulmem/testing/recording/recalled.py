"""Matches recalled text loosely, because which lines a search finds may change with a release."""

import re
from collections.abc import Callable, Sequence
from typing import Any

Json = dict[str, Any]

_QUOTE = re.compile(r'(?m)"((?:[^"\\]|\\.)*)"$')


def could_be_same_log(old: Sequence[str], new: Sequence[str]) -> bool:
    """Return False only if as many lines were recalled as before, and every one of them differs."""
    was, now = ([text.strip("…") for text in texts] for texts in (old, new))
    return len(was) != len(now) or not was or any(a in b or b in a for a in was for b in now)


def with_recall_of(
    asked: list[Json], old: list[Json], is_recall: Callable[[Json], bool]
) -> list[Json]:
    """Return the `old` messages with the recalled text of the `asked` ones in place of their own.

    They are returned as they are if their recalled text points to a different log.
    """
    new = {place: message for place, message in enumerate(asked) if is_recalled_text(message)}
    quotes = [
        [quote for message in messages for quote in _QUOTE.findall(message["content"])]
        for messages in (filter(is_recall, old), new.values())
    ]
    if not could_be_same_log(*quotes):
        return old
    messages = [message for message in old if not is_recall(message)]
    for place, message in new.items():
        messages.insert(place, message)
    return messages


def is_recalled_text(message: Json) -> bool:
    """Return True for a described message that `recall_relevant` made."""
    return message.get("step") == "recall_relevant"

"""Compares a recorded request with a present one, and shows how they differ."""

import difflib
import json
import re
from collections.abc import Callable

from soulmem.testing.recording.describe import Json
from soulmem.testing.recording.recalled import could_be_same_log, is_recalled_text, with_recall_of

_SHORTEST_CUT = 40  # Characters.


def ignoring_wording(recorded: Json, asked: Json) -> Json:
    """Return `recorded`, with each message that differs only in our wording taken from `asked`.

    The result equals `asked` if the two match. If they do not, it differs only where it counts.
    """
    new = asked["messages"]
    old = with_recall_of(new, recorded.get("messages", []), is_recalled_text)
    messages = [now if same_message(was, now) else was for was, now in zip(old, new, strict=False)]
    recorded = recorded | {"messages": messages + old[len(new) :]}
    was, now = (request.get("arguments", {}).get("evidence") for request in (recorded, asked))
    if was and now and could_be_same_log(was, now):
        recorded["arguments"] = recorded["arguments"] | {"evidence": now}
    return recorded


def same_message(recorded: Json, asked: Json) -> bool:
    """Return True if two messages are equal, or match under the rule that `asked` names."""
    if recorded == asked:
        return True
    old, new = recorded.get("content", ""), asked.get("content", "")
    return (
        "match" in asked
        and all(recorded.get(key) == asked.get(key) for key in ("step", "name", "tool_calls"))
        and (recorded.get("match") == "failure") == (asked["match"] == "failure")
        and _RULES[asked["match"]](str(old), str(new))
    )


def closest_diff(recorded: list[Json], asked: Json) -> str:
    """Return the shortest diff between `asked` and one of the recorded requests."""
    diffs = [
        list(difflib.unified_diff(_lines(each), _lines(asked), "recorded", "now", lineterm=""))
        for each in recorded
    ]
    return "\n".join(min(diffs, key=lambda d: sum(x[0] in "+-" for x in d), default=[]))


def words(text: str) -> str:
    """Return a text's words with one space around each, so that `in` finds whole words only."""
    found = re.findall(r"\w+", re.sub(r"\\[nrt]", " ", text))
    return " ".join(["", *found, ""])


def _has_quotes_of(text: str, other: str) -> bool:
    found = words(text)
    return all(words(quote) in found for quote in re.findall(r'"((?:[^"\\]|\\.)*)"', other))


_RULES: dict[str, Callable[[str, str], bool]] = {
    # Our text around the program's, which is in quotation marks. Either side may quote more.
    "quotes": lambda old, new: _has_quotes_of(new, old) or _has_quotes_of(old, new),
    # A replayed reply, from which a later version may strip more, such as a leading name.
    "speech": lambda old, new: words(new) in words(old),
    # Text that we cut short, at a place that depends on the size of our own wording.
    "start": lambda old, new: old[:_SHORTEST_CUT] == new[:_SHORTEST_CUT],
    # Text that is ours, or that follows from the replies and calls before it.
    "position": lambda old, new: True,
    "failure": lambda old, new: True,
}


def _lines(request: Json) -> list[str]:
    # Each line of a prompt gets a line of its own, so that a diff shows the one that changed.
    text = json.dumps(request, ensure_ascii=False, indent=2, sort_keys=True)
    return text.replace("\\n", "\\n\n").split("\n")

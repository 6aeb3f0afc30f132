"""Recalled text, made fit for a prompt: short, and unable to pose as anything else."""

import json
import re
from collections.abc import Set

from soulmem.recall.facts import time_said
from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.search.query import keywords

_LONGEST_QUOTE = 400
_SENTENCE = re.compile(r"[^.!?。！？\n]{1,120}(?![^\s.!?。！？])|[^.!?。！？\n]{1,120}")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # In JSON each takes six characters.
_LINE_BREAKS = {ord(char): ascii(char)[1:-1] for char in "\x85\u2028\u2029"}


def clip(text: str, size: int) -> str:
    """The start of a text, in at most `size` characters and without control characters."""
    return _CONTROL.sub("\ufffd", text if len(text) <= size else text[: size - 1] + "…")


def excerpt(text: str, size: int, wanted: Set[str]) -> str:
    """At most `size` characters of a text, from where it has the most `wanted` keywords."""
    if len(text) <= size or not wanted:
        return clip(text, size)
    best = max(_SENTENCE.finditer(text), key=lambda s: len(keywords(s[0]) & wanted), default=None)
    if best is None or best.end() < size:
        return clip(text, size)
    return "…" + clip(text[min(best.start(), len(text) - size + 1) :], size - 1)


def quoted(text: str) -> str:
    """A text in quotation marks and on one line, which it cannot break out of."""
    return json.dumps(text, ensure_ascii=False).translate(_LINE_BREAKS)


def speaker(event: Event) -> str:
    """Whose words an event holds, as the soul would put it. A name that a client gave is quoted."""
    if event.type.startswith("conversation.user."):
        return "User" if event.source in ("", "user") else f"User {quoted(clip(event.source, 60))}"
    if event.type.startswith("conversation.agent."):
        return "You"
    return {events.FACT: "Fact", events.NOTE: "Your note"}.get(event.type, "Event")


def dated_line(event: Event, wanted: Set[str]) -> str:
    """An event as one line of a prompt."""
    day = time_said(event).date()
    return f"- {day}, {speaker(event)}: {quoted(excerpt(event.text, _LONGEST_QUOTE, wanted))}"

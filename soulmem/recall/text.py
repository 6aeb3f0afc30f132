"""Shortens and quotes recalled text, so that in a prompt it cannot pose as an instruction."""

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
    """Return at most the first `size` characters of a text, with control characters replaced."""
    return _CONTROL.sub("\ufffd", text if len(text) <= size else text[: size - 1] + "…")


def excerpt(text: str, size: int, wanted: Set[str]) -> str:
    """Return at most `size` characters, from where the text has the most `wanted` keywords."""
    if len(text) <= size or not wanted:
        return clip(text, size)
    best = max(_SENTENCE.finditer(text), key=lambda s: len(keywords(s[0]) & wanted), default=None)
    if best is None or best.end() < size:
        return clip(text, size)
    return "…" + clip(text[min(best.start(), len(text) - size + 1) :], size - 1)


def quoted(text: str) -> str:
    """Return the text as a JSON string, which has no line break and no unescaped quote."""
    return json.dumps(text, ensure_ascii=False).translate(_LINE_BREAKS)


def speaker(event: Event) -> str:
    """Return a label for who wrote an event, such as "User" or "You". A user's name is quoted."""
    if event.type.startswith("conversation.user."):
        return "User" if event.source in ("", "user") else f"User {quoted(clip(event.source, 60))}"
    if event.type.startswith("conversation.agent."):
        return "You"
    return {events.FACT: "Fact", events.NOTE: "Your note"}.get(event.type, "Event")


def dated_line(event: Event, wanted: Set[str]) -> str:
    """Return an event as one line of a prompt, with its date and speaker."""
    day = time_said(event).date()
    return f"- {day}, {speaker(event)}: {quoted(excerpt(event.text, _LONGEST_QUOTE, wanted))}"

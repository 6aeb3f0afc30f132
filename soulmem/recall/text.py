"""Shortens and quotes recalled text, so that in a prompt it cannot pose as an instruction."""

import json
import re
from collections import Counter
from collections.abc import Callable, Set
from datetime import UTC, date, datetime, tzinfo

from soulmem.core.frozen import thaw
from soulmem.recall.facts import USER, is_fact, read_fact, speaker_of, time_said
from soulmem.store import events
from soulmem.store.events import Event
from soulmem.store.search.terms import OTHER_LANGUAGE, other_stems, spellings, stem

_LONGEST_QUOTE = 400
_MOST_IN_OTHER_LANGUAGES = 20_000  # Characters. Stemming a word in every language is slow.
_MOST_READ = 20_000  # Characters. Of a longer text, only the likely passages are read.
_MOST_SOUGHT = 16
_ACTIONS = (events.USER_ACTION, events.AGENT_ACTION)
_SENTENCE = re.compile(r"[^.!?。！？\n]{1,120}(?![^\s.!?。！？])|[^.!?。！？\n]{1,120}")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # In JSON each takes six characters.
_LINE_BREAKS = {ord(char): ascii(char)[1:-1] for char in "\x85\u2028\u2029"}


def clip(text: str, size: int) -> str:
    """Return at most the first `size` characters of a text, with control characters replaced."""
    return _CONTROL.sub("\ufffd", text if len(text) <= size else text[: size - 1] + "…")


def excerpt(text: str, size: int, wanted: Set[str]) -> str:
    """Return at most `size` characters of a text, from the passage with the `wanted` terms."""
    if len(text) <= size or not wanted:
        return clip(text, size)
    text = text if len(text) <= _MOST_READ else _likely_passages(text, size, wanted)
    matches = _sentences_with(text, wanted, lambda word: {stem(word)})
    matches = matches or _sentences_with(text[:_MOST_IN_OTHER_LANGUAGES], wanted, other_stems)
    # A term that is all over the text does not tell which passage is meant.
    spread = Counter(term for _, _, held in matches for term in held)
    start, end, best = 0, 0, 0.0
    for place, (first, _, own) in enumerate(matches):
        passage = [match for match in matches[place : place + 20] if match[1] < first + size]
        score = sum(1 / spread[term] for term in own.union(*(held for _, _, held in passage)))
        score += sum(1 / spread[term] for term in own)  # Of equals, start at the best sentence.
        if score > best:
            start, end, best = first, passage[-1][1] if passage else first + size, score
    if end < size:
        return clip(text, size)
    return "…" + clip(text[min(start, len(text) - size + 1) :], size - 1)


def _likely_passages(text: str, size: int, wanted: Set[str]) -> str:
    """Return a long text's start, and its passages in which the longest terms first occur."""
    lowered = text.lower()
    terms = sorted((t for t in wanted if t[0] != OTHER_LANGUAGE), key=lambda t: (-len(t), t))
    # A stem may end in a letter that the word lacks, as "happi" does.
    places = {lowered.find(t[:-1] if len(t) > 4 else t) for t in terms[:_MOST_SOUGHT]}
    start = _MOST_READ // 2
    later = [text[place - size : place + size] for place in sorted(places) if place > start - size]
    return "…\n".join([text[:start], *later])


def _sentences_with(
    text: str, wanted: Set[str], terms_of: Callable[[str], Set[str]]
) -> list[tuple[int, int, set[str]]]:
    """Return the start and end of each sentence with wanted terms, and the words that have them."""
    held = (
        (*sentence.span(), {stem(w) for w in spellings(sentence[0]) if terms_of(w) & wanted})
        for sentence in _SENTENCE.finditer(text)
    )
    return [match for match in held if match[2]]


def quoted(text: str) -> str:
    """Return the text as a JSON string, which has no line break and no unescaped quote."""
    return json.dumps(text, ensure_ascii=False).translate(_LINE_BREAKS)


def speaker(event: Event) -> str:
    """Return a label for who wrote an event, such as "User" or "You". A user's name is quoted."""
    action = " (an action, not speech)" if event.type.startswith(_ACTIONS) else ""
    if name := speaker_of(event):
        return ("User" if name == USER else f"User {quoted(clip(name, 60))}") + action
    if event.type.startswith("conversation.agent."):
        return "You" + action
    if event.type == events.FACT and (about := read_fact(event).about) != USER:
        return f"Fact about {quoted(clip(about, 60))}"
    return {events.FACT: "Fact", events.NOTE: "Your note"}.get(event.type, "Event")


def dated_line(event: Event, wanted: Set[str], zone: tzinfo = UTC) -> str:
    """Return an event as one line of a prompt, with its speaker and its date in a time zone."""
    label, text = speaker(event), event.text
    if is_fact(event) and (until := read_fact(event).until):
        label += f" (no longer true since {local_day(until, zone)})"
    elif event.type == events.AGENT_ACTION and event.data:
        text += f" {json.dumps(thaw(event.data), ensure_ascii=False)}"
    day = local_day(time_said(event), zone)
    return f"- {day}, {label}: {quoted(excerpt(text, _LONGEST_QUOTE, wanted))}"


def local_day(time: datetime, zone: tzinfo) -> date:
    """Return the date of a time in a zone. At the two ends of the calendar, it is that in UTC."""
    try:
        return time.astimezone(zone).date()
    except OverflowError:
        return time.date()

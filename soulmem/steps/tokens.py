"""Estimates how many tokens text and records take, and shortens them to fit."""

import json
from bisect import bisect
from collections import Counter
from collections.abc import Iterable
from math import ceil

from soulmem.core.content import TextPart
from soulmem.core.memory import Memory
from soulmem.core.model import Model, prepared

PER_RECORD = 4
_PER_MEDIA = 800
_SAMPLE = 20_000  # Characters. A longer text is estimated from about so many of them.
_OMITTED = "\n[... omitted ...]\n"

# Tokens for one character, by the first code point of each range. Tokenizers spend from a quarter
# of a token to three on a character, according to how common its script is.
_RATES = {
    0x0000: 0.25,  # ASCII
    0x0080: 1.5,  # Accented Latin letters, each of which also splits the word around it
    0x0370: 0.5,  # Greek
    0x0400: 0.4,  # Cyrillic
    0x0530: 2.0,  # Armenian
    0x0590: 1.1,  # Hebrew
    0x0600: 0.5,  # Arabic
    0x0700: 2.0,
    0x0900: 0.7,  # Devanagari
    0x0980: 1.6,  # The other scripts of South Asia
    0x0E00: 0.6,  # Thai
    0x0E80: 2.4,  # Lao, Tibetan, Myanmar, Georgian, Ethiopic, Khmer
    0x1E00: 0.25,  # Vietnamese letters
    0x1F00: 1.0,  # Punctuation, symbols, Chinese, Japanese
    0xAC00: 0.8,  # Korean
    0xD800: 1.0,
    0x10000: 3.0,  # Emoji
}
_STARTS = list(_RATES)


def tokens_in(text: str) -> int:
    """Estimate the tokens in a text from the scripts that it is written in."""
    if text.isascii():
        return (len(text) + 3) // 4
    sample = text[:: len(text) // _SAMPLE | 1]
    tokens = sum(count * _rate(char) for char, count in Counter(sample).items())
    return ceil(tokens * (len(text) / len(sample)))


def _rate(char: str) -> float:
    return _RATES[_STARTS[bisect(_STARTS, ord(char)) - 1]]


def size_of(records: Iterable[Memory]) -> int:
    """Estimate the tokens that records take in a prompt."""
    size = 0
    for record in records:
        size += PER_RECORD + tokens_in(full_text(record))
        if not isinstance(record.content, str):
            size += _PER_MEDIA * sum(not isinstance(part, TextPart) for part in record.content)
    return size


def with_margin(tokens: int) -> int:
    """Return how many estimated tokens are safe to put in a space of so many real ones.

    Numbers, JSON and many languages in Latin letters take up to a third more than the estimate.
    """
    return tokens * 3 // 4


def length_limit(tokens: int, sample: str) -> str:
    """Return a length to ask a model for, so that text like `sample` stays well under `tokens`.

    It is in words for Latin letters. For other scripts it is in characters, because the tokens in
    a word differ widely among them, and some do not mark where a word ends.
    """
    other = "".join(char for char in sample if not char.isascii())
    if 3 * tokens_in(other) <= tokens_in(sample):
        return f"{tokens // 3} words"
    return f"{tokens * len(other) * 3 // (tokens_in(other) * 5)} characters"


def full_text(record: Memory) -> str:
    """Return a record's text, followed by its tool calls."""
    calls = [f"{c.name}({json.dumps(c.arguments, ensure_ascii=False)})" for c in record.tool_calls]
    return " ".join([record.text, *calls]) if calls else record.text


def clip_middle(text: str, tokens: int) -> str:
    """Leave out the middle of a text, so that it takes about `tokens` at most."""
    if (size := tokens_in(text)) <= tokens:
        return text
    half = len(text) * tokens // size // 2
    while half and tokens_in(text[:half] + _OMITTED + text[-half:]) > tokens:
        half = half * 9 // 10
    return text[:half] + _OMITTED + text[len(text) - half :]


def shortened(record: Memory, tokens: int) -> Memory:
    """Return the record cut to about `tokens` at most. Its first image or recording stays."""
    parts = () if isinstance(record.content, str) else record.content
    media = [part for part in parts if not isinstance(part, TextPart)]
    text = record.text
    kept = media[: max((tokens - min(tokens_in(text), tokens // 2)) // _PER_MEDIA, 1)]
    text = clip_middle(text, max(tokens - _PER_MEDIA * len(kept), tokens // 2))
    if left_out := len(media) - len(kept):
        text = f"{text}\n[... {left_out} more images or recordings omitted ...]".lstrip()
    if text == record.text:
        return record
    return record.replace(content=[text, *kept] if kept else text, incomplete=True)


async def context_window_of(model: Model) -> int | None:
    """Return how many tokens fit in the model's context, reply included, or None if unknown."""
    return getattr(await prepared(model), "context_window", None)

"""How many tokens text and records take, by estimate, and how to make them take fewer."""

import json
from collections.abc import Iterable

from soulmem.core.content import TextPart
from soulmem.core.memory import Memory

PER_RECORD = 4
_PER_MEDIA = 800
_OMITTED = "\n[... omitted ...]\n"


def tokens_in(text: str) -> int:
    """An estimate that needs no tokenizer: four ASCII characters a token, or three other bytes."""
    plain = len(text) if text.isascii() else len(text.encode("ascii", "ignore"))
    return (plain + 3) // 4 + (0 if plain == len(text) else (len(text.encode()) - plain + 2) // 3)


def size_of(records: Iterable[Memory]) -> int:
    """The tokens that records take in a prompt."""
    size = 0
    for record in records:
        size += PER_RECORD + tokens_in(full_text(record))
        if not isinstance(record.content, str):
            size += _PER_MEDIA * sum(not isinstance(part, TextPart) for part in record.content)
    return size


def full_text(record: Memory) -> str:
    """A record's text, with its tool calls."""
    calls = [f"{c.name}({json.dumps(c.arguments, ensure_ascii=False)})" for c in record.tool_calls]
    return " ".join([record.text, *calls]) if calls else record.text


def clip_middle(text: str, tokens: int) -> str:
    """Text of about so many tokens at most, with its middle left out."""
    if (size := tokens_in(text)) <= tokens:
        return text
    half = len(text) * tokens // size // 2
    while half and tokens_in(text[:half] + _OMITTED + text[-half:]) > tokens:
        half = half * 9 // 10
    return text[:half] + _OMITTED + text[len(text) - half :]


def shortened(record: Memory, tokens: int) -> Memory:
    """A record whose text has about so many tokens at most. Images and audio stay."""
    text = clip_middle(record.text, tokens)
    if text == record.text:
        return record
    parts = () if isinstance(record.content, str) else record.content
    media = [part for part in parts if not isinstance(part, TextPart)]
    return record.replace(content=[text, *media] if media else text, incomplete=True)

"""Keeps track of how much of each block stands at the start of the prompt.

A provider caches a prompt up to its first change, so text that a block gains is sent near the end
instead, until the start of the conversation is rewritten anyway. Pins hold lengths and checksums,
and no text. So the start of the prompt never shows what a block no longer says.
"""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from soulmem.core.block import Block
from soulmem.core.memory import Memory, Role

Pins = Mapping[str, Any]
"""JSON data: the id of the first message, and for each label `[length, checksum, rewritten]`."""

_FEW_RECORDS = 8  # To read so short a conversation again costs little.


def repin(pins: Pins, records: Sequence[Memory], blocks: Mapping[str, Block]) -> Pins:
    """Return the pins for the next request.

    A block whose pinned text has changed is pinned anew, which spoils the cache once. If that
    happens again, the whole block moves to the end, where further changes cost nothing.
    """
    first = next((r.id for r in records if r.role is not Role.SYSTEM and r.region is None), None)
    old = pins["blocks"] if pins and pins["first"] == first and first else {}
    new = {}
    for label, block in blocks.items():
        pin = old.get(label)
        if pin is None or not _still_starts(block.value, pin):
            rewritten = pin is not None and len(records) > _FEW_RECORDS
            pin = _pin("" if pin and pin[2] and rewritten else block.value, rewritten)
        new[label] = pin
    return {"first": first, "blocks": new}


def _still_starts(value: str, pin: Sequence[Any]) -> bool:
    """Return True if the value is the pinned text, followed by nothing or by more lines."""
    length = pin[0]
    at_line_end = length in (0, len(value)) or "\n" in value[length - 1 : length + 1]
    return at_line_end and _pin(value[:length], pin[2]) == list(pin)


def _pin(text: str, rewritten: bool) -> list[Any]:
    return [len(text), zlib.crc32(text.encode()), rewritten]

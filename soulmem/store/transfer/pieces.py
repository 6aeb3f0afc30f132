"""Writes an export as JSON a piece at a time, since no other thread runs during one encoding."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

_ITEMS = 200


def json_pieces(
    export: Mapping[str, Any], encode: Callable[[Any], str], comma: str = ",", colon: str = ":"
) -> Iterator[str]:
    """Yield the text that `encode` would return. `comma` and `colon` are its separators."""
    yield "{"
    for place, (key, value) in enumerate(export.items()):
        yield f"{comma if place else ''}{encode(key)}{colon}"
        if isinstance(value, list) and value:
            for start in range(0, len(value), _ITEMS):
                yield (comma if start else "[") + encode(value[start : start + _ITEMS])[1:-1]
            yield "]"
        else:
            yield encode(value)
    yield "}"

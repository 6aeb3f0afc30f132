"""Parses JSON or JSON Lines a value at a time. An error gives the line, and never quotes it."""

import json
import re
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from soulmem.core.errors import UsageError
from soulmem.formats.files.file import locate

MAX_NESTING = 400

_SPACE = re.compile(r"[\s\ufeff]*")  # Files that were joined have a BOM in the middle.
_PUNCTUATION = re.compile(r"[\s,:]*")
_TOO_DEEP = f"This nests over {MAX_NESTING} levels deep, which no chat or character does."

KeyPath = tuple[int | str, ...]
"""The keys and indexes that lead from an item to a value inside it."""


class Item(NamedTuple):
    """A top-level value, or one of a top-level list. `start` is its offset in the text."""

    start: int
    value: Any


class JsonFile:
    """A file's text. Its items are parsed as they are asked for, so only one is held at a time."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.size, self._text = name, len(text), text
        self._decoder = json.JSONDecoder(object_pairs_hook=_without_duplicates)

    def __iter__(self) -> Iterator[Item]:
        start = self._skip(_SPACE, 0)
        while start < self.size:
            if self._text[start] == "[":
                end = yield from self._list(start)
            else:
                value, end = self._read(start, MAX_NESTING)
                yield Item(start, value)
            start = self._skip(_SPACE, end)

    def error(self, problem: object, start: int, keys: KeyPath = ()) -> UsageError:
        """Return an error with the line of the value at `start`, or of the one at `keys` in it."""
        for wanted in keys:
            start, index = self._skip(_PUNCTUATION, start + 1), 0
            while index != wanted:
                found, end = self._decoder.raw_decode(self._text, start)
                start, index = self._skip(_PUNCTUATION, end), index + 1
                if index % 2 and found == wanted and isinstance(wanted, str):
                    break
        return UsageError(f"{locate(self.name, self._text, start)}: {problem}")

    @contextmanager
    def at(self, start: int, keys: KeyPath = ()) -> Iterator[None]:
        """Add the file's name and a value's line to any `UsageError` from the block."""
        try:
            yield
        except UsageError as error:
            raise self.error(error, start, keys) from None

    def _list(self, opened: int) -> Generator[Item, None, int]:
        """Yield the values of the list that opens here, and return the offset of its end."""
        start = self._skip(_SPACE, opened + 1)
        while not self._text.startswith("]", start):
            value, end = self._read(start, MAX_NESTING - 1)
            yield Item(start, value)
            start = self._skip(_SPACE, end)
            if self._text.startswith(",", start):
                start = self._skip(_SPACE, start + 1)
            elif not self._text.startswith("]", start):
                missing = json.JSONDecodeError("Expecting ',' delimiter", self._text, start)
                raise self._syntax_error(missing, opened)
        return start + 1

    def _read(self, start: int, levels: int) -> tuple[Any, int]:
        try:
            value, end = self._decoder.raw_decode(self._text, start)
        except json.JSONDecodeError as error:
            raise self._syntax_error(error, start) from None
        except RecursionError:
            raise self.error(_TOO_DEEP, start) from None
        except ValueError as error:
            raise self.error(error, start) from None
        level = [value]
        for _ in range(levels + 1):
            inner = (v.values() if type(v) is dict else v for v in level if type(v) in (dict, list))
            if not (level := [item for items in inner for item in items]):
                return value, end
        raise self.error(_TOO_DEEP, start)

    def _syntax_error(self, error: json.JSONDecodeError, start: int) -> UsageError:
        if self._skip(_SPACE, error.pos) == self.size or error.msg.startswith("Unterminated"):
            end = len(self._text.rstrip())
            return self.error("The file ends in the middle of its JSON. Was it cut short?", end)
        first = self._text.count("\n", 0, start) + 1
        begun = f", in the value that starts on line {first}" if first != error.lineno else ""
        what = error.msg.removesuffix(" at")
        return self.error(f"This is not JSON. {what} at column {error.colno}{begun}.", error.pos)

    def _skip(self, pattern: re.Pattern[str], position: int) -> int:
        return found.end() if (found := pattern.match(self._text, position)) else position


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(data := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"An object in this value has {key!r:.40} twice. Keep just one.")
    return data

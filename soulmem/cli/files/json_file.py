"""Parses a JSON or JSON Lines file, and reports errors with the line of the value at fault."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

from soulmem.cli.files.text import MEGABYTE, locate, read_text
from soulmem.core.errors import UsageError

MAX_BYTES = 256 * MEGABYTE
MAX_NESTING = 400

_SPACE = re.compile(r"[\s\ufeff]*")  # Files that were joined have a BOM in the middle.
_PUNCTUATION = re.compile(r"[\s,:]*")

KeyPath = tuple[int | str, ...]
"""The keys and indexes that lead from a top-level value to a value inside it."""


class JsonFile:
    """A parsed file. `values` maps the text offset of each top-level value to that value."""

    def __init__(self, path: Path) -> None:
        self._path, self._text = path, read_text(path, MAX_BYTES)
        self._decoder = json.JSONDecoder(object_pairs_hook=_without_duplicates)
        self.values: dict[int, Any] = {}
        start = self._skip(_SPACE, 0)
        while start < len(self._text):
            self.values[start], end = self._read(start)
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
        return UsageError(f"{locate(self._path, self._text, start)}: {problem}")

    def _read(self, start: int) -> tuple[Any, int]:
        too_deep = f"This nests over {MAX_NESTING} levels deep, so it is not a chat or an export."
        try:
            value, end = self._decoder.raw_decode(self._text, start)
        except json.JSONDecodeError as error:
            raise self._syntax_error(error, start) from error
        except RecursionError:
            raise self.error(too_deep, start) from None
        except ValueError as error:
            raise self.error(error, start) from error
        level = [value]
        for _ in range(MAX_NESTING + 1):
            inner = (v.values() if type(v) is dict else v for v in level if type(v) in (dict, list))
            if not (level := [item for items in inner for item in items]):
                return value, end
        raise self.error(too_deep, start)

    def _syntax_error(self, error: json.JSONDecodeError, start: int) -> UsageError:
        if not self._text[error.pos :].strip() or error.msg.startswith("Unterminated"):
            end = len(self._text.rstrip())
            return self.error("The file ends in the middle of its JSON. Was it cut short?", end)
        first = self._text.count("\n", 0, start) + 1
        begun = f", in the value that starts on line {first}" if first != error.lineno else ""
        near = self._text[error.pos : error.pos + 20].partition("\n")[0] or "\n"
        what = error.msg.removesuffix(" at")
        problem = f"This is not JSON. {what} at column {error.colno} ({near!r}){begun}."
        return self.error(problem, error.pos)

    def _skip(self, pattern: re.Pattern[str], position: int) -> int:
        return found.end() if (found := pattern.match(self._text, position)) else position


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(data := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"An object in this value has {key!r:.40} twice. Keep just one.")
    return data

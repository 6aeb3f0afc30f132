"""Reads a response's body as JSON events, whether it is an event stream or one document."""

import json
import re
from typing import Any

from pydantic_core import from_json

from soulmem.core.errors import TruncatedError
from soulmem.models.transport.failures import Failure, reported

_BOM = b"\xef\xbb\xbf"
_LEADING = re.compile(rb"\A(?:\s|%b)*+" % _BOM)
_IGNORED = (b":", b"id:", b"retry:")
_STRAY_LINES = 200
# In bytes. Most of a stream is the JSON around each token, so every event raises the allowance.
_ALLOWED, _PER_EVENT, _MOST = 8_000_000, 400, 64_000_000


class EventReader:
    """Takes a body's bytes, split anywhere, and returns its events.

    Servers often send a wrong content type, so the first bytes decide whether the body is a
    stream or one document. With `json_lines`, a body that starts as JSON is a stream of lines.
    """

    def __init__(self, *, json_lines: bool = False) -> None:
        self.done = False
        self.streamed = json_lines
        self._held: list[bytes] = []
        self._is_document = False
        self._after_cr = False
        self._data: list[bytes] = []
        self._event = b""
        self._stray: list[bytes] = []
        self._bytes = self._events = 0

    def feed(self, chunk: bytes) -> list[Any]:
        """Return the events that these bytes complete. Raise `Failure` if the body never ends."""
        self._bytes += len(chunk)
        if self._bytes > min(_ALLOWED + _PER_EVENT * self._events, _MOST):
            words = f"The reply was cut off after {self._bytes:,} bytes. Set max_tokens."
            raise Failure(words, TruncatedError)
        if not self.streamed and not self._is_document:
            chunk = _LEADING.sub(b"", b"".join([*self._held, chunk]))
            self._held.clear()
            if not _BOM.startswith(chunk):
                self._is_document = chunk.startswith((b"{", b"["))
                self.streamed = not self._is_document
        if not self.streamed or not (b"\n" in chunk or b"\r" in chunk):
            self._held.append(chunk)
            return []
        if self._held:
            chunk = b"".join([*self._held, chunk])
            self._held.clear()
        if self._after_cr and chunk.startswith(b"\n"):
            chunk = chunk[1:]
        self._after_cr = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        if lines and not chunk.endswith((b"\n", b"\r")):
            self._held.append(lines.pop())
        events: list[Any] = []
        for line in lines:
            if (line or self._data or self._event) and not self.done:
                self._read(line, events)
        self._events += len(events)
        return events

    def flush(self) -> list[Any]:
        """Return what is left when the body ends: the document, or an event with no blank line."""
        rest, events = b"".join(self._held), list[Any]()
        if self._is_document:
            try:
                return [_parse(rest)]
            except ValueError:
                raise _unreadable(rest) from None
        if rest and not self.done:
            self._read(rest, events)
        if self._event == b"error":
            raise reported(b"\n".join(self._data).strip())
        if self._data:
            self._dispatch(b"\n".join(self._data), events)  # It may be half of one.
        if self._stray:
            self._dispatch(self.stray, events)  # Gemini breaks off with an error on many lines.
        return events

    @property
    def stray(self) -> bytes:
        """The first lines that were no part of an event: a proxy's web page, or a bare error."""
        return b" ".join(self._stray)

    def _read(self, line: bytes, events: list[Any]) -> None:
        if line.startswith(b"data:"):
            data = line[5:]
            # A line that is whole is delivered at once, for some servers send no blank line.
            if self._data or self._event == b"error" or not self._dispatch(data, events):
                self._data += [data] if data.strip() else []
        elif not line:
            data = b"\n".join(self._data)
            if self._event == b"error":
                raise reported(data.strip())
            if data and not self._dispatch(data, events) and self._event in (b"", b"message"):
                raise _unreadable(data)  # To skip it would lose part of the answer.
            self._data, self._event = [], b""
        elif line.startswith(b"event:"):
            self._event = line[6:].strip()
        elif line.startswith(b"error:"):
            self._event, self._data = b"error", [line[6:]]
        elif not line.startswith(_IGNORED):
            is_bare_event = line.startswith(b"{") and self._dispatch(line, events)
            if not is_bare_event and len(self._stray) < _STRAY_LINES:
                self._stray.append(line)

    def _dispatch(self, data: bytes, events: list[Any]) -> bool:
        """Add the data to `events` if it is complete JSON, and return whether it was."""
        try:
            events.append(_parse(data))
        except ValueError:
            if data.strip() != b"[DONE]":
                return False
            self.done = True
        return True


def _parse(data: bytes) -> Any:
    try:
        return from_json(data, cache_strings="keys")
    except ValueError:  # The fast parser refuses half of a surrogate pair, which a delta may hold.
        try:
            return json.loads(data.decode(errors="replace"), strict=False)
        except RecursionError:
            raise ValueError("The JSON nests too deeply.") from None


def _unreadable(data: bytes) -> Failure:
    return Failure(f"The server sent what is not JSON: {data.decode(errors='replace')}")

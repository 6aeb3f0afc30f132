"""Filters that change a reply's text as it arrives, with the same result however it is chunked."""

import re
from typing import Protocol

from soulmem.core.frozen import clean_text


class TextFilter(Protocol):
    """Transforms one reply. An awaited reply is fed whole, a streamed one piece by piece."""

    def feed(self, text: str) -> str:
        """Take the next piece, and return the text that is now certain."""

    def flush(self) -> str:
        """The reply has ended: return whatever was held back."""


class Chain:
    """Several filters, each reading the one before."""

    def __init__(self, *filters: TextFilter) -> None:
        self._filters = filters

    def feed(self, text: str) -> str:
        for each in self._filters:
            if not text:
                break
            text = each.feed(text)
        return text

    def flush(self) -> str:
        text = ""
        for each in self._filters:
            text = (each.feed(text) if text else "") + each.flush()
        return text


class Clean:
    """Cleans text as a record does, and rejoins a surrogate pair that was sent in two pieces."""

    _half = ""

    def feed(self, text: str) -> str:
        text, self._half = self._half + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half = text[:-1], text[-1]
        return clean_text(text)

    def flush(self) -> str:
        return clean_text(self._half)


class SplitReasoning:
    """Takes a leading `<think>` block out of the text, and keeps it as `reasoning`."""

    _TAGS = ("<think>", "<thinking>")

    def __init__(self) -> None:
        self._held = ""
        self._closing = ""
        self._thought: list[str] = []
        self._read = self._before

    @property
    def reasoning(self) -> str:
        """The text of the block."""
        return "".join(self._thought).strip()

    @property
    def unclosed(self) -> bool:
        """Whether the block was opened and has not ended."""
        return bool(self._closing)

    def feed(self, text: str) -> str:
        return self._read(text)

    def flush(self) -> str:
        return "" if self.unclosed else self._held

    def _before(self, text: str) -> str:
        text, self._held = self._held + text, ""
        start = text.lstrip()
        for tag in self._TAGS:
            if start.startswith(tag):
                self._closing, self._read = f"</{tag[1:]}", self._inside
                return self._inside(start.removeprefix(tag))
        if any(tag.startswith(start) for tag in self._TAGS):
            self._held = text
            return ""
        self._read = self._answer
        return text

    def _inside(self, text: str) -> str:
        thought, closed, rest = (self._held + text).partition(self._closing)
        if not closed:
            keep = len(self._closing)
            self._thought.append(thought[:-keep])
            self._held = thought[-keep:]
            return ""
        self._thought.append(thought)
        self._held, self._closing, self._read = "", "", self._after
        return self._after(rest)

    def _after(self, text: str) -> str:
        if text := text.lstrip():
            self._read = self._answer
        return text

    def _answer(self, text: str) -> str:
        return text


class Unfence:
    """Drops a Markdown code fence around JSON. Only the two ends are looked at."""

    _UNDECIDED = re.compile(r"\s*(`{0,2}|`{3,}[A-Za-z0-9]*\s*)")
    # JSON's own words and numbers may follow a bare fence directly; any other word is a language.
    _OPENING = re.compile(r"\s*`{3,}(?!`)(?:(?!true|false|null)[A-Za-z][A-Za-z0-9]*)?\s*")

    def __init__(self) -> None:
        self._held = ""
        self._fenced: bool | None = None

    def feed(self, text: str) -> str:
        if self._fenced is False:
            return text
        text, self._held = self._held + text, ""
        if self._fenced is None:
            if self._UNDECIDED.fullmatch(text):
                self._held = text
                return ""
            opening = self._OPENING.match(text)
            self._fenced = opening is not None
            if opening is None:
                return text
            text = text[opening.end() :]
        body = text.rstrip("` \t\r\n")
        self._held = text[len(body) :]
        return body

    def flush(self) -> str:
        return "" if self._fenced else self._held

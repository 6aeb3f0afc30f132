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

    _TAGS = ("<think>", "<thinking>", "<thought>")

    def __init__(self) -> None:
        self._blank: list[str] = []  # Apart from `_held`, so that a long run is not read again.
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
        return "".join(self._blank) + self._held if self._read == self._before else ""

    def _before(self, text: str) -> str:
        text, self._held = self._held + text, ""
        start = text.lstrip()
        self._blank.append(text.removesuffix(start))
        for tag in self._TAGS:
            if start.startswith(tag):
                self._closing, self._read = f"</{tag[1:]}", self._inside
                return self._inside(start.removeprefix(tag))
        if any(tag.startswith(start) for tag in self._TAGS):
            self._held = start
            return ""
        self._read = self._answer
        return "".join(self._blank) + start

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

    # Both are bounded, so that what is held back and read again stays short.
    _UNDECIDED = re.compile(r"`{0,9}|`{3,9} ?[A-Za-z0-9]{0,20}")
    # JSON's own words and numbers may follow a bare fence directly; any other word is a language.
    _OPENING = re.compile(r"`{3,9}(?: ?(?!true|false|null)[A-Za-z][A-Za-z0-9]{0,19})?")

    def __init__(self) -> None:
        self._held: list[str] = []
        self._fenced: bool | None = None
        self._begun = False

    def feed(self, text: str) -> str:
        if self._fenced is None:
            text, self._held = ("".join(self._held) + text).lstrip(), []
            if self._UNDECIDED.fullmatch(text):
                self._held = [text]
                return ""
            opening = self._OPENING.match(text)
            self._fenced = opening is not None
            text = text[opening.end() :] if opening else text
        if not self._fenced:
            return text
        text = text if self._begun else text.lstrip()
        self._begun = self._begun or bool(text)
        if not (body := text.rstrip("` \t\r\n")):
            self._held.append(text)
            return ""
        earlier, self._held = "".join(self._held), [text[len(body) :]]
        return earlier + body

    def flush(self) -> str:
        return "" if self._fenced else "".join(self._held)
